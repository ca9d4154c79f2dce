//! Datatypes, operations, their caches and finalization. All raw MPI calls live here.

/// Makes an MPI call, and ends the job if it fails. MPI does that itself by default, but a host
/// program such as mpi4py may have turned it off, and a failed call leaves garbage in its buffers.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::abort::on_error(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}

pub(crate) mod abort;
pub(crate) mod cache;
#[cfg(feature = "merge")]
pub(crate) mod channel;
pub(crate) mod comm;
pub(crate) mod datatype;
pub(crate) mod envelope;
mod handle;
pub(crate) mod in_flight;
pub(crate) mod kernel;
mod library;
mod moving;
pub(crate) mod operation;
pub(crate) mod reducing;
mod request;
pub(crate) mod scratch;
pub(crate) mod tagged;
pub(crate) mod view;
