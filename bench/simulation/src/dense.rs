//! Our side of the calls with a root, of scans, and of an all-to-all and a route in which every pair has items.

use crate::cases::{Item, WIDTH, item, total_of};
use crate::plain;
use crate::timing::Timer;
use mpi::Count;
use mpi_derive_core::prelude::*;

pub fn reductions(timer: &Timer) {
    let (world, rank, size) = (timer.world, timer.world.rank(), timer.world.size());
    for (name, len) in [("1", 1), ("100", 100), ("1e3", 1000), ("1e4", 10_000)] {
        let ours = || {
            let mut values = vec![item(rank); len];
            world.scan_in_place(&mut values).unwrap();
            assert!(values == vec![total_of(rank + 1); len]);
        };
        timer.compare(&format!("scan_{name}"), ours, || {
            plain::scan(world, WIDTH * len)
        });

        let ours = || {
            let mut values = vec![item(rank); len];
            world.reduce_in_place_to(0, &mut values).unwrap();
            assert!(
                values
                    == vec![
                        if rank == 0 {
                            total_of(size)
                        } else {
                            item(rank)
                        };
                        len
                    ]
            );
        };
        timer.compare(&format!("reduce_to_{name}"), ours, || {
            plain::reduce(world, WIDTH * len)
        });
    }
}

/// The lengths are those of one rank's items for another.
pub fn moving(timer: &Timer) {
    let (world, rank, ranks) = (timer.world, timer.world.rank(), timer.world.size());
    let from_each =
        |len: usize| Vec::<Item>::from_iter((0..ranks).flat_map(|from| vec![item(from); len]));
    for (name, len) in [("1", 1), ("100", 100), ("2e3", 2000)] {
        let (counts, in_doubles) = (
            vec![len; ranks as usize],
            vec![(WIDTH * len) as Count; ranks as usize],
        );
        let ours = || {
            let own = vec![item(rank); len * ranks as usize];
            assert!(world.all_to_all(&own, &counts).unwrap().0 == from_each(len));
        };
        timer.compare(&format!("dense_all_to_all_{name}"), ours, || {
            plain::all_to_all(world, &in_doubles)
        });

        let case = format!("dense_route_{name}");
        if timer.wants(&case) {
            let destinations = (0..ranks).flat_map(|to| std::iter::repeat_n(to, len));
            let mut route = Route::new(world, destinations).unwrap();
            let ours = || {
                let own = vec![item(rank); len * ranks as usize];
                assert!(route.send(&own).unwrap() == from_each(len));
            };
            timer.compare(&case, ours, || {
                plain::all_to_all_known(world, &in_doubles, &in_doubles)
            });
        }
    }
    for (name, len) in [("1", 1), ("100", 100), ("1e3", 1000), ("1e4", 10_000)] {
        let ours = || {
            let mut values = vec![item(rank); len];
            world.broadcast_in_place(0, &mut values).unwrap();
            assert!(values == vec![item(0); len]);
        };
        timer.compare(&format!("broadcast_in_place_{name}"), ours, || {
            plain::broadcast_known(world, WIDTH * len)
        });
    }
    for (name, len) in [("1", 1), ("10", 10), ("100", 100), ("1e3", 1000)] {
        let all = if rank == 0 {
            from_each(len)
        } else {
            Vec::new()
        };
        let ours = || {
            let gathered = world.gather_to(0, &vec![item(rank); len]).unwrap();
            assert!(gathered.map(|(items, _)| items).unwrap_or_default() == all);
        };
        timer.compare(&format!("gather_to_{name}"), ours, || {
            plain::gather(world, (WIDTH * len) as Count)
        });

        let counts = vec![len; ranks as usize];
        let ours =
            || assert!(world.scatter_from(0, &all, &counts).unwrap() == vec![item(rank); len]);
        timer.compare(&format!("scatter_from_{name}"), ours, || {
            plain::scatter(world, (WIDTH * len) as Count)
        });
    }
}
