//! What the run time notes of the whole process.

use crate::sys::state::HAS_MOVED;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// How many calls of ours are under way, on all threads.
pub(super) static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Whether this process is a rank of a test. A test's job ends as soon as it deadlocks, and any `exit` in it is a
/// failure.
pub(crate) static IS_TEST: AtomicBool = AtomicBool::new(false);

/// Set once a deadlock is proven and rank 0 is about to end the job.
pub(super) static IS_DEADLOCKED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn is_deadlocked() -> bool {
    IS_DEADLOCKED.load(Ordering::Relaxed)
}

/// Whether this process may have got further since the last call of this function.
pub(crate) fn take_movement() -> bool {
    HAS_MOVED.swap(false, Ordering::Relaxed)
}
