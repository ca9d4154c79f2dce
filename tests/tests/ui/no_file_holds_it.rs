use mpi_derive_core::prelude::*;
use std::mem::MaybeUninit;
use std::time::Duration;

#[derive(Equivalence)]
struct Ion {
    charge: Option<i8>,
}

#[derive(Equivalence)]
enum Bond {
    Free,
    To(u64),
}

#[derive(Equivalence)]
struct Molecule {
    bonds: [(f32, Bond); 2],
}

#[derive(Equivalence)]
struct Timed {
    #[mpi(skip)]
    is_fine: Option<u8>,
    took: Duration,
}

#[derive(mpi::traits::Equivalence)]
struct Theirs(u32);

#[derive(Equivalence)]
struct Holder {
    theirs: Theirs,
}

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = &universe.world();
    let grid = Grid::builder([1], [0]).build(world).unwrap();
    let _ = world.write_npy::<Ion>("a.npy", &[]);
    let _ = world.read_npy::<Molecule>("a.npy");
    let _ = grid.write_npy::<Timed>(world, "a.npy", &[]);
    let _ = grid.read_npy::<Holder>(world, "a.npy", &mut []);
    let _ = world.write_npy::<MaybeUninit<f64>>("a.npy", &[]);
}
