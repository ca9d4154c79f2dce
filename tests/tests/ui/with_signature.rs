use mpi_derive_core::prelude::*;

fn borrowing(a: &f64, b: &f64) -> f64 {
    a + b
}

fn joined(a: String, b: String) -> String {
    a + &b
}

unsafe fn not_safe(_: &mut f64, _: &f64) {}

#[derive(Reduce)]
struct Step {
    #[reduce(with = borrowing)]
    a: f64,
    #[reduce(with = not_safe)]
    b: f64,
    #[reduce(with = missing)]
    c: f64,
    #[reduce(with = joined)]
    d: String,
}

fn main() {}
