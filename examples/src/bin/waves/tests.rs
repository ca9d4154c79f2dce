//! `cargo test` runs these on real ranks.

use super::*;

/// The same steps on one array, with no MPI and no ghosts.
fn serial(cells @ [rows, columns]: [usize; 2], steps: usize) -> Vec<Cell> {
    let places = || (0..rows).flat_map(|row| (0..columns).map(move |column| [row, column]));
    let mut tank = Vec::from_iter(places().map(|place| at_start(cells, place)));
    for _ in 0..steps {
        let before = tank.clone();
        let height = |row: usize, column: usize| {
            if column < columns {
                before[row % rows * columns + column].height
            } else {
                0.0
            }
        };
        for (cell, [row, column]) in tank.iter_mut().zip(places()) {
            let (above, below) = (height(row + rows - 1, column), height(row + 1, column));
            let around =
                above + below + height(row, column.wrapping_sub(1)) + height(row, column + 1);
            cell.velocity += f64::from(cell.stiffness) * (around - 4.0 * cell.height);
            cell.height += cell.velocity;
        }
    }
    tank
}

#[mpi_derive_core::test(ranks = [1, 2, 3, 4, 7])]
fn gives_the_bits_of_a_serial_run(world: &SimpleCommunicator) -> Result<(), Error> {
    let bits = |cell: Cell| [cell.height, cell.velocity].map(f64::to_bits);
    // Cut both ways with remainders, cut only across the periodic axis, and with empty blocks on 7 ranks.
    for cells in [[23, 31], [90, 12], [3, 6]] {
        let mut reports = Vec::new();
        let tank = simulate(world, cells, 40, None, |step, crest| {
            reports.push((step, crest))
        })?;
        let expected = serial(cells, 40);
        let crest = expected.iter().map(|cell| cell.height).fold(0.0, f64::max);
        assert_eq!((reports.len(), reports[9]), (10, (40, crest)));
        assert!(expected.iter().any(|cell| cell.velocity != 0.0));
        assert_eq!(tank.is_some(), world.rank() == 0);
        assert!(tank.is_none_or(|tank| {
            tank.into_iter()
                .map(bits)
                .eq(expected.into_iter().map(bits))
        }));
    }
    Ok(())
}
