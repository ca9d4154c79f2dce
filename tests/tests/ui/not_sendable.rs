use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Owns {
    list: Vec<f64>,
    name: String,
    boxed: [Box<u8>; 2],
    #[mpi(pod)]
    flag: bool,
}

#[derive(Equivalence)]
struct Points<'a, T> {
    borrowed: &'a T,
    raw: (u8, *const u8),
    list: Vec<T>,
    name: String,
}

#[derive(Equivalence)]
struct Partial(f64, #[mpi(skip)] u8);

#[derive(Equivalence)]
struct Optional(Option<Partial>);

#[derive(Equivalence)]
enum Variant {
    Some(Partial),
}

fn main() {
    let _ = layout::<Owns>();
}
