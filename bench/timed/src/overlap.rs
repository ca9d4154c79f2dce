//! How long a rank waits for a face of 256 KiB, while its neighbour computes between `forward` and `wait`.

use crate::timing::{Bench, Contender};
use mpi_derive_core::prelude::*;
use std::time::{Duration, Instant};

const FACE: usize = (256 << 10) / size_of::<f64>();
/// Rank 0 computes for this many steps of a millisecond.
const STEPS: usize = 100;

pub fn run(bench: &Bench) {
    let world = bench.world;
    let builder = Grid::builder([world.size() as usize, FACE], [1, 0]).ranks([0, 1]);
    let grid = builder.build(world).unwrap();
    for (case, is_first) in [("a halo's first exchange", true), ("a later one", false)] {
        let contender = |name, is_testing: bool| -> Contender {
            let mut field = vec![f64::from(world.rank()); grid.field_len()];
            let (grid, mut halo) = (&grid, grid.halo(world).unwrap());
            let mut wait = move || {
                if is_first {
                    halo = grid.halo(world).unwrap();
                }
                let seconds =
                    bench.time(|| step(&mut halo, &mut field, world.rank() == 0, is_testing));
                assert!(world.rank() != 1 || field[FACE - 1] == 0.0);
                if world.rank() == 0 { 0.0 } else { seconds }
            };
            // A step takes 100 ms however short the wait is, so one step stands for all the calls of a sample.
            (name, Box::new(move |calls| calls as f64 * wait()))
        };
        let contenders = vec![contender("ours", true), contender("without `test`", false)];
        bench.compare("a neighbour's wait", case, FACE, contenders);
    }
}

fn step(halo: &mut Halo, field: &mut [f64], is_busy: bool, is_testing: bool) {
    let mut exchange = halo.forward(field, |cell| *cell).unwrap();
    for _ in 0..if is_busy { STEPS } else { 0 } {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(1) {}
        if is_testing {
            exchange.test();
        }
    }
    exchange
        .wait_in_place(field, |ghost, cell| *ghost = cell)
        .unwrap();
}
