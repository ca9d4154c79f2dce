use mpi_derive_core::prelude::*;

#[derive(mpi::traits::Equivalence)]
struct Handle(u32);

impl Drop for Handle {
    fn drop(&mut self) {}
}

#[derive(Equivalence, Reduce)]
struct Holder(#[reduce(skip)] Handle, #[reduce(sum)] f64);

fn main() {
    std::hint::black_box(operation::<Holder> as fn() -> _);
}
