use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
#[mpi(bytes)]
struct Skips(f64, #[mpi(skip)] u8);

#[derive(Equivalence)]
struct Partial(f64, #[mpi(skip)] u8);

#[derive(mpi::traits::Equivalence)]
struct Foreign(f64);

#[derive(Equivalence)]
#[mpi(bytes)]
struct Holds(Partial, [Foreign; 2]);

#[derive(Equivalence)]
struct Around(Foreign);

#[derive(Equivalence)]
#[mpi(bytes)]
struct Deeper(Around);

fn main() {}
