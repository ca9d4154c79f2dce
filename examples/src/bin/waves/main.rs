//! Waves that pass through two slits. The inside of each block is computed while its ghosts travel.
//!
//! Usage: `waves [PICTURE [WIDTH [FOLDER [STEPS]]]]`, where the defaults are `waves.png`, 360 cells and as many steps.
//! With a folder, it saves a checkpoint there after each tenth of the steps, and continues from the latest one.
//!
//! The tank has a wall on the left and on the right, and wraps round from top to bottom. The result has the same bits
//! on any number of ranks, however often the run is restarted.

mod picture;
#[cfg(test)]
mod tests;

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use mpi_derive_examples::Checkpoints;
use std::env::args_os;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const WIDTHS: RangeInclusive<usize> = 12..=20_000;
const STEPS: RangeInclusive<usize> = 1..=1_000_000_000;
/// The field's file in a checkpoint.
const TANK: &str = "tank.npy";
/// How many cells to compute between two calls of `test`. They take a millisecond at most.
const CELLS_PER_TEST: usize = 50_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Equivalence)]
struct Cell {
    height: f64,
    velocity: f64,
    /// The square of a wave's speed, in cells per step. It is 0 in the barrier, so the barrier stays flat.
    stiffness: f32,
}

/// A ridge of ripples on the left, and a barrier with two slits to the right of it.
fn at_start([rows, columns]: [usize; 2], [row, column]: [usize; 2]) -> Cell {
    let is_slit = matches!(row * 20 / rows, 6 | 13);
    if column == columns / 3 && !is_slit {
        return Cell::default();
    }
    let from_ridge = (column as f64 / columns as f64 - 0.17) / 0.12;
    let envelope = (1.0 - from_ridge * from_ridge).max(0.0);
    Cell {
        height: envelope * envelope * (16.0 * from_ridge).cos(),
        velocity: 0.0,
        stiffness: 0.4,
    }
}

/// Pulls the cells at these `indices` towards the heights of their four neighbours.
fn accelerate(field: &mut [Cell], indices: &[usize], [down, right]: [usize; 2]) {
    for &index in indices {
        let height = |index: usize| field[index].height;
        let around = height(index - down)
            + height(index + down)
            + height(index - right)
            + height(index + right);
        let cell = &mut field[index];
        cell.velocity += f64::from(cell.stiffness) * (around - 4.0 * cell.height);
    }
}

/// Gives rank 0 all the `cells` after that many `steps`. After each tenth of the steps, `report` gets how many are
/// done, and the highest crest. If the checkpoint in the `folder` has done all the `steps` already, its field is the result.
fn simulate(
    world: &SimpleCommunicator,
    cells: [usize; 2],
    steps: usize,
    folder: Option<&Path>,
    mut report: impl FnMut(usize, f64),
) -> Result<Option<Vec<Cell>>, Error> {
    let builder = Grid::builder(cells, [1, 1]).periodic([true, false]);
    let grid = builder.without_corners().build(world)?;
    let mut halo = grid.halo(world)?;
    // The ghosts past a wall are never written, so they hold the water there at a height of 0.
    let mut field = vec![Cell::default(); grid.field_len()];

    let [rows, columns] = grid.block(world.rank());
    let (mut inside, mut border) = (Vec::new(), Vec::new());
    for (index, [row, column]) in grid.owned() {
        field[index] = at_start(cells, [row, column]);
        let needs_ghosts = [rows.start, rows.end - 1].contains(&row)
            || [columns.start, columns.end - 1].contains(&column);
        if needs_ghosts {
            &mut border
        } else {
            &mut inside
        }
        .push(index);
    }

    let (mut checkpoints, done) = folder
        .map(|folder| Checkpoints::open::<usize>(world, folder))
        .transpose()?
        .unzip();
    let done = done.flatten().unwrap_or(0);
    if let (Some(checkpoints), 1..) = (&checkpoints, done) {
        grid.read_npy(world, checkpoints.latest().join(TANK), &mut field)?;
    }

    for step in done + 1..=steps {
        let mut exchange = halo.forward(&field, |cell| cell.height)?;
        for indices in inside.chunks(CELLS_PER_TEST) {
            accelerate(&mut field, indices, grid.strides());
            exchange.test();
        }
        exchange.wait_in_place(&mut field, |ghost, height| ghost.height = height)?;
        accelerate(&mut field, &border, grid.strides());
        grid.owned()
            .for_each(|(index, _)| field[index].height += field[index].velocity);

        if step * 10 / steps > (step - 1) * 10 / steps {
            let heights = grid.owned().map(|(index, _)| field[index].height);
            report(step, world.all_reduce(&Max(heights.fold(0.0, f64::max)))?.0);
            if let Some(checkpoints) = &mut checkpoints {
                checkpoints.save(step, |set| grid.write_npy(world, set.join(TANK), &field))?;
            }
        }
    }
    grid.gather_to(world, 0, &field)
}

/// The argument at that `position`, which the user knows by this `name`.
fn read_number(
    position: usize,
    name: &str,
    allowed: RangeInclusive<usize>,
) -> Result<Option<usize>, String> {
    let Some(word) = args_os().nth(position) else {
        return Ok(None);
    };
    let number = word.to_str().and_then(|word| word.parse().ok());
    (number.filter(|number| allowed.contains(number)).map(Some))
        .ok_or_else(|| format!("the {name} is {word:?}, but must be a whole number in {allowed:?}"))
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let path = PathBuf::from(args_os().nth(1).unwrap_or("waves.png".into()));
        let width = read_number(2, "width", WIDTHS)?.unwrap_or(360);
        let (cells, folder) = ([width * 2 / 3, width], args_os().nth(3).map(PathBuf::from));
        let steps = read_number(4, "number of steps", STEPS)?.unwrap_or(width);
        let report = |step: usize, crest: f64| {
            if world.rank() == 0 {
                println!("step {step} of {steps}: the highest crest is {crest}");
            }
        };
        if let Some(tank) = simulate(world, cells, steps, folder.as_deref(), report)? {
            picture::write(&path, cells, &tank)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            println!("wrote {}", path.display());
        }
        Ok(())
    })
}
