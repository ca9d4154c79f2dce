use mpi_derive_core::prelude::*;
use mpi_derive_test_macros::replace;

#[derive(Equivalence)]
#[replace(struct Added { x: f64, name: String })]
struct Added {
    x: f64,
}

#[derive(Reduce)]
#[replace(struct AddedToRules(f64, String);)]
struct AddedToRules(#[reduce(sum)] f64);

#[derive(Equivalence)]
#[replace(struct Narrowed { x: f32 })]
struct Narrowed {
    x: f64,
}

// `&mut Box<f64>` coerces to the `&mut f64` that the rule takes.
#[derive(Reduce)]
#[replace(struct Boxed { x: Box<f64> })]
struct Boxed {
    #[reduce(sum)]
    x: f64,
}

#[derive(Equivalence)]
#[replace(enum NewVariant { Off, Named(String) })]
enum NewVariant {
    Off,
}

#[derive(Equivalence)]
#[replace(enum NewData { Off(String), On(Box<u8>) })]
enum NewData {
    Off,
    On(u8),
}

fn main() {}
