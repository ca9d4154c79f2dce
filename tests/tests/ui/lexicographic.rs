#![deny(deprecated)]

use mpi_derive_core::prelude::*;
use smallvec::SmallVec;

#[derive(Reduce)]
#[reduce(max)]
struct Peaks {
    warned: SmallVec<[u8; 4]>,
    inside: Vec<std::collections::BTreeSet<u8>>,
    elementwise: Vec<u8>,
    text: String,
}

fn main() {}
