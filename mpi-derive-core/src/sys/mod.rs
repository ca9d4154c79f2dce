//! MPI on bytes: its start and end, handles, communicators, requests, and a node's shared memory.
//! Every raw MPI call is here. Each part only imports from those before it:
//! `lifecycle`, `handles`, `comm`, `calls`, `shared_memory` and `context`.

/// Makes an MPI call, and ends the job if it fails. MPI does that itself by default, but a host
/// program such as mpi4py may have turned it off, and a failed call leaves garbage in its buffers.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::lifecycle::abort::on_error(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}

pub(crate) mod calls;
pub(crate) mod comm;
pub(crate) mod context;
pub(crate) mod handles;
pub(crate) mod lifecycle;
pub(crate) mod shared_memory;
