//! Which ranks get the result of a reduction.

use crate::runtime::comm::Comm;
use mpi::Rank;

/// Which ranks get a result, and of whose values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    All,
    To(Rank),
    Scan,
    ExclusiveScan,
}

impl Flow {
    /// How many ranks, from 0 on, have their values in this rank's result. 0 if it gets none.
    #[inline]
    pub(crate) fn sources(self, comm: &Comm) -> usize {
        match self {
            Self::To(root) if root != comm.rank => 0,
            Self::All | Self::To(_) => comm.len(),
            Self::Scan => comm.index() + 1,
            Self::ExclusiveScan => comm.index(),
        }
    }

    /// Whether this rank gets a result.
    #[inline]
    pub(crate) fn reaches(self, comm: &Comm) -> bool {
        self.sources(comm) > 0
    }

    #[inline]
    pub(crate) fn is_scan(self) -> bool {
        matches!(self, Self::Scan | Self::ExclusiveScan)
    }
}
