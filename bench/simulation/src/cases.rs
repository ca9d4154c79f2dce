//! Our side of each case.

use crate::plain;
use crate::timing::Timer;
use mpi::{Count, Rank};
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use serde::{Deserialize, Serialize};
use std::ffi::c_long;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The doubles in an [`Item`].
pub const WIDTH: usize = 6;
/// The items for each neighbour.
const BORDER: usize = 10;

/// With mixed rules, so that it is no plain sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Equivalence, Reduce, Serialize, Deserialize)]
pub struct Item {
    #[reduce(sum)]
    sums: [f64; WIDTH - 1],
    #[reduce(max)]
    most: f64,
}

pub fn item(rank: Rank) -> Item {
    Item {
        sums: [1.0; WIDTH - 1],
        most: rank.into(),
    }
}

/// The combination of the items of the first `ranks`.
pub fn total_of(ranks: Rank) -> Item {
    Item {
        sums: [ranks.into(); WIDTH - 1],
        ..item(ranks - 1)
    }
}

/// A rank's place in a periodic grid of three dimensions.
struct Grid {
    neighbours: [Rank; 6],
    /// What they send, in rank order.
    arrivals: Vec<Item>,
    ranks: Rank,
}

impl Grid {
    fn of(timer: &Timer) -> Self {
        let (rank, ranks) = (timer.world.rank(), timer.world.size());
        let side = (f64::from(ranks).cbrt().round() as Rank).max(2);
        let steps = [1, -1, side, -side, side * side, -side * side];
        let mut neighbours = steps.map(|step| (rank + step).rem_euclid(ranks));
        neighbours.sort_unstable();
        let arrivals = neighbours
            .iter()
            .flat_map(|from| [item(*from); BORDER])
            .collect();
        Self {
            neighbours,
            arrivals,
            ranks,
        }
    }

    /// For each rank, `each` times how often it is a neighbour.
    fn counts(&self, each: usize) -> Vec<Count> {
        let times = |rank: Rank| {
            self.neighbours
                .iter()
                .filter(|other| **other == rank)
                .count()
        };
        (0..self.ranks)
            .map(|rank| (times(rank) * each) as Count)
            .collect()
    }
}

pub fn reductions(timer: &Timer) {
    let (world, size) = (timer.world, timer.world.size());
    let total = total_of(size);
    for (case, len) in [
        ("all_reduce_1", 1),
        ("all_reduce_10", 10),
        ("all_reduce_100", 100),
        ("all_reduce_1e3", 1000),
        ("all_reduce_1e5", 100_000),
    ] {
        let ours = || {
            let mut values = vec![item(world.rank()); len];
            world.all_reduce_in_place(&mut values).unwrap();
            assert!(values.iter().all(|value| *value == total));
        };
        timer.compare(case, ours, || plain::sum(world, WIDTH * len));
    }
}

pub fn moving(timer: &Timer) {
    let (world, rank, grid) = (timer.world, timer.world.rank(), Grid::of(timer));
    let all = Vec::from_iter((0..world.size()).flat_map(|rank| [item(rank); BORDER]));
    let ours = || assert!(world.all_gather(&[item(rank); BORDER]).unwrap().0 == all);
    timer.compare("all_gather", ours, || {
        plain::all_gather(world, (WIDTH * BORDER) as Count)
    });

    let counts = Vec::from_iter(grid.counts(BORDER).into_iter().map(|count| count as usize));
    let (own, in_doubles) = ([item(rank); 6 * BORDER], grid.counts(WIDTH * BORDER));
    let ours = || assert_eq!(world.all_to_all(&own, &counts).unwrap().0, grid.arrivals);
    timer.compare("all_to_all", ours, || plain::all_to_all(world, &in_doubles));

    let ours = || {
        let (mut items, mut to) = (
            own.to_vec(),
            grid.neighbours.iter().flat_map(|to| [*to; BORDER]),
        );
        world.migrate(&mut items, |_| to.next().unwrap()).unwrap();
        assert_eq!(items, grid.arrivals);
    };
    timer.compare("migrate", ours, || plain::all_to_all(world, &in_doubles));

    let ours = || {
        assert_eq!(
            world
                .broadcast_from(0, (rank == 0).then(|| vec![1.5; 128]))
                .unwrap(),
            [1.5; 128]
        )
    };
    timer.compare("broadcast_from", ours, || plain::broadcast(world, 128));
}

pub fn halos(timer: &Timer) -> Result<(), Error> {
    let (world, grid) = (timer.world, Grid::of(timer));
    let links = || {
        grid.neighbours
            .iter()
            .flat_map(|to| (0..BORDER).map(|index| (*to, index)))
    };
    let counts = grid.counts(BORDER);
    let ours = || {
        assert_eq!(
            Halo::offering(world, BORDER, links())
                .unwrap()
                .ghost_count(),
            6 * BORDER
        )
    };
    timer.compare("offering", ours, || {
        drop(plain::swap_counts(world, &counts))
    });
    let ours = || {
        assert_eq!(
            Halo::wanting(world, BORDER, links()).unwrap().ghost_count(),
            6 * BORDER
        )
    };
    timer.compare("wanting", ours, || plain::all_to_all(world, &counts));

    let mut halo = Halo::wanting(world, BORDER, links())?;
    let ours = || {
        let mut ghosts = [Item::default(); 6 * BORDER];
        halo.update(&[item(world.rank()); BORDER], &mut ghosts)
            .unwrap();
        assert_eq!(ghosts[..], grid.arrivals);
    };
    // The peer also starts with the neighbours after its own rank, which is quicker than rank order.
    let mut messages = grid.neighbours.map(|rank| (rank, WIDTH * BORDER));
    messages.sort_by_key(|(rank, _)| *rank < world.rank());
    timer.compare("update", ours, || plain::exchange(world, &messages));
    Ok(())
}

/// Sorts 1,000 items of 32 bytes on each rank, and again after each key has moved a little. The peer
/// only moves as many items as the first sort does, to ranks that it knows.
pub fn sorting(timer: &Timer) {
    const LEN: u64 = 1000;
    unsafe extern "C" {
        /// In `missing.c`.
        static mut receives_of_checks: c_long;
    }

    if !timer.wants("sort_by_key") {
        return;
    }
    let (world, size) = (timer.world, timer.world.size() as u64);
    let random = |seed: u64| BuildHasherDefault::<DefaultHasher>::default().hash_one(seed);
    let mut items =
        Vec::from_iter((0..LEN).map(|index| [random(world.rank() as u64 * LEN + index) / 2; 4]));
    let counts = vec![4 * LEN.div_ceil(size) as Count; size as usize];
    let plain = timer.time(|| plain::all_to_all(world, &counts));
    let counted = |work: &mut dyn FnMut()| {
        // SAFETY: only this rank's MPI calls write the counter.
        let receives = || unsafe { receives_of_checks };
        let before = receives();
        (timer.time(work), receives() - before)
    };
    let per_check = counted(&mut || _ = world.all_reduce(&Sum(1))).1.max(1);
    for case in ["sort_by_key", "sort_by_key again"] {
        let (time, receives) =
            counted(&mut || world.sort_by_key(&mut items, |item| item[0]).unwrap());
        // A round has two all-reduces, and there is a check before and after them.
        timer.print(
            &format!("{case}, in {} rounds", (receives / per_check - 2) / 2),
            time,
            plain,
        );
        let ends = world
            .all_gather(&[items[0][0], items[items.len() - 1][0]])
            .unwrap()
            .0;
        assert!(
            items.len() == LEN as usize
                && items.is_sorted_by_key(|item| item[0])
                && ends.is_sorted()
        );
        items
            .iter_mut()
            .for_each(|item| item[0] += random(item[0]) / size / 100);
    }
}
