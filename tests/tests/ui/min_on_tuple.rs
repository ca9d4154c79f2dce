use mpi_derive_core::prelude::*;

#[derive(Reduce)]
struct Best<T> {
    #[reduce(min)]
    concrete: (i32, u32),
    #[reduce(max)]
    generic: [(T, u32); 2],
}

fn main() {}
