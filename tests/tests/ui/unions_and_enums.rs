use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
union Bits {
    float: f64,
    integer: u64,
}

#[derive(Equivalence, Reduce)]
enum Phase {
    Solid,
    Gas,
}

#[derive(Reduce)]
#[reduce(max)]
enum Level {
    Low,
    High,
}

#[derive(Equivalence)]
enum Never {}

fn main() {}
