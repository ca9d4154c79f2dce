//! Where in the user's source a call is, and lists of such things in messages.

use mpi::Rank;
use std::fmt::{self, Display, Formatter};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;

/// Lists in a message stop here, as a job may have thousands of ranks.
const MOST_LISTED: usize = 8;

/// A call of the user's: its name, its file and its line.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// In backticks, if it is a method's.
    pub(crate) what: &'static str,
    pub(crate) location: &'static Location<'static>,
}

impl Site {
    #[inline]
    #[track_caller]
    pub(crate) fn here(what: &'static str) -> Self {
        Self {
            what,
            location: Location::caller(),
        }
    }

    /// Tells sites apart within this process, in no time. One site may have several of these.
    #[inline]
    pub(crate) fn address(self) -> [usize; 2] {
        [
            self.what.as_ptr().addr(),
            std::ptr::from_ref(self.location).addr(),
        ]
    }

    /// Of the file and the line. It is the same on every rank.
    #[cold]
    pub(crate) fn digest(self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.location.file(), self.location.line()).hash(&mut hasher);
        hasher.finish()
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}:{}",
            self.what,
            self.location.file(),
            self.location.line()
        )
    }
}

/// The first few `items`, which are all that it looks at, and how many more there are.
pub(crate) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let hidden = items.len().saturating_sub(MOST_LISTED);
    let listed = items.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    match hidden {
        0 => listed,
        _ => format!("{listed} and {hidden} more"),
    }
}

/// As in "rank 2" or "ranks 0, 1".
pub(crate) fn name_ranks(ranks: &[Rank]) -> String {
    let plural = if ranks.len() == 1 { "" } else { "s" };
    format!("rank{plural} {}", list(ranks.iter().map(Rank::to_string)))
}
