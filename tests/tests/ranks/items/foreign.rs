//! `all_concat`, `concat_to` and `redistribute`.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_ranks};
use std::fmt::Debug;

fn moves<T: Equivalence + Debug + PartialEq>(
    world: &SimpleCommunicator,
    scale: usize,
    item: fn(i32, usize) -> T,
    key: fn(&T) -> i32,
) {
    let (rank, size) = (world.rank(), world.size());
    // Every third rank has nothing.
    let list = |rank: i32| (0..(rank as usize + 1) % 3 * scale).map(move |index| item(rank, index));
    let (own, all) = (
        Vec::from_iter(list(rank)),
        Vec::from_iter((0..size).flat_map(list)),
    );
    assert!(world.all_concat(&own).unwrap() == all);
    assert!(
        world.concat_to(size / 2, &own).unwrap().as_ref() == (rank == size / 2).then_some(&all)
    );

    let (mut calls, destination) = (0, |item: &T| key(item).rem_euclid(size));
    let counted = |item: &T| {
        calls += 1;
        destination(item)
    };
    let received = world.redistribute(&own, counted).unwrap();
    assert!(
        received
            .iter()
            .eq(all.iter().filter(|item| destination(item) == rank))
    );
    assert_eq!(calls, own.len());
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
struct Nothing;

#[test]
fn in_rank_order() {
    on_ranks(&RANK_COUNTS, |world| {
        moves(world, 0, |_, _| 0_u8, |_| 0);
        moves(world, 1, |rank, _| rank as u8, |_| 1);
        moves(world, 20_000, Padded::of, |item| item.n);
        moves(
            world,
            5,
            |rank, index| Hand([rank as u16, index as u16, 0]),
            |item| item.0[1].into(),
        );
        moves(world, 3, |_, _| Nothing, |_| 0);
    });
}

#[test]
fn a_destination_out_of_range() {
    on_ranks(&[3], |world| {
        for stray in [-1, 3] {
            let destinations = [0, if world.rank() > 0 { stray } else { 1 }];
            let phrase = format!("rank 1 sends item 1 to rank {stray}");
            same_error(
                world,
                world.redistribute(&destinations, |rank| *rank),
                RankOutOfRange,
                &[&phrase],
            );
        }
    });
}

#[test]
fn more_than_counts_hold() {
    on_ranks(&[2], |world| {
        let all = world.all_concat(&[Nothing; 1 << 30]).unwrap();
        assert_eq!(all.len(), 1 << 31);
        let at_root = world.concat_to(0, &all).unwrap().map(|all| all.len());
        assert_eq!(at_root, (world.rank() == 0).then_some(1 << 32));
    });
}

#[test]
fn a_type_that_may_own_memory_outside_its_datatype() {
    #[repr(C)]
    struct Owner(u8, Vec<u8>);

    // SAFETY: this test never receives one.
    unsafe impl Equivalence for Owner {
        type Out = <u8 as Equivalence>::Out;

        fn equivalent_datatype() -> Self::Out {
            u8::equivalent_datatype()
        }
    }

    on_ranks(&[2], |world| {
        same_error(
            world,
            world.all_concat(&[Owner(1, vec![2])]),
            Unsupported,
            &["Owner` needs `Drop`"],
        );
    });
}
