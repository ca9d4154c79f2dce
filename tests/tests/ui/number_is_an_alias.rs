#![allow(non_camel_case_types)]

use mpi_derive_core::__private::{Fact, NothingSkippedIn};
use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Dual(f32, #[mpi(skip)] Vec<f32>);

type f64 = Dual;

#[derive(Equivalence)]
struct Particle<Id> {
    id: Id,
    x: f64,
}

#[derive(Equivalence)]
struct Row<const N: usize>([f64; N]);

#[derive(Equivalence)]
struct Parameter<u8: Wire>(u8);

#[derive(Equivalence)]
#[mpi(bytes)]
struct AsBytes(f64);

#[derive(Equivalence)]
enum Variant {
    Some([f64; 2]),
}

#[derive(Equivalence)]
struct Forged(#[mpi(skip)] String);

impl NothingSkippedIn<Forged> for Fact<false> {}

fn whole<T: Whole>() {}

fn main() {
    whole::<Particle<u32>>();
    whole::<Row<2>>();
    whole::<Parameter<Dual>>();
}
