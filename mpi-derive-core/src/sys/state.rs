//! What we know of the MPI library, without asking it.

use mpi::Rank;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Library {
    pub(crate) world_rank: Rank,
    pub(crate) world_size: Rank,
    /// Whether it is known to be MPICH, or built on it. That only spares us workarounds for Open MPI,
    /// which are right on any library.
    pub(crate) is_mpich: bool,
    /// Whether it is Intel MPI, which is built on MPICH but has bugs of its own.
    pub(crate) is_intel: bool,
}

/// Set at our first use of MPI.
pub(crate) static LIBRARY: OnceLock<Library> = OnceLock::new();
pub(super) static FINALIZED: AtomicBool = AtomicBool::new(false);
/// Whether this process may have got further since the watch for deadlocks last asked.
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

/// None of our locks guards a state that a panic could leave half changed.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
