//! What we know of the MPI library, without asking it.

use super::settings::Settings;
use mpi::{Rank, Tag, Threading};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Library {
    pub(crate) world_rank: Rank,
    pub(crate) world_size: Rank,
    /// Whether it is known to be MPICH, or built on it. That only spares us workarounds for Open MPI,
    /// which are right on any library.
    pub(crate) is_mpich: bool,
    /// Whether it is Intel MPI, which is built on MPICH but has bugs of its own.
    pub(crate) is_intel: bool,
    pub(crate) threading: Threading,
    pub(crate) highest_tag: Tag,
    pub(crate) settings: Settings,
}

/// Set at our first use of MPI.
pub(crate) static LIBRARY: OnceLock<Library> = OnceLock::new();
pub(crate) static FINALIZED: AtomicBool = AtomicBool::new(false);
/// How many calls of ours are under way, on all threads.
pub(crate) static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Whether this process is a rank of a test, which ends as soon as it deadlocks, and names any `exit`.
pub(crate) static IS_TEST: AtomicBool = AtomicBool::new(false);

/// Set once a deadlock is proven and rank 0 is about to end the job.
pub(crate) static IS_DEADLOCKED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn is_deadlocked() -> bool {
    IS_DEADLOCKED.load(Ordering::Relaxed)
}

/// Whether this process may have got further since the watch for deadlocks last asked.
static HAS_MOVED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn note_movement() {
    HAS_MOVED.store(true, Ordering::Relaxed);
}

pub(crate) fn take_movement() -> bool {
    HAS_MOVED.swap(false, Ordering::Relaxed)
}

/// `None` before our first use of MPI.
pub(crate) fn settings() -> Option<&'static Settings> {
    LIBRARY.get().map(|library| &library.settings)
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
