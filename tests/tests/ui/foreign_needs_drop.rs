use mpi_derive_core::prelude::*;

#[derive(mpi::traits::Equivalence, Reduce)]
struct Handle(#[reduce(max)] u32);

impl Drop for Handle {
    fn drop(&mut self) {}
}

#[derive(Equivalence, Reduce)]
struct Holder(Handle);

fn main() {
    let universe = mpi::initialize().unwrap();
    let _ = universe
        .world()
        .all_reduce_in_place(&mut [Holder(Handle(1))]);
}
