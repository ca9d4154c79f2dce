#![deny(unused_must_use)]

use mpi_derive_core::{Error, prelude::*};

fn totals(world: &impl Communicator, x: f64) -> Result<(), Error> {
    world.all_reduce(&Sum(x))?;
    world.scan(&(Last(x), ArgMin { value: x, index: 0 }))?;
    world.all_reduce(&[Moments::identity()])?;
    world.all_merge(ExactSum::identity())?;
    Ok(())
}

fn main() {
    _ = totals(&mpi::topology::SimpleCommunicator::world(), 1.0);
}
