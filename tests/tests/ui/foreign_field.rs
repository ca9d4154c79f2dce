use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Body {
    velocity: glam::DVec3,
}

#[derive(Equivalence)]
struct Vouched {
    #[mpi(unsafe(bytes))]
    name: String,
    #[mpi(unsafe)]
    bare: u8,
    #[mpi(unsafe(bytes))]
    borrowed: &'static str,
}

fn main() {}
