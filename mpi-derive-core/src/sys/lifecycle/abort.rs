//! Ending the whole job, when going on would leave other ranks waiting for ever.
//!
//! A panic is noticed in one of two ways. Around the user's code, [`on_panic`] catches it. Where
//! unwinding would wait for other ranks, [`if_panicking`] asks for it.

use super::settings::say;
use super::state::LIBRARY;
use mpi::ffi;
use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{process, thread};

/// That of a Rust panic.
const EXIT_CODE: c_int = 101;

/// Prints "rank N `what`" and ends every rank. Only `MPI_Abort` does that under every launcher:
/// Slurm, by default, lets the others run on when one rank exits.
#[cold]
pub(crate) fn abort(what: impl Display) -> ! {
    let rank = LIBRARY.get().map_or(0, |library| library.world_rank);
    say(format_args!(
        "rank {rank} {what}\nmpi-derive: ending the job"
    ));
    // A launcher that learns of the end first drops the output that it has not forwarded.
    thread::sleep(Duration::from_millis(200));
    // SAFETY: we only get here while MPI is running. The call only talks to the launcher, and both
    // libraries take it from any thread.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, EXIT_CODE) };
    process::abort()
}

#[inline]
pub(in crate::sys) fn on_error(function: &str, code: c_int) {
    #[cold]
    fn report(function: &str, code: c_int) -> ! {
        // One byte more than MPI writes, so that the text ends in a 0.
        let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
        // SAFETY: there is room for the longest text.
        unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        abort(format_args!(
            "got an error from {function}: {}",
            text.to_string_lossy()
        ))
    }

    if code != 0 {
        report(function, code);
    }
}

/// Runs `work`, which may run the user's code while other ranks, or MPI's C frames, depend on it.
#[inline]
pub(crate) fn on_panic<R>(place: impl FnOnce() -> String, work: impl FnOnce() -> R) -> R {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(payload) => panicked(&place(), &*payload),
    }
}

#[cold]
fn panicked(place: &str, payload: &(dyn Any + Send)) -> ! {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text
        .or_else(|| payload.downcast_ref::<&str>().copied())
        .unwrap_or("(no message)");
    abort(format_args!("panicked in {place}: {text}"))
}

/// Ends a job of several ranks if this thread is unwinding.
pub(crate) fn if_panicking(situation: impl Display) {
    if thread::panicking() && LIBRARY.get().is_some_and(|library| library.world_size > 1) {
        abort(format_args!("panicked {situation}"));
    }
}

/// Gives the name of a type.
pub(crate) type Name = fn() -> &'static str;

thread_local! {
    /// The type whose values this thread is combining.
    static COMBINING: Cell<Option<Name>> = const { Cell::new(None) };
}

/// Runs `work`, which combines values of the type `name` in the middle of a reduction.
#[inline]
pub(crate) fn combining<R>(name: Name, work: impl FnOnce() -> R) -> R {
    let outer = COMBINING.replace(Some(name));
    let result = on_panic(|| format!("the reduction of `{}`", name()), work);
    COMBINING.set(outer);
    result
}

/// Ends the job if `what` is called from a `combine`. Ranks combine different numbers of times, so
/// no other rank could match the call.
#[inline]
pub(crate) fn if_combining(what: &str) {
    if let Some(name) = COMBINING.get() {
        abort(format_args!(
            "called {what} inside the reduction of `{}`, where it overlaps that call's messages; a \
             `combine` must not communicate",
            name()
        ));
    }
}
