//! Ending the job when the user's code panics without unwinding, or communicates from a `combine`.

use crate::sys::abort::{COMBINING, SITE, abort, panicked};
use crate::sys::state::is_finalized;
use std::panic;

/// In a build where nothing unwinds, adds a panic hook that does the job of
/// [`on_panic`](crate::sys::abort::on_panic).
pub(crate) fn hook_if_nothing_unwinds() {
    if cfg!(panic = "abort") {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            previous(info);
            if !is_finalized() {
                panicked(
                    SITE.get().map_or("the job", |site| site.what),
                    info.payload(),
                );
            }
        }));
    }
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
