use mpi_derive_core::prelude::*;
use std::collections::BTreeMap;

#[derive(Reduce)]
struct Log(#[reduce(concat)] Vec<u8>);

#[derive(Clone, Reduce)]
struct Named(#[reduce(first)] &'static str);

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let _ = world.all_reduce_deep(&mut Sum(BTreeMap::<u8, u8>::new()));
    let _ = world.all_reduce_deep(&mut Log(Vec::new()));
    let _ = world.all_reduce_deep(&mut vec![Named("")]);
}
