//! A shared library with its own copy of mpi-derive, which leaves MPI callbacks into it.

use mpi_derive_core::prelude::*;

/// The number of ranks, by a reduction. MPI must be running.
#[unsafe(no_mangle)]
pub extern "C" fn count_ranks() -> i32 {
    let world = mpi::topology::SimpleCommunicator::world();
    world.all_reduce(&Sum(1)).map_or(0, |sum| sum.0)
}
