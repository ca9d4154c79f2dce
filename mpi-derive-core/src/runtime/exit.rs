//! Ending the job as a failure when a rank calls `exit` while others may be waiting for it.
//!
//! Without this, after `exit(0)` MPICH's launcher would stop the other ranks and then report success. After any
//! other status, Slurm's launcher would leave them waiting.

use super::state::{CALLS, IS_TEST};
use crate::sys::abort::{IS_ABORTING, abort, abort_with, exit_at_once};
use crate::sys::state::{LIBRARY, is_finalized};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{process, thread};

/// How long `MPI_Abort` may take in a process that is exiting.
const TIME_TO_ABORT: Duration = Duration::from_secs(3);

static IS_IN_JOB: AtomicBool = AtomicBool::new(false);
/// The id of this process. A forked child inherits the exit handler, but has another id.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Runs the job of `run`, during which even `exit(0)` is a failure.
pub(crate) fn as_job<R>(job: impl FnOnce() -> R) -> R {
    IS_IN_JOB.store(true, Relaxed);
    let result = job();
    IS_IN_JOB.store(false, Relaxed);
    result
}

/// Registers the exit handler, at the first call. Only glibc tells a handler the exit status, so elsewhere there is
/// none.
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
    let is_test = IS_TEST.load(Relaxed);
    if status != 0 && (has_others || is_test) {
        // MPI itself may have called `exit`, while it holds a lock that `MPI_Abort` needs. So limit the time.
        _ = thread::Builder::new().spawn(move || {
            thread::sleep(TIME_TO_ABORT);
            exit_at_once(status)
        });
        flush_c_streams();
        abort_with(status, format_args!("exits with status {status}"));
    } else if is_test {
        abort("exits with status 0 in the middle of the test");
    } else if has_others {
        if CALLS.load(Relaxed) > 0 {
            abort("exits in the middle of a call; return from the call first");
        } else if IS_IN_JOB.load(Relaxed) {
            abort("exits in the middle of `run`; return `Ok(())` from the job instead");
        }
    }
}

/// `exit` would flush C's streams after its handlers, but our handler does not return.
fn flush_c_streams() {
    #[cfg(unix)]
    // SAFETY: a null pointer stands for all streams.
    unsafe {
        libc::fflush(std::ptr::null_mut())
    };
}
