use mpi_derive_core::prelude::*;

#[derive(Reduce)]
struct Fastest<T: Ord>(#[reduce(min)] T);

fn main() {
    let mut fastest = Fastest(std::time::Duration::ZERO);
    Reduce::combine(&mut fastest, &Fastest(std::time::Duration::MAX));
}
