//! Ending the job as a failure when a rank calls `exit(0)` while others may be waiting for it.
//!
//! MPICH's launcher would stop those, and then report the status of the one that left.

use super::abort::{IS_ABORTING, abort};
use super::settings::say;
use super::state::{CALLS, IS_TEST, LIBRARY, is_finalized, world_rank};
use std::ffi::{c_int, c_void};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_IN_JOB: AtomicBool = AtomicBool::new(false);
/// The id of this process, which a forked child does not have.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Runs the job of `run`.
pub(crate) fn as_job<R>(job: impl FnOnce() -> R) -> R {
    IS_IN_JOB.store(true, Relaxed);
    let result = job();
    IS_IN_JOB.store(false, Relaxed);
    result
}

/// Starts to watch, at the first call. Only glibc tells a handler the status, which we must leave alone
/// unless it is 0.
pub(super) fn watch() {
    PROCESS.get_or_init(|| {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            unsafe extern "C" {
                fn on_exit(
                    handler: extern "C" fn(c_int, *mut c_void),
                    argument: *mut c_void,
                ) -> c_int;
            }

            // SAFETY: the call only stores the function, whose code stays loaded.
            unsafe { on_exit(exiting, std::ptr::null_mut()) };
        }
        process::id()
    });
}

#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), expect(dead_code))]
extern "C" fn exiting(status: c_int, _: *mut c_void) {
    let has_others = LIBRARY.get().is_some_and(|library| library.world_size > 1);
    let is_own = PROCESS.get() == Some(&process::id());
    if !is_own || is_finalized() || IS_ABORTING.load(Relaxed) {
        return;
    }
    if IS_TEST.load(Relaxed) {
        let (rank, what) = (world_rank(), "in the middle of the test");
        match status {
            0 => abort(format_args!("exits with status 0 {what}")),
            // This may be MPI's own way out, and the launcher ends the other ranks anyway.
            _ => say(format_args!(
                "rank {rank} exits with status {status} {what}"
            )),
        }
    } else if status == 0 && has_others {
        if CALLS.load(Relaxed) > 0 {
            abort("exits in the middle of a call; return from the call first");
        } else if IS_IN_JOB.load(Relaxed) {
            abort("exits in the middle of `run`; return `Ok(())` from the job instead");
        }
    }
}
