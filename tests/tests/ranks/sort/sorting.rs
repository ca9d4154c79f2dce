//! `sort_by`, `balance_by_key` and `all_to_all_by`, against the serial result.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes, on_ranks};
use std::collections::BTreeMap;

/// A key, and the rank and index at which the item started.
type Item = (u32, i32, usize);

const INPUTS: [&str; 11] = [
    "random",
    "equal",
    "few keys",
    "sorted",
    "reversed",
    "on one rank",
    "fewer than ranks",
    "none",
    "uneven",
    "nearly in place",
    "slightly shaken",
];

fn input(kind: &str, rank: i32, len: usize) -> Vec<Item> {
    let mut random = fastrand::Rng::with_seed(rank as u64);
    let count = match kind {
        "on one rank" => len * usize::from(rank == 1),
        "fewer than ranks" => usize::from(rank % 3 == 1),
        "none" => 0,
        "uneven" => len * (rank as usize % 3).pow(2) / 4,
        _ => len,
    };
    let mut key = |place: u32| match kind {
        "equal" => 7,
        "few keys" => random.u32(..3),
        "sorted" => place,
        "reversed" => !place,
        "nearly in place" if random.u8(..50) > 0 => place / 2,
        "nearly in place" => random.u32(..=place),
        "slightly shaken" => place + random.u32(..20),
        _ => random.u32(..),
    };
    Vec::from_iter((0..count).map(|index| (key((rank as usize * len + index) as u32), rank, index)))
}

fn all_inputs(world: &SimpleCommunicator, kind: &str, len: usize) -> Vec<Item> {
    (0..world.size())
        .flat_map(|rank| input(kind, rank, len))
        .collect()
}

pub fn sorts(world: &SimpleCommunicator, kind: &str, len: usize) {
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let mut serial = all_inputs(world, kind, len);
    serial.sort_by_key(|item| item.0);
    let start = |rank: usize| rank * (serial.len() / size) + rank.min(serial.len() % size);
    let mut items = input(kind, world.rank(), len);
    match len % 2 {
        0 => world.sort_by_key(&mut items, |item| item.0).unwrap(),
        _ => world.sort_by(&mut items, |a, b| a.0.cmp(&b.0)).unwrap(),
    }
    assert!(
        items == serial[start(rank)..start(rank + 1)],
        "{kind}, {len}"
    );
}

#[test]
fn the_stable_sort_in_exact_shares() {
    on_ranks(&[1, 2, 3, 4, 5, 6, 7, 8], |world| {
        INPUTS.iter().for_each(|kind| sorts(world, kind, 301))
    });
    on_ranks(&[2], |world| {
        for len in [1, 2, 3, 40, 20_000] {
            INPUTS.iter().for_each(|kind| sorts(world, kind, len));
        }
    });
    on_any_nodes(4, |world| sorts(world, "uneven", 1000));
}

#[test]
fn items_without_bytes() {
    on_ranks(&[3], |world| {
        let mut units = vec![(); 7 * usize::from(world.rank() == 2)];
        world.sort_by(&mut units, Ord::cmp).unwrap();
        assert_eq!(units.len(), [3, 2, 2][world.rank() as usize]);
    });
}

#[test]
fn a_second_sort_compares_far_less() {
    on_ranks(&[2], |world| {
        let [first, second] = ["random", "nearly in place"].map(|kind| {
            let (mut items, mut comparisons) = (input(kind, world.rank(), 50_000), 0);
            let compare = |a: &Item, b: &Item| {
                comparisons += 1;
                a.0.cmp(&b.0)
            };
            world.sort_by(&mut items, compare).unwrap();
            comparisons
        });
        assert!(second * 4 < first, "{second} after {first}");
    });
}

#[test]
fn a_comparison_that_is_no_order_keeps_the_items_or_ends_the_job() {
    use std::cmp::Ordering::{Greater, Less};

    // Each rank's order is total, so only their disagreement is left to find.
    on_ranks(&[2], |world| {
        let mut items = input("random", world.rank(), 500);
        let sign = 1 - 2 * i64::from(world.rank());
        world
            .sort_by_key(&mut items, |item| sign * i64::from(item.0))
            .unwrap();
        let (mut kept, mut all) = (
            world.all_gather(&items).unwrap().0,
            all_inputs(world, "random", 500),
        );
        kept.sort();
        all.sort();
        assert!(kept == all);
    });
    Job::new(2).aborts(&["panicked in `sort_by`", "total order"], |world| {
        let (mut items, mut random) = (
            input("random", world.rank(), 5000),
            fastrand::Rng::with_seed(1),
        );
        _ = world.sort_by(
            &mut items,
            |_, _| if random.bool() { Less } else { Greater },
        );
    });
}

#[test]
fn ranks_that_disagree_keep_their_vectors() {
    on_ranks(&[3], |world| {
        let (mut items, mut other) = (vec![3, 1, 2], vec![3_u8, 1, 2]);
        let types = match world.rank() {
            1 => world.sort_by(&mut other, Ord::cmp),
            _ => world.sort_by(&mut items, Ord::cmp),
        };
        same_error(world, types, ErrorKind::TypeMismatch, &["`u8` (rank 1)"]);
        let methods = match world.rank() {
            2 => world.balance_by_key(&items, |item| *item, |_| 1).map(drop),
            _ => world.sort_by_key(&mut items, |item| *item),
        };
        same_error(
            world,
            methods,
            ErrorKind::MethodMismatch,
            &["`balance_by_key` (rank 2)"],
        );
        assert_eq!((items, other), (vec![3, 1, 2], vec![3, 1, 2]));
    });
}

fn balances(world: &SimpleCommunicator, kind: &str, weight: fn(&Item) -> u64) {
    let (own, all) = (input(kind, world.rank(), 200), all_inputs(world, kind, 200));
    let ranges = world.balance_by_key(&own, |item| item.0, weight).unwrap();
    let (bounds, size) = (ranges.bounds(), world.size() as usize);
    assert!(bounds.len() < size && bounds.is_sorted());
    assert_eq!(world.all_gather(bounds).unwrap().0, bounds.repeat(size));

    let is_weightless = all.iter().all(|item| weight(item) == 0);
    let (mut by_key, mut by_rank) = (BTreeMap::<u32, u128>::new(), vec![0; size]);
    for item in &all {
        let weight = u128::from(weight(item)) + u128::from(is_weightless);
        *by_key.entry(item.0).or_default() += weight;
        by_rank[ranges.owner(&item.0) as usize] += weight;
    }
    let (total, heaviest) = (
        by_rank.iter().sum::<u128>(),
        by_key.into_values().max().unwrap_or(0),
    );
    let fits = |load: &u128| load * size as u128 <= total + heaviest * size as u128;
    assert!(by_rank.iter().all(fits), "{kind}: {by_rank:?}");
    assert_eq!(ranges.owner(&u32::MAX) as usize, bounds.len());
}

#[test]
fn a_heavy_key_leaves_ranks_empty_and_the_first_too() {
    on_ranks(&[4], |world| {
        let ranges = world.balance_by_key(&[(1, 100), (2, 1)], |item| item.0, |item| item.1);
        let ranges = ranges.unwrap();
        assert_eq!([ranges.owner(&1), ranges.owner(&2)], [1, 2]);
    });
}

#[test]
fn no_range_outweighs_the_mean_by_more_than_a_key() {
    on_ranks(&[1, 2, 3, 7], |world| {
        INPUTS
            .iter()
            .for_each(|kind| balances(world, kind, |item| (item.2 as u64 % 7).pow(4)));
        balances(world, "random", |_| 0);
        balances(world, "random", |item| u64::MAX - item.2 as u64);
        balances(
            world,
            "sorted",
            |item| if item.2 == 5 { 1 << 40 } else { 1 },
        );
    });
}

#[test]
fn large_items_are_sorted_and_moved_on_a_small_stack() {
    const LEN: usize = 1 << 17;
    type Item = [u64; LEN];

    fn work() {
        let world = SimpleCommunicator::world();
        let rank = world.rank() as u64;
        let mut flat =
            Vec::from_iter((0..30).flat_map(|index| vec![2 * (index * 7 % 30) + rank; LEN]));
        let mut items: Vec<Item> = flat.as_chunks_mut().0.to_vec();
        world.sort_by_key(&mut items, |item| item[0]).unwrap();
        assert!(
            items
                .iter()
                .map(|item| item[LEN - 1])
                .eq(30 * rank..30 * (rank + 1))
        );

        let (moved, _) = world
            .all_to_all_by(&items[..2], |item| item[0] as i32 % 2)
            .unwrap();
        assert!(moved.iter().map(|item| item[LEN - 1]).eq([rank, 30 + rank]));
        let links = [0, 1].map(|holder| Some((holder, rank as usize)));
        assert_eq!(world.locate(&items[..2], &moved).unwrap(), links);
        let (_, indices) = Halo::from_ids(&world, &items[..2], &moved).unwrap();
        assert_eq!(indices, [[0, 2], [2, 1]][rank as usize]);
        let mut route = Route::new(&world, [0, 1]).unwrap();
        assert!(route.send(&items[..2]).unwrap() == moved);
        assert!(route.send_back(&moved).unwrap() == items[..2]);
        let ranges = world
            .balance_by_key(&items[..2], |item| *item, |_| 1)
            .unwrap();
        assert_eq!(ranges.owner(&items[0]), world.rank());
    }

    Job::new(2).succeeds(|| {
        let _universe = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
        let thread = std::thread::Builder::new().stack_size(1 << 19);
        thread.spawn(work).unwrap().join().unwrap();
    });
}

#[test]
fn all_to_all_by_keeps_the_order_of_ranks_and_items() {
    for ranks in [1, 2, 4] {
        on_any_nodes(ranks, |world| {
            let (rank, size) = (world.rank(), world.size());
            let destination = |item: &Item| (item.0 % size as u32) as i32;
            let own = input("uneven", rank, 100);
            let mut serial = all_inputs(world, "uneven", 100);
            serial.retain(|item| destination(item) == rank);
            let counts = (0..size)
                .map(|from| serial.iter().filter(|item| item.1 == from).count())
                .collect();
            assert_eq!(world.all_to_all_by(&own, destination), Ok((serial, counts)));
            let stray = world.all_to_all_by(&[0, size], |rank| *rank);
            same_error(world, stray, ErrorKind::RankOutOfRange, &["item 1"]);
        });
    }
}
