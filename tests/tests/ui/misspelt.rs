use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
#[mpi(byte)]
struct Step {
    #[reduce(smu)]
    energy: f64,
    #[reduce(maximum)]
    speed: f64,
    #[reduce(average)]
    heat: f64,
    #[reduce(add)]
    cells: u64,
    #[reduce(nand)]
    valid: bool,
    #[mpi(skp)]
    name: String,
}

#[derive(Reduce)]
#[reduce(Sum)]
struct Totals(f64, f64);

fn main() {
    let universe = mpi::initialize().unwrap();
    let _ = universe.world().any_process().receive::<Step>();
    Totals(1.0, 2.0).combine(&Totals(3.0, 4.0));
}
