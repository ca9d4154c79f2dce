use mpi_derive_core::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    x: i32,
    y: i32,
}

#[derive(Reduce)]
struct Bounds {
    #[reduce(min)]
    low: Cell,
    #[reduce(max)]
    high: Option<smallvec::SmallVec<[u8; 4]>>,
}

fn main() {}
