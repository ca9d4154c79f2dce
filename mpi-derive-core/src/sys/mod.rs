//! What the derives need of MPI: its start and end, handles of datatypes and operations, and ending the job.

/// Makes an MPI call, and ends the job if it fails. MPI does that itself by default, but a host program such as
/// mpi4py may have changed the error handler, and a failed call leaves garbage in its buffers.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::abort::on_error(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}

pub(crate) mod abort;
pub(crate) mod handles;
pub(crate) mod library;
pub(crate) mod site;
pub(crate) mod state;
