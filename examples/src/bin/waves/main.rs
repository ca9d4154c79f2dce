//! Waves that pass through two slits. The inside of each block is computed while its ghosts travel.
//!
//! Usage: `waves [PICTURE [WIDTH]]`, where the defaults are `waves.png` and 360 cells. The tank has a wall on the left
//! and on the right, and wraps round from top to bottom. The result has the same bits on any number of ranks.

mod picture;
#[cfg(test)]
mod tests;

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use std::env::args_os;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

const WIDTHS: RangeInclusive<usize> = 12..=20_000;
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
/// done, and the highest crest.
fn simulate(
    world: &SimpleCommunicator,
    cells: [usize; 2],
    steps: usize,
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

    for step in 1..=steps {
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
        }
    }
    grid.gather_to(world, 0, &field)
}

fn read_width() -> Result<usize, String> {
    let word = args_os().nth(2).unwrap_or("360".into());
    let width = word.to_str().and_then(|word| word.parse().ok());
    (width.filter(|width| WIDTHS.contains(width)))
        .ok_or_else(|| format!("the width is {word:?}, but must be a whole number in {WIDTHS:?}"))
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let path = PathBuf::from(args_os().nth(1).unwrap_or("waves.png".into()));
        let width = read_width()?;
        let (cells, steps) = ([width * 2 / 3, width], width);
        let report = |step: usize, crest: f64| {
            if world.rank() == 0 {
                println!("step {step} of {steps}: the highest crest is {crest}");
            }
        };
        if let Some(tank) = simulate(world, cells, steps, report)? {
            picture::write(&path, cells, &tank)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            println!("wrote {}", path.display());
        }
        Ok(())
    })
}
