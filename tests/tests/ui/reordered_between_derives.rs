use mpi_derive_core::prelude::*;
use mpi_derive_test_macros::replace;

#[derive(Equivalence)]
#[replace(
    #[derive(Reduce)]
    struct Log { #[reduce(concat)] text: String, #[reduce(skip)] count: u64 }
)]
struct Log {
    count: u64,
    #[mpi(skip)]
    text: String,
}

fn main() {
    let _ = operation::<Log>();
}
