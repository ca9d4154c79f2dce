use mpi_derive_core::prelude::*;

#[derive(mpi::traits::Equivalence)]
struct ByHand(f64);

#[derive(Equivalence)]
struct Extent<P> {
    low: P,
    high: P,
}

fn send_extents<T: Equivalence>(to: &impl Destination, extents: &[Extent<T>]) {
    to.send(extents);
    to.send(&view(extents));
}

fn send_one(to: &impl Destination, extent: &Extent<ByHand>) {
    let _ = Extent::<ByHand>::equivalent_datatype();
    to.send(extent);
}

fn main() {}
