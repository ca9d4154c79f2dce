use mpi_derive_core::prelude::*;

fn by_value(a: f64, b: f64) -> f64 {
    a + b
}

unsafe fn not_safe(_: &mut f64, _: &f64) {}

#[derive(Reduce)]
struct Step {
    #[reduce(with = by_value)]
    a: f64,
    #[reduce(with = not_safe)]
    b: f64,
    #[reduce(with = missing)]
    c: f64,
}

fn main() {}
