use mpi_derive_core::prelude::*;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Equivalence)]
struct Key(u8, u32);

#[derive(Reduce)]
struct Total<T>(#[reduce(sum)] T);

fn main() {
    let universe = mpi::initialize().unwrap();
    let _ = universe.world().all_reduce(&Max(Key(1, 2)));
    let mut total = Total(glam::DVec3::ZERO);
    Reduce::combine(&mut total, &Total(glam::DVec3::ONE));
}
