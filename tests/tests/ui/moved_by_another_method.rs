use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Partial(f64, #[mpi(skip)] String);

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let _ = world.all_concat(&[[0.0; 3]]);
    let _ = world.redistribute(&[(0, 1.0)], |_| 0);
    let _ = world.all_concat(&[String::new()]);
    let _ = world.redistribute(&[Partial(0.0, String::new())], |_| 0);
    let _ = world.all_gather(&[String::new()]);
    let _ = world.merge_by_key(&mut std::collections::HashMap::from([(1, 1)]), |_| 0);
}
