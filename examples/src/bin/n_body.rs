//! Two clumps of bodies in a plane, which pull on those nearby. Each rank has a stretch of a Morton
//! curve, and the stretches are cut again at every step, by the work that each body took.
//!
//! Usage: `n_body`. The last line is the same on any number of ranks.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::process::ExitCode;

const BODIES: usize = 3000;
const STEPS: usize = 4;
const DT: f64 = 0.01;
/// The unit square has this many cells each way, and a body feels those within a cell's width.
const CELLS: u32 = 64;

type Key = (u32, usize);

#[derive(Clone, Default, Equivalence, Serialize, Deserialize)]
#[mpi(view(Position(id, pos)))]
struct Body {
    id: usize,
    pos: [f64; 2],
    vel: [f64; 2],
    /// The pairs that it took in the last step.
    work: u64,
}

impl Body {
    /// Every third is spread over the square, and the others form a tight clump and a loose one.
    fn new(id: usize) -> Self {
        let (centre, radius) = [([0.5, 0.5], 0.45), ([0.2, 0.3], 0.03), ([0.7, 0.6], 0.15)][id % 3];
        let (distance, angle) = (radius * (id as f64 / BODIES as f64).sqrt(), id as f64 * 2.4);
        let pos = [
            centre[0] + distance * angle.cos(),
            centre[1] + distance * angle.sin(),
        ];
        Self {
            id,
            pos,
            work: 1,
            ..Self::default()
        }
    }

    fn cell(&self) -> [u32; 2] {
        self.pos
            .map(|x| ((x * f64::from(CELLS)) as u32).min(CELLS - 1))
    }

    /// With the id in the key, a crowded cell can be split between ranks.
    fn key(&self) -> Key {
        (morton(self.cell()), self.id)
    }

    /// The codes of its cell and of those around it.
    fn cells_nearby(&self) -> impl Iterator<Item = u32> + use<> {
        let [columns, rows] = self
            .cell()
            .map(|at| at.saturating_sub(1)..(at + 2).min(CELLS));
        columns.flat_map(move |x| rows.clone().map(move |y| morton([x, y])))
    }
}

/// Interleaves the bits, so that cells which are close mostly get codes which are close.
fn morton([x, y]: [u32; 2]) -> u32 {
    (0..CELLS.ilog2())
        .map(|bit| (x >> bit & 1 | (y >> bit & 1) << 1) << (2 * bit))
        .sum()
}

/// Moves the bodies to the owners of their keys, and advances them by one step.
fn step(
    world: &SimpleCommunicator,
    bodies: &mut Vec<Body>,
    ranges: &KeyRanges<Key>,
) -> Result<(), Error> {
    world.migrate(bodies, |body| ranges.owner(&body.key()))?;

    // A body is a ghost on each rank that has part of a cell beside its own, this one included.
    let links = bodies.iter().enumerate().flat_map(|(index, body)| {
        let owners = BTreeSet::from_iter(
            body.cells_nearby()
                .flat_map(|cell| ranges.owner(&(cell, 0))..=ranges.owner(&(cell, usize::MAX))),
        );
        owners.into_iter().map(move |rank| (rank, index))
    });
    let mut halo = Halo::offering(world, bodies.len(), links)?;
    let mut sources = vec![Body::default(); halo.ghost_count()];
    halo.update_view(Position, bodies, &mut sources)?;

    // In the order of their ids, the forces add up to the same bits on any number of ranks.
    sources.sort_by_key(|source| source.id);
    let mut by_cell: HashMap<u32, Vec<[f64; 2]>> = HashMap::new();
    sources.iter().for_each(|source| {
        by_cell
            .entry(morton(source.cell()))
            .or_default()
            .push(source.pos)
    });
    for body in bodies {
        body.work = 0;
        for other in body
            .cells_nearby()
            .filter_map(|cell| by_cell.get(&cell))
            .flatten()
        {
            let [x, y] = [0, 1].map(|axis| (other[axis] - body.pos[axis]) * f64::from(CELLS));
            let pull = 0.01 * (1.0 - x * x - y * y).max(0.0);
            body.vel = [body.vel[0] + DT * pull * x, body.vel[1] + DT * pull * y];
            body.work += 1;
        }
        body.pos = [0, 1].map(|axis| body.pos[axis] + DT * body.vel[axis]);
    }
    Ok(())
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let mut bodies = Vec::from_iter((rank..BODIES).step_by(ranks).map(Body::new));
        for number in 0..STEPS {
            // Before the first step no work is known, so each rank gets as many bodies.
            let ranges = world.balance_by_key(&bodies, Body::key, |body| body.work)?;
            step(world, &mut bodies, &ranges)?;

            let work: u64 = bodies.iter().map(|body| body.work).sum();
            let (Max(most), Sum(total)) = world.all_reduce(&(Max(work), Sum(work)))?;
            if rank == 0 {
                let (by, imbalance) = (
                    if number == 0 { "count" } else { "work" },
                    (most * ranks as u64) as f64 / total as f64,
                );
                println!(
                    "balanced by {by}: the busiest rank has {imbalance:.2} times the mean work"
                );
            }
        }

        let energy =
            ExactSum::from_iter(bodies.iter().flat_map(|body| body.vel.map(|v| 0.5 * v * v)));
        if let Some((energy, Sum(count))) = world.reduce_to(0, &(energy, Sum(bodies.len())))? {
            println!(
                "{count} bodies, with a kinetic energy of {}",
                energy.value()
            );
        }
        Ok(())
    })
}
