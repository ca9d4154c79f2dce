//! Lloyd's k-means, with the number of clusters and of dimensions chosen at run time.
//!
//! Usage: `k_means [CLUSTERS [DIMENSIONS]]`

use mpi_derive_core::prelude::*;
use std::num::NonZero;
use std::process::ExitCode;

const POINTS: usize = 1200;
const MOST_ITERATIONS: usize = 100;

#[derive(Clone, Reduce)]
#[reduce(sum)]
struct Cluster {
    sum: Vec<f64>,
    count: u64,
}

/// Point `index` lies near one of `k` corners. Its coordinates are eighths, so their sums are exact.
fn point(index: usize, k: usize, dimensions: usize) -> Vec<f64> {
    let coordinate =
        |axis: usize| (index % k * (axis + 1) * 4) as f64 + (index * (axis + 3) % 7) as f64 / 8.0;
    (0..dimensions).map(coordinate).collect()
}

fn nearest(centres: &[Vec<f64>], point: &[f64]) -> usize {
    let distance = |index: &usize| {
        centres[*index]
            .iter()
            .zip(point)
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
    };
    (0..centres.len())
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        .unwrap_or(0)
}

fn argument(place: usize, default: usize) -> Result<usize, String> {
    let parse = |text: String| {
        text.parse()
            .map(NonZero::get)
            .map_err(|_| format!("`{text}` is not a positive whole number"))
    };
    std::env::args().nth(place).map_or(Ok(default), parse)
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let (k, dimensions) = (argument(1, 3)?, argument(2, 2)?);
        let share = (world.rank() as usize..POINTS).step_by(world.size() as usize);
        let points: Vec<Vec<f64>> = share.map(|index| point(index, k, dimensions)).collect();
        let mut centres: Vec<Vec<f64>> = (0..k).map(|index| point(index, k, dimensions)).collect();

        for iteration in 1..=MOST_ITERATIONS {
            let mut clusters = vec![
                Cluster {
                    sum: vec![0.0; dimensions],
                    count: 0
                };
                k
            ];
            for point in &points {
                let cluster = &mut clusters[nearest(&centres, point)];
                cluster
                    .sum
                    .iter_mut()
                    .zip(point)
                    .for_each(|(sum, x)| *sum += x);
                cluster.count += 1;
            }
            world.all_reduce_deep(&mut clusters)?;

            let before = centres.clone();
            for (centre, cluster) in centres
                .iter_mut()
                .zip(&clusters)
                .filter(|pair| pair.1.count > 0)
            {
                *centre = cluster
                    .sum
                    .iter()
                    .map(|sum| sum / cluster.count as f64)
                    .collect();
            }
            // Every rank has the same bits, so all stop together.
            if centres == before {
                if world.rank() == 0 {
                    println!("converged in {iteration} iterations");
                    centres.iter().zip(&clusters).for_each(|(centre, cluster)| {
                        println!("{} points around {centre:.2?}", cluster.count)
                    });
                }
                return Ok(());
            }
        }
        Err(format!("no convergence in {MOST_ITERATIONS} iterations").into())
    })
}
