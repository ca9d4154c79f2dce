//! Past 2 GiB and past `i32::MAX` elements. `scripts/test --large` runs these.

use crate::runtime::intercepted::LONGEST_SENT;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, folder, numpy};

const PAST_COUNTS: usize = (1 << 31) + 1000;

fn job() -> Job {
    Job::new(2).within(900)
}

#[test]
#[ignore = "needs 5 GiB"]
fn reductions() {
    job().on_world(|world| {
        let mut bytes: Vec<u8> = (0..PAST_COUNTS).map(|index| (index % 23) as u8).collect();
        let is_multiple = |bytes: &[u8], factor: usize| {
            (0..)
                .zip(bytes)
                .all(|(index, byte)| *byte == (index % 23 * factor) as u8)
        };
        world
            .all_reduce_in_place(Sum::from_mut_slice(&mut bytes))
            .unwrap();
        assert!(is_multiple(&bytes, 2));
        world
            .scan_in_place(Sum::from_mut_slice(&mut bytes))
            .unwrap();
        world
            .reduce_in_place_to(0, Sum::from_mut_slice(&mut bytes))
            .unwrap();
        assert!(is_multiple(&bytes, [6, 4][world.rank() as usize]));
        let share = world
            .reduce_scatter(Sum::from_mut_slice(&mut bytes), &[PAST_COUNTS - 1, 1])
            .unwrap();
        let last = PAST_COUNTS - 2 + world.rank() as usize;
        assert_eq!(share.last(), Some(&Sum((last % 23 * 10) as u8)));
    });
}

#[test]
#[ignore = "needs 16 GiB"]
fn merge() {
    #[derive(Reduce, serde::Serialize, serde::Deserialize)]
    struct Text(#[reduce(concat)] String);

    job().on_world(|world| {
        let own = if world.rank() == 0 {
            "a".to_owned()
        } else {
            "b".repeat(PAST_COUNTS)
        };
        let Text(all) = world.all_merge(Text(own)).unwrap();
        assert!(
            all.len() == PAST_COUNTS + 1
                && all.starts_with('a')
                && all.bytes().skip(1).all(|byte| byte == b'b')
        );
    });
}

#[test]
#[ignore = "needs 12 GiB"]
fn more_bytes_from_one_rank_than_a_count_holds() {
    job().on_world(|world| {
        let is_first = world.rank() == 0;
        let own = vec![7_u8; if is_first { PAST_COUNTS } else { 0 }];
        let len = |bytes: Vec<u8>| bytes.iter().filter(|byte| **byte == 7).count();
        let on_second = if is_first { 0 } else { PAST_COUNTS };
        assert_eq!(len(world.all_gather(&own).unwrap().0), PAST_COUNTS);
        assert_eq!(
            world
                .gather_to(1, &own)
                .unwrap()
                .map_or(0, |all| len(all.0)),
            on_second
        );
        assert_eq!(
            len(world.scatter_from(0, &own, &[0, own.len()]).unwrap()),
            on_second
        );
        assert_eq!(
            len(world.all_to_all(&own, &[0, own.len()]).unwrap().0),
            on_second
        );

        let mut texts = vec![String::from_utf8(own).unwrap()];
        world.migrate(&mut texts, |_| 1).unwrap();
        if is_first {
            let (text, _) = world.process_at_rank(1).receive_value::<String>().unwrap();
            assert_eq!(len(text.into_bytes()), PAST_COUNTS);
        } else {
            world.process_at_rank(0).send_value(&texts[1]).unwrap();
        }
        assert_eq!(
            len(world.broadcast_from(1, texts.pop()).unwrap().into_bytes()),
            PAST_COUNTS
        );
        assert!(LONGEST_SENT.get() <= 1 << 30);
    });
}

#[test]
#[ignore = "needs 12 GiB"]
fn a_halo() {
    job().on_world(|world| {
        let links = (world.rank() == 0).then_some((1, 0));
        let len = if world.rank() == 0 {
            PAST_COUNTS / 8
        } else {
            0
        };
        let (mut halo, _) = Halo::offering(world, 1, links)
            .unwrap()
            .expand([len])
            .unwrap();
        let mut ghosts = vec![0_u64; halo.ghost_count()];
        for round in 1..4 {
            let owned = vec![round; len];
            match round {
                1 => halo.update(&owned, &mut ghosts),
                _ => (halo.forward(&owned, |item| *item).unwrap())
                    .wait(&mut ghosts, |ghost, item| *ghost = item),
            }
            .unwrap();
            assert!(ghosts.iter().all(|ghost| *ghost == round));
        }
        assert_eq!(LONGEST_SENT.get() == 1 << 30, world.rank() == 0);
    });
}

#[test]
#[ignore = "needs 10 GiB"]
fn a_gibibyte_each_way_on_a_link_in_shared_memory() {
    job().on_world(|world| {
        let (rank, other) = (world.rank() as u8, 1 - world.rank() as u8);
        let mut route = Route::new(world, [other.into()]).unwrap();
        for (step, len) in (0..).zip([10_000, 1 << 30, 10_000, 1 << 30, 10_000]) {
            LONGEST_SENT.set(0);
            let (arrivals, _) = route
                .send_ragged(&vec![rank + 2 * step; len], &[len])
                .unwrap();
            assert!(arrivals == vec![other + 2 * step; len]);
            assert_eq!(LONGEST_SENT.get() < 100, len == 10_000);
        }
    });
}

#[test]
#[ignore = "needs 12 GiB"]
fn a_broadcast_and_a_route() {
    job().on_world(|world| {
        let mut bytes = vec![7 * world.rank() as u8; PAST_COUNTS];
        world.broadcast_in_place(1, &mut bytes).unwrap();
        assert!(bytes.iter().all(|byte| *byte == 7));

        let lens = Vec::from_iter((world.rank() == 0).then_some(PAST_COUNTS));
        bytes.truncate(lens.iter().sum());
        bytes.shrink_to_fit();
        let mut route = Route::new(world, lens.iter().map(|_| 1)).unwrap();
        let (arrivals, _) = route.send_ragged(&bytes, &lens).unwrap();
        let sevens = arrivals.iter().filter(|byte| **byte == 7).count();
        assert_eq!(sevens, world.rank() as usize * PAST_COUNTS);
    });
}

#[test]
#[ignore = "needs 12 GiB"]
fn moving() {
    job().on_world(|world| {
        let len = if world.rank() == 1 {
            PAST_COUNTS / 8
        } else {
            3
        };
        let own = vec![world.rank() as u64; len];
        let is_all = |all: Vec<u64>| {
            all.len() == PAST_COUNTS / 8 + 3
                && all[..3] == [0; 3]
                && all[3..].iter().all(|word| *word == 1)
        };
        assert!(is_all(world.all_concat(&own).unwrap()));
        assert_eq!(
            is_all(world.redistribute(&own, |_| 0).unwrap()),
            world.rank() == 0
        );
        drop(own);

        let arrivals = world.redistribute(&vec![7_u8; 1 << 30], |_| 1).unwrap();
        assert_eq!(arrivals.len(), (world.rank() as usize) << 31);
        assert!(arrivals.iter().all(|byte| *byte == 7));
    });
}

#[test]
#[ignore = "needs 9 GiB, and as much disk"]
fn files() {
    let path = folder("large").join("large.npy");
    job().on_world(|world| {
        // Past 4 GiB in all, and past `i32::MAX` items on each rank.
        let pattern = |first: usize| (first..first + PAST_COUNTS).map(|index| (index % 251) as u8);
        let first = world.rank() as usize * PAST_COUNTS;
        world
            .write_npy(&path, &Vec::from_iter(pattern(first)))
            .unwrap();
        assert!(
            world
                .read_npy::<u8>(&path)
                .unwrap()
                .into_iter()
                .eq(pattern(first))
        );

        let grid = Grid::builder([2, PAST_COUNTS], [0, 0])
            .ranks([1, 2])
            .build(world)
            .unwrap();
        let cells = || {
            grid.owned()
                .map(|(_, [row, column])| ((row * PAST_COUNTS + column) % 251) as u8)
        };
        let mut field = Vec::from_iter(cells());
        grid.write_npy(world, &path, &field).unwrap();
        field.fill(0);
        grid.read_npy(world, &path, &mut field).unwrap();
        assert!(field.into_iter().eq(cells()));
    });
    let script = "
import os
saved = np.load('large.npy', mmap_mode='r')
assert saved.shape == (2, 2**31 + 1000) and saved[1, -1] == (saved.size - 1) % 251
os.remove('large.npy')
";
    numpy(&folder("large"), script);
}
