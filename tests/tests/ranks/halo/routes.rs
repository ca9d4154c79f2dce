//! `Route`.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_any_nodes, on_each_carrier, site};
use std::cell::Cell;

/// Where an item goes, by its rank, its index and the number of ranks.
pub type Pattern = fn(i32, usize, i32) -> i32;

pub const PATTERNS: [Pattern; 5] = [
    |rank, index, size| fastrand::Rng::with_seed((index * 8) as u64 + rank as u64).i32(0..size),
    |rank, _, _| rank,
    |_, _, size| size - 1,
    |rank, index, size| (rank + (index / 3000) as i32) % size,
    |rank, index, size| (rank + i32::from(index % 50 == 0)) % size,
];

/// Moves several arrays by one route, on which rank 1 has no items.
pub fn routes(world: &SimpleCommunicator, len: usize, pattern: Pattern) {
    let (rank, size) = (world.rank(), world.size());
    let items_of = |rank: i32| (0..if rank == 1 { 0 } else { len }).map(move |index| (rank, index));
    let to = |&(rank, index): &(i32, usize)| pattern(rank, index, size);
    let own = Vec::from_iter(items_of(rank));
    let arrivals = Vec::from_iter((0..size).flat_map(items_of).filter(|item| to(item) == rank));

    let mut route = Route::new(world, own.iter().map(to)).unwrap();
    let from = |source: i32| arrivals.iter().filter(|item| item.0 == source).count();
    assert_eq!(route.counts(), Vec::from_iter((0..size).map(from)));
    assert!(route.send(&own).unwrap() == arrivals);

    fn column<T>(items: &[(i32, usize)], of: impl Fn(i32, usize) -> T) -> Vec<T> {
        items.iter().map(|item| of(item.0, item.1)).collect()
    }
    let padded = |items| column(items, Padded::of);
    assert!(route.send(&padded(&own)).unwrap() == padded(&arrivals));
    let bytes = |items| column(items, |_, index| index as u8);
    assert!(route.send(&bytes(&own)).unwrap() == bytes(&arrivals));
    assert_eq!(
        route.send(&vec![(); own.len()]).unwrap().len(),
        arrivals.len()
    );

    let replies = column(&arrivals, |source, index| (source, index, rank));
    let expected = column(&own, |rank, index| (rank, index, to(&(rank, index))));
    assert!(route.send_back(&replies).unwrap() == expected);

    let ragged = |items| {
        let rows = column(items, |rank, index| {
            vec![Padded::of(rank, index); index % 4]
        });
        (rows.concat(), Vec::from_iter(rows.iter().map(Vec::len)))
    };
    let (values, lens) = ragged(&own);
    assert!(route.send_ragged(&values, &lens).unwrap() == ragged(&arrivals));
}

#[test]
fn arrays_move_alike_and_replies_come_back() {
    on_each_carrier(&[1, 2, 3, 4, 5, 6, 7], |world| {
        for pattern in PATTERNS {
            [0, 1, 40]
                .into_iter()
                .for_each(|len| routes(world, len, pattern));
        }
    });
    for ranks in [1, 2, 3, 4] {
        on_any_nodes(ranks, |world| {
            PATTERNS
                .into_iter()
                .for_each(|pattern| routes(world, 10_000, pattern));
        });
    }
}

#[test]
fn the_order_is_that_of_all_to_all_by_also_after_the_communicator_is_gone() {
    on_each_carrier(&[4], |world| {
        let comm =
            world.split_by_color_with_key(mpi::topology::Color::with_value(0), -world.rank());
        let comm = comm.unwrap();
        let values = Vec::from_iter((0..50).map(|index| index * index + world.rank()));
        let (expected, counts) = comm.all_to_all_by(&values, |value| value % 4).unwrap();
        let mut route = Route::new(&comm, values.iter().map(|value| value % 4)).unwrap();
        drop(comm);
        assert_eq!(route.counts(), counts);
        assert_eq!(route.send(&values).as_ref(), Ok(&expected));
        assert_eq!(route.send_back(&expected), Ok(values));
    });
}

#[test]
fn a_destination_out_of_range() {
    on_each_carrier(&[3], |world| {
        for stray in [3, -1] {
            let last = if world.rank() == 1 { stray } else { 0 };
            let result = Route::new(world, [2, last]); // stray
            let cause = format!("rank 1 sends item 1 to rank {stray}, which is out of range");
            same_error(
                world,
                result,
                RankOutOfRange,
                &[&site!("Route::new", "stray"), &cause],
            );
        }
    });
}

#[test]
fn bad_input_is_an_error_and_the_route_still_works() {
    on_any_nodes(2, |world| {
        for len in [1, 20_000] {
            let (rank, extra) = (world.rank(), world.rank() as usize);
            let mut route = Route::new(world, vec![1 - rank; len]).unwrap();
            let (values, ones) = (vec![rank; len + 1], vec![1; len + 1]);
            let passes =
                |what: &str| format!("rank 1 passes {} {what}, but its route has {len}", len + 1);

            let result = route.send(&values[..len + extra]); // values
            same_error(
                world,
                result,
                LengthMismatch,
                &[&site!("send", "values"), &passes("values")],
            );
            let result = route.send_back(&values[..len + extra]);
            same_error(
                world,
                result,
                LengthMismatch,
                &[&passes("replies"), "arrivals"],
            );
            let result = route.send_ragged(&values[..len + extra], &ones[..len + extra]);
            same_error(world, result, LengthMismatch, &[&passes("lengths")]);
            let result = route.send_ragged(&values[..len + extra], &ones[..len]);
            let cause = format!("add up to {len}, but {} values", len + 1);
            same_error(world, result, InvalidCounts, &[&cause]);
            let result = route.send_ragged(&values[..len], &vec![[1, usize::MAX][extra]; len]);
            same_error(world, result, InvalidCounts, &["rank 1 passes lengths"]);

            let result = match rank {
                0 => route.send(&values[..len]).map(drop),
                _ => route.send(&vec![true; len]).map(drop),
            };
            same_error(
                world,
                result,
                TypeMismatch,
                &["`i32` (rank 0), `bool` (rank 1)"],
            );
            let result = match rank {
                0 => route.send(&values[..len]),
                _ => route.send_back(&values[..len]),
            };
            same_error(world, result, MethodMismatch, &["`send_back` (rank 1)"]);
            assert!(route.send(&values[..len]).unwrap() == vec![1 - rank; len]);
        }
    });
}

#[test]
fn an_error_reaches_the_neighbours_and_holds_up_no_other_rank() {
    on_each_carrier(&[4], |world| {
        // The ranks form a chain, in which rank 2 is not a neighbour of rank 0.
        let rank = world.rank();
        let mut route = Route::new(world, vec![(rank + 1).min(3); 9000]).unwrap();
        let (values, lens) = (vec![rank; 9000], vec![1; 9000]);
        let values = &values[usize::from(rank == 0)..];
        let expected = match rank {
            0 | 1 => None,
            2 => Some(vec![1; 9000]),
            _ => Some([[2; 9000], [3; 9000]].concat()),
        };
        assert!(route.send(values).ok() == expected);
        assert!(route.send_ragged(values, &lens).ok().map(|ragged| ragged.0) == expected);
        assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(4)));
    });
}

#[test]
fn more_values_without_bytes_than_a_vec_holds() {
    on_each_carrier(&[2], |world| {
        let mut route = Route::new(world, [0]).unwrap();
        let result = route.send_ragged(&[(); usize::MAX], &[usize::MAX]);
        let kind = result.err().map(|error| error.kind());
        assert_eq!(kind, (world.rank() == 0).then_some(TooManyItems));
    });
}

#[test]
fn each_copy_is_dropped_once() {
    thread_local!(static DROPS: Cell<usize> = const { Cell::new(0) });

    #[derive(Equivalence)]
    struct Noisy(u8);

    impl Drop for Noisy {
        fn drop(&mut self) {
            DROPS.set(DROPS.get() + 1);
        }
    }

    on_each_carrier(&[2], |world| {
        let (mut route, own) = (Route::new(world, [0, 1]).unwrap(), [Noisy(0), Noisy(1)]);
        DROPS.set(0);
        drop(route.send(&own));
        drop(route.send_back(&own));
        drop(route.send_ragged(&own, &[1, 1]));
        drop(route.send(&own[..2 - world.rank() as usize]));
        assert_eq!(DROPS.get(), 6);
    });
}
