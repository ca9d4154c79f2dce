//! Work that goes on after its call has returned, and whose handle the user may drop or forget: a non-blocking
//! reduction, a halo's exchange, or the send of a value.
//!
//! | file | job |
//! |---|---|
//! | [`work`] | one piece of work, and the user's `test` and `wait` on it |
//! | [`list`] | the lists that own all work until it is complete |
//! | [`handle`] | putting work on a list, and what dropping the user's handle does |
//! | [`back_pressure`] | keeping a list short |
//! | [`progress`] | moving work on while the rank is in other calls |
//! | [`completion`] | completing work at finalization, and before its communicator is freed |
//! | [`watch`] | what the watch for deadlocks needs to know of the work |

mod back_pressure;
pub(crate) mod completion;
pub(crate) mod handle;
pub(crate) mod list;
mod progress;
pub(crate) mod watch;
pub(crate) mod work;
