use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
struct Step {
    #[reduce(sum)]
    energy: f64,
    dt: f64,
    cells: [u32; 3],
}

fn main() {}
