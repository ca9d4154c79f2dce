//! An update of a periodic grid with corners, and the two ways in which plain MPI does that.

use crate::plain;
use crate::timing::Timer;
use mpi::Rank;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use std::array;

pub fn updates(timer: &Timer) -> Result<(), Error> {
    let world = timer.world;
    let along = (f64::from(world.size()).cbrt().round()) as usize;
    if along.pow(3) != world.size() as usize {
        return Ok(());
    }
    for side in [8, 16, 32, 64, 128] {
        let case = format!("grid_{side}");
        if !timer.wants(&case) {
            continue;
        }
        let cells = along * side;
        let grid = Grid::builder([cells; 3], [1; 3])
            .periodic([true; 3])
            .build(world)?;
        let first = grid.block(world.rank()).map(|range| range.start as isize);
        let wrapped = |cell: [isize; 3]| cell.map(|at| at.rem_euclid(cells as isize) as usize);
        let value = |[x, y, z]: [usize; 3]| ((x * cells + y) * cells + z) as f64;
        // The ghost that is one step from the block, for each of the 26 steps.
        let ghost = |step: [isize; 3]| -> [isize; 3] {
            array::from_fn(|axis| first[axis] + [-1, 0, side as isize][(step[axis] + 1) as usize])
        };
        let neighbour =
            |step: [isize; 3]| -> Rank { grid.owner(wrapped(ghost(step))).expect("it wraps") };
        let steps = (0..27).map(|number| [number / 9 - 1, number / 3 % 3 - 1, number % 3 - 1]);
        let steps = Vec::from_iter(steps.filter(|step| *step != [0; 3]));

        let (mut halo, mut field) = (grid.halo(world)?, vec![-1.0; grid.field_len()]);
        grid.owned()
            .for_each(|(index, cell)| field[index] = value(cell));
        let ours = timer.warmed_up(|| halo.update_in_place(&mut field).unwrap());
        for cell in steps.iter().map(|step| ghost(*step)) {
            assert_eq!(field[grid.index(cell).unwrap()], value(wrapped(cell)));
        }

        let len = |step: &[isize; 3]| side.pow(step.iter().filter(|by| **by == 0).count() as u32);
        let mut messages = Vec::from_iter(steps.iter().map(|step| (neighbour(*step), len(step))));
        // The faces go first, so that they travel while the short messages are being sent.
        messages.sort_by_key(|(_, len)| usize::MAX - len);
        let at_once = timer.warmed_up(|| plain::exchange(world, &messages));
        let in_rounds = timer.warmed_up(|| {
            for axis in 0..3 {
                let len = (side + 2).pow(axis as u32) * side.pow(2 - axis as u32);
                let to = |by: isize| {
                    neighbour(array::from_fn(|other| if other == axis { by } else { 0 }))
                };
                plain::exchange(world, &[(to(-1), len), (to(1), len)]);
            }
        });
        timer.print(&format!("{case}, against 26 messages"), ours, at_once);
        timer.print(&format!("{case}, against three rounds"), ours, in_rounds);
    }
    Ok(())
}
