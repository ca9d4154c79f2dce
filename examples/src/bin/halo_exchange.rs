//! Heat spreading over a mesh. The interior is computed while the border's values travel.
//!
//! The mesh is a periodic grid, but the code only knows each cell's global id and those of its neighbours.

use mpi_derive_core::prelude::*;
use std::process::ExitCode;

const SIDE: usize = 24;
const CELLS: usize = SIDE * SIDE;
const STEPS: usize = 50;

fn neighbours_of(id: usize) -> [usize; 4] {
    let steps = [(1, 0), (SIDE - 1, 0), (0, 1), (0, SIDE - 1)];
    steps.map(|(down, right)| (id / SIDE + down) % SIDE * SIDE + (id + right) % SIDE)
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        // A partitioner would say which cells a rank has. Here it is bands of rows, dealt in turn.
        let is_own = |id: &usize| (id / (3 * SIDE)) as i32 % world.size() == world.rank();
        let ids = Vec::from_iter((0..CELLS).filter(is_own));

        // Any neighbour that this rank does not have becomes a ghost, after the cells in `heat`.
        let needed = Vec::from_iter(ids.iter().flat_map(|id| neighbours_of(*id)));
        let (mut halo, indices) = Halo::from_ids(world, &ids, &needed)?;
        let (len, neighbours) = (ids.len(), indices.as_chunks::<4>().0);
        let mut next = Vec::from_iter(ids.iter().map(|id| if *id == 0 { 1000.0 } else { 0.0 }));
        let mut heat = vec![0.0; len + halo.ghost_count()];

        let is_inside = |cell: &usize| neighbours[*cell].iter().all(|index| *index < len);
        let (interior, border): (Vec<usize>, Vec<usize>) = (0..len).partition(is_inside);
        let spread = |cells: &[usize], heat: &[f64], next: &mut [f64]| {
            for &cell in cells {
                let around: f64 = neighbours[cell].iter().map(|index| heat[*index]).sum();
                next[cell] = 0.5 * heat[cell] + 0.125 * around;
            }
        };
        for _ in 0..STEPS {
            heat[..len].copy_from_slice(&next);
            let exchange = halo.forward(&heat[..len], |heat| *heat)?;
            spread(&interior, &heat, &mut next);
            exchange.wait_in_place(&mut heat, |ghost, heat| *ghost = heat)?;
            spread(&border, &heat, &mut next);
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
