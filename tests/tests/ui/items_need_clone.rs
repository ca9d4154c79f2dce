use mpi_derive_core::prelude::*;

#[derive(Reduce)]
struct Layer {
    #[reduce(sum)]
    weight: f64,
}

#[derive(Reduce)]
struct Net {
    #[reduce(sum)]
    layers: Vec<Layer>,
    best: Option<Layer>,
}

fn main() {}
