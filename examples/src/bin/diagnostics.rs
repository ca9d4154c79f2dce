//! One time step's diagnostics of a particle simulation, in one collective.

use mpi_derive_core::prelude::*;

#[derive(Clone, Copy, Debug, Equivalence, Reduce)]
struct Step {
    #[reduce(sum)]
    energy: f64,
    #[reduce(sum)]
    momentum: [f64; 3],
    #[reduce(min)]
    dt: f64,
    #[reduce(and)]
    converged: bool,
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        // Each rank has one particle of unit mass; higher ranks' are faster.
        let speed = f64::from(world.rank() + 1);
        let local = Step {
            energy: 0.5 * speed * speed,
            momentum: [speed, 0.0, 0.0],
            dt: 1.0 / speed,
            converged: speed < 5.0,
        };
        let total = world.all_reduce(&local)?;

        let n = f64::from(world.size());
        assert_eq!(total.energy, n * (n + 1.0) * (2.0 * n + 1.0) / 12.0);
        assert_eq!(total.momentum, [n * (n + 1.0) / 2.0, 0.0, 0.0]);
        assert_eq!((total.dt, total.converged), (1.0 / n, n < 5.0));
        if world.rank() == 0 {
            println!("{total:?}");
        }
        Ok(())
    })
}
