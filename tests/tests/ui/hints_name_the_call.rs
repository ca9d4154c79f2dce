use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Particle(f64);

#[derive(Equivalence)]
struct Partial(f64, #[mpi(skip)] Vec<u8>);

fn steps(world: &SimpleCommunicator, halo: &mut Halo, cells: &[Vec<f64>]) {
    _ = world.all_reduce(&Sum(vec![1.0, 2.0]));
    _ = world.migrate(&mut vec![Particle(0.5)], |_| 0);
    _ = world.redistribute(&[(1_u64, 0.5)], |_| 0);
    _ = world.all_reduce_in_place(&mut vec![1.0_f64]);
    _ = world.all_gather(&[Partial(0.5, vec![])]);
    _ = halo.update(cells, &mut []);
}

fn main() {}
