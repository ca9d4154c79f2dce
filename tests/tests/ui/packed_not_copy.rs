use mpi_derive_core::prelude::*;

#[derive(Reduce)]
#[repr(C, packed)]
struct Log(#[reduce(or)] u8, #[reduce(concat)] String);

fn main() {}
