use mpi_derive_core::prelude::*;

#[derive(Reduce)]
struct Fastest(ArgMax<f64, u8>);

#[derive(Reduce)]
struct Started(#[reduce(first)] u8);

fn main() {
    let _: First<u8> = Default::default();
    let _: Last<u8> = Default::default();
    let _: Min<std::num::NonZero<u8>> = Default::default();
    let _ = Fastest::identity();
    let _ = Started::identity();
}
