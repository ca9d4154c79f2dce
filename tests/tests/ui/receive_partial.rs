use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Partial(f64, #[mpi(skip)] String);

#[derive(Equivalence)]
struct Nested([Partial; 2]);

#[derive(Equivalence)]
struct Generic<'a, T>(T, std::marker::PhantomData<&'a u8>);

#[derive(Equivalence)]
struct Beside<T>(T, Partial);

#[derive(Equivalence)]
struct Impossible(#[mpi(skip)] std::convert::Infallible);

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let source = world.any_process();
    let _ = source.receive::<Partial>();
    let _ = source.receive_vec::<Nested>();
    let _ = source.receive::<Generic<Partial>>();
    let _ = source.receive::<Beside<u8>>();
    let _ = source.receive::<Impossible>();
    world.this_process().send(&Partial(1.0, String::new()));
}
