use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
#[mpi(derive_crate = 1, view(Ghost))]
struct Step {
    #[reduce]
    a: f64,
    #[reduce(with = "add")]
    b: f64,
    #[reduce(sum = true)]
    c: f64,
    #[reduce("sum")]
    d: f64,
}

fn main() {}
