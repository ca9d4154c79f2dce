use mpi_derive_core::prelude::*;

#[derive(mpi::traits::Equivalence)]
struct Handle(u32);

impl Drop for Handle {
    fn drop(&mut self) {}
}

#[derive(Equivalence)]
struct Holder(Handle);

fn main() {
    let universe = mpi::initialize().unwrap();
    let (world, mut holders) = (universe.world(), [Holder(Handle(1))]);
    let _ = world.broadcast_in_place(0, &mut holders);
    let _ = Route::new(&world, [0]).unwrap().send(&holders);
}
