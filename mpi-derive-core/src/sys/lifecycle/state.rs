//! What we know of the MPI library, without asking it.

use mpi::Rank;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) struct Library {
    pub(in crate::sys) world_rank: Rank,
    pub(in crate::sys) world_size: Rank,
    pub(crate) family: Family,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Family {
    OpenMpi,
    /// MPICH and the libraries that share its binary interface.
    Mpich,
    Unknown,
}

/// Set at our first use of MPI.
pub(in crate::sys) static LIBRARY: OnceLock<Library> = OnceLock::new();
pub(in crate::sys) static FINALIZED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn is_finalized() -> bool {
    FINALIZED.load(Ordering::Relaxed)
}

impl Library {
    /// `MPI_IN_PLACE`, which mpi-sys does not export. Without it, we send a copy.
    pub(in crate::sys) fn in_place(&self) -> Option<*const c_void> {
        match self.family {
            Family::OpenMpi => Some(ptr::without_provenance(1)),
            Family::Mpich => Some(ptr::without_provenance(usize::MAX)),
            Family::Unknown => None,
        }
    }
}
