//! PageRank on an edge list, with an array for each field of the vertices.
//!
//! Usage: `pagerank [FILE]`, where each line has the id of a source and that of a target. It prints each
//! vertex with its score, in the order in which the file first names them, and the same on any number of ranks.

mod edge_list;
mod heading;
#[cfg(test)]
mod tests;
mod vertices;

use edge_list::Edge;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use vertices::Vertices;

const DEFAULT: [Edge; 6] = [[30, 10], [20, 10], [10, 40], [40, 30], [40, 20], [20, 50]];
const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-10;
/// Each step shrinks the change by the damping, so after these only rounding is left.
const MOST_STEPS: usize = 200;

/// The score of each of this rank's vertices.
fn iterate(world: &SimpleCommunicator, vertices: &Vertices) -> Result<Vec<f64>, Error> {
    let len = vertices.ids.len();
    let total = world.offsets(len)?.total() as f64;
    let (mut halo, sources) = Halo::from_ids(world, &vertices.ids, &vertices.sources)?;
    let mut scores = vec![1.0 / total; len];
    // What a vertex passes along each of its edges: first for this rank's, and then for the ghosts.
    let mut shares = vec![0.0; len + halo.ghost_count()];
    for _ in 0..MOST_STEPS {
        // The scores of vertices without edges go to all. An `ExactSum` is the same on any ranks.
        let mut stranded = ExactSum::identity();
        for (vertex, score) in scores.iter().enumerate() {
            match vertices.out_degrees[vertex] {
                0 => stranded += *score,
                degree => shares[vertex] = score / degree as f64,
            }
        }
        halo.update_in_place(&mut shares)?;
        let base = (1.0 - DAMPING + DAMPING * world.all_reduce(&stranded)?.value()) / total;

        // A vertex's sources are in the order of the input, so their sum is the same on any rank.
        let mut incoming = sources.iter().map(|source| shares[*source]);
        let mut change = ExactSum::identity();
        for (score, degree) in scores.iter_mut().zip(&vertices.in_degrees) {
            let next = base + DAMPING * incoming.by_ref().take(*degree).sum::<f64>();
            change += (next - *score).abs();
            *score = next;
        }
        if world.all_reduce(&change)?.value() < TOLERANCE {
            break;
        }
    }
    Ok(scores)
}

/// Each rank passes a stretch of the edges, and gets the vertices that are first named there.
fn page_rank(world: &SimpleCommunicator, edges: &[Edge]) -> Result<Vec<(u64, f64)>, Error> {
    // Partition: both ends of each edge go to their ids' owners, and the target takes its source along.
    let ends = edges.as_flattened();
    let sources = Vec::from_iter(edges.iter().flat_map(|[source, _]| [None, Some(*source)]));
    let mut to_owners = Route::new(world, ends.iter().map(|id| world.owner_of(id)))?;
    let arrivals = to_owners.send(ends)?;
    let (vertices, first_ends) = Vertices::of(&arrivals, &to_owners.send(&sources)?);

    // Rebalance: a vertex's work grows with its sources, and ids that are close are often neighbours.
    let work = Vec::from_iter(vertices.ids.iter().zip(&vertices.in_degrees));
    let ranges = world.balance_by_key(&work, |(id, _)| **id, |(_, degree)| 1 + **degree as u64)?;
    let mut to_workers = Route::new(world, vertices.ids.iter().map(|id| ranges.owner(id)))?;
    let scores = iterate(world, &vertices.send(&mut to_workers)?)?;

    // Each score goes back along both routes, to the place where its vertex is first named.
    let mut replies = vec![None; arrivals.len()];
    for (end, score) in first_ends.into_iter().zip(to_workers.send_back(&scores)?) {
        replies[end] = Some(score);
    }
    let scored = ends.iter().zip(to_owners.send_back(&replies)?);
    Ok(Vec::from_iter(
        scored.filter_map(|(id, score)| Some((*id, score?))),
    ))
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let all = match (world.rank(), std::env::args_os().nth(1)) {
            (0, Some(path)) => edge_list::read(path.as_ref())?,
            (0, None) => DEFAULT.to_vec(),
            _ => Vec::new(),
        };
        let counts = Offsets::even(all.len(), world.size()).counts();
        let edges = world.scatter_from(0, &all, &counts)?;
        drop(all);

        if let Some((scores, _)) = world.gather_to(0, &page_rank(world, &edges)?)? {
            let mut out = BufWriter::new(io::stdout().lock());
            for (id, score) in scores {
                writeln!(out, "{id} {score:.6e}")?;
            }
            out.flush()?;
        }
        Ok(())
    })
}
