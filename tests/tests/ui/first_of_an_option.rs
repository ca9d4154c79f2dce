use mpi_derive_core::prelude::*;

type Hit = Option<u32>;

#[derive(Reduce)]
#[reduce(first)]
struct Search<T: Clone> {
    found: Option<u64>,
    #[reduce(last)]
    generic: Option<T>,
    alias: Hit,
    each: [Vec<Option<u8>>; 2],
    fine: (T, Vec<u8>, First<Option<u8>>),
}

fn main() {}
