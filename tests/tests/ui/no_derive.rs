use mpi_derive_core::prelude::*;

#[derive(Clone, Reduce)]
struct Step(#[reduce(sum)] f64);

#[derive(Equivalence)]
struct Run(Step);

fn calls(world: &impl Communicator, halo: &mut Halo, steps: &mut Vec<Step>) {
    let _ = world.all_reduce(&steps[0]);
    let _ = world.all_gather(steps);
    let _ = world.all_concat(steps);
    let _ = world.sort_by_key(steps, |_| 0);
    let _ = halo.update(steps, &mut []);
}

fn main() {}
