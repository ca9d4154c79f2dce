use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Particle(f64);

fn steps(world: &SimpleCommunicator, halo: &mut Halo, cells: &[Vec<f64>]) {
    _ = world.all_reduce(&Sum(vec![1.0, 2.0]));
    _ = world.migrate(&mut vec![Particle(0.5)], |_| 0);
    _ = world.redistribute(&[(1_u64, 0.5)], |_| 0);
    _ = halo.update(cells, &mut []);
}

fn main() {}
