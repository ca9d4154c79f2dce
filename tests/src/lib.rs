//! Starts real MPI jobs, for the tests, the examples and the benchmark, by the library's own launcher.

mod datatype;
mod job;
mod numpy;
mod ranks;
mod shared;
mod site;
mod soon;

/// The library's launcher, which it only compiles with the feature `collectives`.
#[path = "../../mpi-derive-core/src/testing"]
mod testing {
    mod janitor;
    pub mod job;
    pub mod launcher;
}

pub use datatype::{measure, pass};
pub use job::{Job, Outcome};
pub use numpy::{folder, numpy};
pub use ranks::{RANK_COUNTS, on_any_nodes, on_each_carrier, on_ranks};
pub use site::site_in;
pub use soon::soon;
pub use testing::launcher::{Library, mpirun};
