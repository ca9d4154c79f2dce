//! Starts real MPI jobs, for the tests, the examples and the benchmark, by the library's own launcher.

mod datatype;
mod job;
mod ranks;
mod shared;
mod site;
mod soon;

pub use datatype::{measure, pass};
pub use job::{Job, Outcome};
pub use mpi_derive_core::__private::Library;
pub use ranks::{RANK_COUNTS, on_any_nodes, on_ranks};
pub use site::site_in;
pub use soon::soon;
