//! What we know of the MPI library, without asking it.

use mpi::Rank;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Library {
    pub(crate) world_rank: Rank,
    pub(crate) world_size: Rank,
    /// Whether the library is known to be MPICH, or built on it. That only turns off our workarounds for Open MPI,
    /// which are right on any library.
    pub(crate) is_mpich: bool,
    /// Whether the library is Intel MPI, which is built on MPICH but has bugs of its own.
    pub(crate) is_intel: bool,
}

/// Set at our first use of MPI.
pub(crate) static LIBRARY: OnceLock<Library> = OnceLock::new();
pub(super) static FINALIZED: AtomicBool = AtomicBool::new(false);
/// Set whenever this process may have made progress. The watch for deadlocks reads and clears it.
pub(crate) static HAS_MOVED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn note_movement() {
    HAS_MOVED.store(true, Ordering::Relaxed);
}

/// The number by which messages name this rank.
pub(crate) fn world_rank() -> Rank {
    LIBRARY.get().map_or(0, |library| library.world_rank)
}

#[inline]
pub(crate) fn is_finalized() -> bool {
    FINALIZED.load(Ordering::Relaxed)
}

/// Takes a lock even if it is poisoned. None of our locks guards a state that a panic could leave half changed.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
