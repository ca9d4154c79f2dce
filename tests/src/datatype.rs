//! Exercising a datatype.

use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Buffer, BufferMut, Communicator, Datatype};

/// Passes `sent` to the next rank, and receives from the one before.
pub fn pass(
    world: &SimpleCommunicator,
    sent: &(impl Buffer + ?Sized),
    received: &mut (impl BufferMut + ?Sized),
) {
    let neighbour =
        |step: i32| world.process_at_rank((world.rank() + step).rem_euclid(world.size()));
    send_receive_into(sent, &neighbour(1), received, &neighbour(-1));
}

/// What MPI says of a datatype: its lower bound, extent and size.
pub fn measure(datatype: impl Datatype) -> (usize, usize, usize) {
    let (mut lower, mut extent, mut size) = (0, 0, 0);
    // SAFETY: the datatype is live.
    unsafe { mpi::ffi::MPI_Type_get_extent(datatype.as_raw(), &mut lower, &mut extent) };
    // SAFETY: likewise.
    unsafe { mpi::ffi::MPI_Type_size(datatype.as_raw(), &mut size) };
    (lower as usize, extent as usize, size as usize)
}
