//! Heat spreading over a mesh. The interior is computed while the border's values travel.
//!
//! The mesh is a periodic grid, but the code only knows each cell's global id and those of its neighbours.

use mpi_derive_core::prelude::*;
use std::collections::HashMap;
use std::process::ExitCode;

const SIDE: usize = 24;
const CELLS: usize = SIDE * SIDE;
const STEPS: usize = 50;

struct Cell {
    heat: f64,
    neighbours: Vec<Place>,
}

#[derive(Clone, Copy)]
enum Place {
    Owned(usize),
    Ghost(usize),
}

fn neighbours_of(id: usize) -> [usize; 4] {
    let steps = [(1, 0), (SIDE - 1, 0), (0, 1), (0, SIDE - 1)];
    steps.map(|(down, right)| (id / SIDE + down) % SIDE * SIDE + (id + right) % SIDE)
}

fn next_heat(cell: &Cell, cells: &[Cell], ghosts: &[f64]) -> f64 {
    let heat_at = |place: &Place| match *place {
        Place::Owned(index) => cells[index].heat,
        Place::Ghost(index) => ghosts[index],
    };
    0.5 * cell.heat + 0.125 * cell.neighbours.iter().map(heat_at).sum::<f64>()
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        // A partitioner would say which cells a rank has. Here it is bands of rows, dealt in turn.
        let is_own = |id: &usize| (id / (3 * SIDE)) as i32 % world.size() == world.rank();
        let ids = Vec::from_iter((0..CELLS).filter(is_own));

        // Any neighbour that this rank does not have becomes a ghost, wherever it is.
        let mut places: HashMap<usize, Place> =
            ids.iter().copied().zip((0..).map(Place::Owned)).collect();
        let mut wanted = Vec::new();
        let mut place_of = |id: usize| {
            *places.entry(id).or_insert_with(|| {
                wanted.push(id);
                Place::Ghost(wanted.len() - 1)
            })
        };
        let mut cells = Vec::from_iter(ids.iter().map(|id| Cell {
            heat: if *id == 0 { 1000.0 } else { 0.0 },
            neighbours: neighbours_of(*id).map(&mut place_of).into(),
        }));
        let links: Option<Vec<_>> = world.locate(&ids, &wanted)?.into_iter().collect();
        let mut halo = Halo::wanting(
            world,
            cells.len(),
            links.ok_or("a cell has a neighbour that no rank has")?,
        )?;

        let is_inside = |index: &usize| {
            cells[*index]
                .neighbours
                .iter()
                .all(|place| matches!(place, Place::Owned(_)))
        };
        let (interior, border): (Vec<usize>, Vec<usize>) = (0..cells.len()).partition(is_inside);
        let (mut ghosts, mut next) = (vec![0.0; halo.ghost_count()], vec![0.0; cells.len()]);
        for _ in 0..STEPS {
            let exchange = halo.forward(&cells, |cell| cell.heat)?;
            interior
                .iter()
                .for_each(|index| next[*index] = next_heat(&cells[*index], &cells, &[]));
            exchange.wait(&mut ghosts, |ghost, heat| *ghost = heat)?;
            border
                .iter()
                .for_each(|index| next[*index] = next_heat(&cells[*index], &cells, &ghosts));
            cells
                .iter_mut()
                .zip(&next)
                .for_each(|(cell, heat)| cell.heat = *heat);
        }

        let own = (
            ExactSum::from_iter(next.iter().copied()),
            Max(next.iter().copied().fold(0.0, f64::max)),
        );
        let (total, Max(hottest)) = world.all_reduce(&own)?;
        assert!(
            (total.value() - 1000.0).abs() < 1e-9,
            "heat is not conserved"
        );
        if world.rank() == 0 {
            println!(
                "after {STEPS} steps the hottest cell has {hottest} of {:.3}",
                total.value()
            );
        }
        Ok(())
    })
}
