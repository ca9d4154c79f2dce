//! Where in the user's source a call is, and lists of such things in messages.

use crate::layout::fingerprint::digest_of_text;
use mpi::Rank;
use std::fmt::{self, Display, Formatter};
use std::panic::Location;

/// Lists in a message stop here, as a job may have thousands of ranks.
pub(crate) const MOST_LISTED: usize = 8;

/// A call of the user's: its name, and its place in the source.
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

    /// Of the file, the line and the column. It is the same on every rank. A header only has room for
    /// the low 24 bits, so the place is added unmixed: the calls of one file then differ in those.
    #[inline]
    pub(crate) fn digest(self) -> u64 {
        let place = (u64::from(self.location.line()) << 8) + u64::from(self.location.column());
        digest_of_text(self.location.file()).wrapping_add(place)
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
