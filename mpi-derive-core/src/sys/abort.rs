//! Ending the whole job, when going on would leave other ranks waiting for ever.
//!
//! A panic is noticed in one of two ways. Around the user's code, [`on_panic`] catches it. In a destructor that
//! would wait for other ranks, [`if_panicking`] asks whether the thread is unwinding.

use super::site::Site;
use super::state::{LIBRARY, world_rank};
use mpi::ffi;
use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::fmt::Display;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// The exit status of a job that we end, which is that of a Rust panic.
const EXIT_CODE: c_int = 101;
/// The time that the launcher gets to forward a rank's last output.
const TIME_TO_FORWARD_OUTPUT: Duration = Duration::from_millis(200);

/// Set once we are ending the job. `MPI_Abort` may call `exit`, and our exit handler must not blame the user for
/// that.
pub(crate) static IS_ABORTING: AtomicBool = AtomicBool::new(false);

/// Prints "rank N `what`" and ends every rank. Only `MPI_Abort` does that under every launcher:
/// Slurm, by default, lets the others run on when one rank exits.
#[cold]
pub(crate) fn abort(what: impl Display) -> ! {
    abort_with(EXIT_CODE, what)
}

/// As [`abort`], with this exit `status`.
#[cold]
pub(crate) fn abort_with(status: c_int, what: impl Display) -> ! {
    IS_ABORTING.store(true, Relaxed);
    let rank = world_rank();
    say(format_args!(
        "rank {rank} {what}\nmpi-derive: ending the job"
    ));
    // A launcher that hears of the abort drops any output that it has not forwarded yet, so give it time.
    thread::sleep(TIME_TO_FORWARD_OUTPUT);
    // SAFETY: we only get here while MPI is running. The call only talks to the launcher, and both
    // libraries take it from any thread.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    // MPICH 5 and MVAPICH 4 return once they have told the launcher.
    exit_at_once(status)
}

/// Ends this process at once. `exit` would run handlers that may be running already, and `abort` dumps core.
pub(crate) fn exit_at_once(status: c_int) -> ! {
    #[cfg(unix)]
    // SAFETY: the process ends.
    unsafe {
        libc::_exit(status)
    }
    #[cfg(not(unix))]
    std::process::exit(status)
}

#[inline]
pub(crate) fn on_error(function: &str, code: c_int) {
    #[cold]
    fn report(function: &str, code: c_int) -> ! {
        let text = error_text(code);
        abort(format_args!("got an error from {function}: {text}"))
    }

    if code != 0 {
        report(function, code);
    }
}

/// MPI's own words for the error `code`.
pub(crate) fn error_text(code: c_int) -> String {
    // One byte more than MPI writes, so that the text ends in a 0.
    let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
    // SAFETY: there is room for the longest text.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
    text.to_string_lossy().into_owned()
}

/// Gives the name of a type.
pub(crate) type Name = fn() -> &'static str;

thread_local! {
    /// The site of the call that is running the user's code on this thread. An operation in rsmpi's own call has
    /// none.
    pub(crate) static SITE: Cell<Option<Site>> = const { Cell::new(None) };
    /// The type whose values this thread is combining.
    pub(crate) static COMBINING: Cell<Option<Name>> = const { Cell::new(None) };
}

/// Runs `work`, which may run the user's code while other ranks, or MPI's C frames, depend on its return. A panic
/// ends the job, with a message that names the `place` and the `site` of the call.
#[inline]
pub(crate) fn on_panic<R>(place: &str, site: Option<Site>, work: impl FnOnce() -> R) -> R {
    let outer = SITE.replace(site);
    let result = catching(place, work);
    SITE.set(outer);
    result
}

/// [`combining`] for a call at `site` that has no [`on_panic`] of its own around it.
#[inline]
pub(crate) fn combining_for<R>(site: Option<Site>, name: Name, work: impl FnOnce() -> R) -> R {
    on_panic("a reduction", site, || combining(name, work))
}

/// Runs `work`, which combines values of the type `name`, inside the [`on_panic`] of its call.
#[inline]
pub(crate) fn combining<R>(name: Name, work: impl FnOnce() -> R) -> R {
    let outer = COMBINING.replace(Some(name));
    let result = catching("a reduction", work);
    COMBINING.set(outer);
    result
}

#[inline]
fn catching<R>(place: &str, work: impl FnOnce() -> R) -> R {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(payload) => panicked(place, &*payload),
    }
}

#[cold]
pub(crate) fn panicked(place: &str, payload: &(dyn Any + Send)) -> ! {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text
        .or_else(|| payload.downcast_ref::<&str>().copied())
        .unwrap_or("(no message)");
    let place = match COMBINING.get() {
        Some(name) => &format!("the reduction of `{}`", name()),
        None => place,
    };
    let call = SITE
        .get()
        .map_or(String::new(), |site| format!("\n  during {site}"));
    abort(format_args!("panicked in {place}: {text}{call}"))
}

/// Ends a job of several ranks if this thread is unwinding.
pub(crate) fn if_panicking(situation: impl Display) {
    if thread::panicking() && LIBRARY.get().is_some_and(|library| library.world_size > 1) {
        abort(format_args!("panicked {situation}"));
    }
}

/// Prints to the standard error in one write, so that the lines of several ranks don't mix.
pub(crate) fn say(message: impl Display) {
    // `io::stderr` would take a lock, which another thread of the user's may hold.
    #[cfg(unix)]
    // SAFETY: descriptor 2 is the standard error for the life of the process, and is not closed here.
    let mut stderr = std::mem::ManuallyDrop::new(unsafe {
        <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(libc::STDERR_FILENO)
    });
    #[cfg(not(unix))]
    let mut stderr = std::io::stderr();
    _ = stderr.write_all(format!("mpi-derive: {message}\n").as_bytes());
}
