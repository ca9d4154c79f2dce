//! MPI on bytes: its start and end, handles, communicators, requests, and a node's shared memory.
//! Every raw MPI call is here.

/// Makes an MPI call, and ends the job if it fails. MPI does that itself by default, but a host
/// program such as mpi4py may have turned it off, and a failed call leaves garbage in its buffers.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::abort::on_error(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}

pub(crate) mod abort;
pub(crate) mod cache;
pub(crate) mod callback;
pub(crate) mod comm;
pub(crate) mod context;
mod fragment;
pub(crate) mod handles;
pub(crate) mod library;
pub(crate) mod mailbox;
mod mapping;
pub(crate) mod messages;
pub(crate) mod moves;
pub(crate) mod node;
pub(crate) mod outstanding;
pub(crate) mod private;
pub(crate) mod reductions;
pub(crate) mod request;
mod room;
pub(crate) mod slots;
pub(crate) mod state;
mod turns;
#[cfg(unix)]
pub(crate) mod unwinding;
