//! The places that the user gives the ghosts of `Halo::wanting_at`, and what can be wrong with them.

use crate::check::error::{ErrorKind, Problem};

pub(crate) struct Places {
    /// The index of each link's ghost.
    pub(super) of_links: Vec<usize>,
    /// The same indices, in ascending order.
    sorted: Vec<usize>,
}

impl Places {
    pub(super) fn new(of_links: Vec<usize>) -> Self {
        let mut sorted = of_links.clone();
        sorted.sort_unstable();
        Self { of_links, sorted }
    }

    /// The problem of a place that is not among `len` items, or that two links name.
    pub(super) fn problem(&self, len: usize) -> Option<Problem> {
        if let Some(number) = self.of_links.iter().position(|place| *place >= len) {
            let place = self.of_links[number];
            let text =
                format!("has {len} items, but puts the ghost of its link {number} at {place}");
            return Some(Problem::new(ErrorKind::IndexOutOfRange, text));
        }
        let place = self.sorted.windows(2).find(|pair| pair[0] == pair[1])?[0];
        let mut numbers = (0..self.of_links.len()).filter(|number| self.of_links[*number] == place);
        let (first, second) = (numbers.next()?, numbers.next()?);
        let text = format!("puts the ghosts of its links {first} and {second} both at {place}");
        Some(Problem::new(ErrorKind::InvalidGhost, text))
    }

    pub(super) fn is_ghost(&self, index: usize) -> bool {
        self.sorted.binary_search(&index).is_ok()
    }
}
