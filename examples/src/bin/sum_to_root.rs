//! Sums a struct to rank 0: one value, and then a slice.

use mpi_derive_core::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
#[reduce(sum)]
struct Sample {
    x: f64,
    n: i32,
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let ranks = world.size();

        if let Some(total) = world.reduce_to(0, &Sample { x: 1.0, n: 2 })? {
            assert_eq!(
                total,
                Sample {
                    x: f64::from(ranks),
                    n: 2 * ranks
                }
            );
            println!("{total:?}");
        }

        let mut samples: Vec<Sample> = (0..100).map(|n| Sample { x: 1.0, n }).collect();
        world.reduce_in_place_to(0, &mut samples)?;
        let copies = if world.rank() == 0 { ranks } else { 1 };
        for (n, sample) in (0..).zip(&samples) {
            assert_eq!(
                *sample,
                Sample {
                    x: f64::from(copies),
                    n: n * copies
                }
            );
        }
        Ok(())
    })
}
