use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
#[mpi(view(
    Ghost(pos, velocity),
    Twice(pos, pos),
    Named(name),
    Empty(),
    Ghost(vel)
))]
struct Particle {
    pos: [f64; 3],
    vel: [f64; 3],
    #[mpi(skip)]
    name: String,
}

fn main() {}
