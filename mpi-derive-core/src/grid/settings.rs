//! What the user has said of a grid, which all ranks must agree on, and the limits on it.

use crate::packed::digest::digest;

/// The most copies of the whole grid that a field may hold. A field holds copies if periodic ghosts are wider than their
/// axis. A halo's plan has an entry for each copy.
const MOST_COPIES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Settings<const D: usize> {
    /// The cells before any staggering.
    pub(super) cells: [usize; D],
    pub(super) ghosts: [usize; D],
    pub(super) periodic: [bool; D],
    pub(super) ranks: [usize; D],
    pub(super) corners: bool,
    /// How many cells staggering has added to the last block of each axis.
    pub(super) staggered: [usize; D],
}

impl<const D: usize> Settings<D> {
    pub(super) fn digest(&self) -> u64 {
        let periodic = self.periodic.map(usize::from);
        let per_axis = [
            self.cells,
            self.ghosts,
            periodic,
            self.ranks,
            self.staggered,
        ];
        let words = per_axis
            .into_iter()
            .flatten()
            .chain([D, self.corners.into()]);
        digest(words.map(|word| word as u64))
    }

    /// Each setting's name and value, for the error of ranks that differ.
    pub(super) fn in_words(&self) -> [(&'static str, String); 6] {
        let corners = if self.corners { "with" } else { "without" };
        [
            ("cells", format!("{:?}", self.cells)),
            ("ghosts", format!("{:?}", self.ghosts)),
            ("periodic axes", format!("{:?}", self.periodic)),
            ("ranks along each axis", format!("{:?}", self.ranks)),
            ("corners", corners.to_owned()),
            ("staggering", format!("{:?}", self.staggered)),
        ]
    }

    /// Why the grid is too large, if it is. Otherwise every coordinate and index fits an `isize`, even in a field of
    /// the whole grid with `extra` more cells on each axis.
    pub(super) fn too_large(&self, extra: usize) -> Option<String> {
        let Self { cells, ghosts, .. } = self;
        let (mut places, mut copies) = (1_usize, 1_usize);
        for axis in 0..D {
            let parts = [
                cells[axis],
                self.staggered[axis],
                extra,
                ghosts[axis],
                ghosts[axis],
            ];
            let len = parts.into_iter().fold(0, usize::saturating_add);
            places = places.saturating_mul(len.max(1));
            if self.periodic[axis] {
                let laps = ghosts[axis].checked_div(cells[axis]).unwrap_or(0);
                copies = copies.saturating_mul(laps.saturating_mul(2).saturating_add(1));
            }
        }
        if isize::try_from(places).is_err() {
            Some(format!(
                "the cells {cells:?} with the ghosts {ghosts:?} are more than a slice can hold"
            ))
        } else if copies > MOST_COPIES {
            Some(format!(
                "the periodic ghosts {ghosts:?} would repeat the cells {cells:?} more than {MOST_COPIES} times"
            ))
        } else {
            None
        }
    }
}
