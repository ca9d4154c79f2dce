use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
#[mpi(skip)]
struct Step {
    #[mpi(bytes)]
    a: f64,
    #[mpi(sum)]
    b: f64,
    #[reduce(pod)]
    c: f64,
}

#[derive(Equivalence)]
#[mpi(bytes)]
enum Event {
    Named(#[mpi(skip)] String),
}

fn main() {}
