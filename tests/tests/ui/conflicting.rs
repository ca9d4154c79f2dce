use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
#[mpi(bytes, bytes)]
struct Twice {
    #[reduce(sum)]
    #[reduce(sum)]
    a: f64,
    #[reduce(sum, max)]
    b: f64,
    #[reduce(sum, commutative)]
    c: f64,
}

#[derive(Equivalence, Reduce)]
struct Skipped {
    #[mpi(skip, pod)]
    a: f64,
    #[mpi(skip)]
    #[reduce(sum)]
    b: f64,
}

#[derive(Reduce)]
#[reduce(with = |_, _| ())]
struct Closure(f64);

#[derive(Reduce)]
#[reduce(with = Self::add)]
struct Covered(#[reduce(max)] f64);

impl Covered {
    fn add(&mut self, _: &Self) {}
}

fn main() {}
