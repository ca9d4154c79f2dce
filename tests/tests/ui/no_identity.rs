use mpi_derive_core::prelude::*;

fn main() {
    let _: First<u8> = Default::default();
    let _: Last<u8> = Default::default();
    let _: Min<half::f16> = Default::default();
}
