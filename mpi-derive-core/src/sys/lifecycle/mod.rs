//! Starting, finalizing, and the one way to end the job.
//!
//! Every call of the user's begins by making an [`Active`](active::Active). That checks the thread,
//! starts the library if need be, and tells the [`watchdog`] where the thread is whenever it waits.

pub(crate) mod abort;
pub(crate) mod active;
#[cfg(target_os = "linux")]
mod disconnect;
pub(crate) mod library;
pub(crate) mod profile;
pub(crate) mod settings;
pub(crate) mod site;
pub(crate) mod stall_board;
pub(crate) mod state;
mod threads;
pub(crate) mod watchdog;
