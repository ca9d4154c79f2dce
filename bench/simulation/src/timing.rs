//! Times one call that all ranks start at the same instant, and prints the table.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;

/// Only run when they are named, as on many ranks they take too much time or memory.
const LARGE: [&str; 4] = [
    "grid_128",
    "all_reduce_1e5",
    "dense_all_to_all_2e3",
    "dense_route_2e3",
];

unsafe extern "C" {
    safe fn sg_actor_sleep_for(seconds: f64);
}

pub struct Timer<'a> {
    pub world: &'a SimpleCommunicator,
    pub chosen: String,
}

impl<'a> Timer<'a> {
    pub fn new(world: &'a SimpleCommunicator) -> Self {
        if world.rank() == 0 {
            println!("| case | ours, µs | plain, µs | ratio |\n|---|--:|--:|--:|");
        }
        Self {
            world,
            chosen: std::env::var("CASES").unwrap_or_default(),
        }
    }

    /// A word that ends in `_` names all the cases that start with it.
    pub fn wants(&self, case: &str) -> bool {
        let is_named = |word: &str| case == word || (word.ends_with('_') && case.starts_with(word));
        self.chosen.split(' ').any(is_named) || (self.chosen.is_empty() && !LARGE.contains(&case))
    }

    /// The microseconds of the slowest rank.
    pub fn time(&self, work: impl FnOnce()) -> f64 {
        let most = |own: f64| {
            let mut most = 0.0;
            self.world
                .all_reduce_into(&own, &mut most, SystemOperation::max());
            most
        };
        // A barrier releases the ranks at different times, so they sleep until an agreed one.
        sg_actor_sleep_for(most(mpi::time()) + 0.01 - mpi::time());
        let start = mpi::time();
        work();
        let seconds = mpi::time() - start;
        // The next messages must not get in the way of ranks that are still working.
        sg_actor_sleep_for(0.1);
        most(seconds) * 1e6
    }

    /// As [`Self::time`], for the second run of `work`.
    pub fn warmed_up(&self, mut work: impl FnMut()) -> f64 {
        self.time(&mut work);
        self.time(work)
    }

    pub fn compare(&self, case: &str, ours: impl FnMut(), plain: impl FnMut()) {
        if self.wants(case) {
            self.print(case, self.warmed_up(ours), self.warmed_up(plain));
        }
    }

    pub fn print(&self, case: &str, ours: f64, plain: f64) {
        if self.world.rank() == 0 {
            println!("| {case} | {ours:.1} | {plain:.1} | {:.2} |", ours / plain);
        }
    }
}
