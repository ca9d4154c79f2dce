use mpi_derive_core::prelude::*;

#[derive(Clone, Equivalence)]
struct Partial(f64, #[mpi(skip)] String);

impl Reduce for Partial {
    const COMMUTATIVE: bool = false;

    fn combine(&mut self, _: &Self) {}
}

#[derive(Equivalence, Reduce)]
struct With(#[reduce(with = Partial::combine)] Partial);

fn main() {
    let universe = mpi::initialize().unwrap();
    let _ = universe.world().all_reduce(&Partial(1.0, String::new()));
    let _ = operation::<With>();
}
