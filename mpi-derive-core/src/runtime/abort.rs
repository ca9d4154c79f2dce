//! Ending the whole job, when going on would leave other ranks waiting for ever.

use super::library;
use mpi::ffi;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{process, thread};

/// Prints "rank N `what`" and ends every rank, with the exit code of a Rust panic.
#[cold]
pub(crate) fn abort(what: impl Display) -> ! {
    let rank = library::in_use().map_or(0, |library| library.world_rank);
    let message = format!("mpi-derive: rank {rank} {what}\nmpi-derive: ending the job\n");
    _ = std::io::stderr().write_all(message.as_bytes());
    // A launcher that learns of the abort first drops the output that it has not forwarded.
    thread::sleep(Duration::from_millis(200));
    // SAFETY: we only get here while MPI is running.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 101) };
    process::abort()
}

#[inline]
pub(super) fn on_error(function: &str, code: c_int) {
    if code != 0 {
        abort(format_args!("got MPI error {code} from {function}"));
    }
}

/// Runs `work`, which may run the user's code while other ranks, or MPI's C frames, depend on it.
#[inline]
pub(super) fn on_panic<R>(place: impl Fn() -> String, work: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text
            .or_else(|| payload.downcast_ref::<&str>().copied())
            .unwrap_or("(no message)");
        abort(format_args!("panicked in {}: {text}", place()))
    })
}

/// Ends a job of several ranks if this thread is unwinding.
pub(super) fn if_panicking(situation: &str) {
    if thread::panicking() && library::in_use().is_some_and(|library| library.world_size > 1) {
        abort(format_args!("panicked {situation}"));
    }
}

/// Our first MPI call arranges to hear of finalization, but a rank can panic before it makes one.
/// So the loader runs this before `main`, to add a panic hook that makes that call in time.
#[used]
#[cfg_attr(
    any(target_os = "linux", target_os = "freebsd"),
    unsafe(link_section = ".init_array")
)]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static WATCH_FOR_EARLY_PANICS: extern "C" fn() = {
    extern "C" fn watch() {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            previous(info);
            library::start_if_safe();
        }));
    }
    watch
};
