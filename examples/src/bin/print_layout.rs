//! Prints where a struct's bytes are, and which of them are sent.

use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
#[repr(C)]
struct Particle {
    alive: bool,
    pos: [f64; 3],
    cell: Cell,
    #[mpi(skip)]
    scratch: [u64; 3],
}

#[derive(Equivalence)]
#[repr(C)]
struct Cell {
    level: u8,
    index: u32,
}

fn main() -> std::process::ExitCode {
    let layout = layout::<Particle>();
    assert_eq!((layout.extent(), layout.payload()), (64, 30));

    // `layout` needs no MPI; this only keeps the other ranks quiet.
    mpi_derive_core::run(|world| {
        if world.rank() == 0 {
            println!("{layout}");
        }
        Ok(())
    })
}
