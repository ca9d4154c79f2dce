//! One time step's diagnostics of a particle simulation, in one collective. Each rank has one particle of unit mass.

use mpi_derive_core::prelude::*;

#[derive(Clone, Debug, Equivalence, Reduce)]
struct Step {
    #[reduce(sum)]
    energy: f64,
    #[reduce(min)]
    dt: f64,
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let speed = f64::from(world.rank() + 1);
        let (energy, dt) = (0.5 * speed * speed, 1.0 / speed);
        let total = world.all_reduce(&Step { energy, dt })?;
        if world.rank() == 0 {
            println!("{total:?}"); // On 4 ranks: Step { energy: 15.0, dt: 0.25 }
        }
        Ok(())
    })
}
