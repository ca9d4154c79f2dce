use mpi_derive_core::prelude::*;

#[derive(Reduce)]
#[mpi_derive_test_macros::pack]
struct Log {
    #[reduce(or)]
    flags: u8,
    #[reduce(concat)]
    lines: Vec<String>,
}

#[derive(Reduce)]
#[mpi_derive_test_macros::pack]
struct Generic<T>(#[reduce(or)] u8, #[reduce(last)] T);

fn main() {}
