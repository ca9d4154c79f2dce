use mpi_derive_core::prelude::*;

#[derive(Reduce)]
#[repr(C, packed)]
struct Log(#[reduce(or)] u8, #[reduce(concat)] String);

#[derive(Reduce)]
#[repr(C, r#packed)]
struct Raw(#[reduce(or)] u8, #[reduce(concat)] Vec<String>);

fn main() {}
