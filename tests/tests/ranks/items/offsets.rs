//! `offsets` and `Offsets`.

use crate::common::*;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_any_nodes, on_ranks, site};
use std::iter::repeat_n;

#[track_caller]
fn numbers(offsets: &Offsets, lens: &[usize]) {
    let owners = Vec::from_iter((0..).zip(lens).flat_map(|(rank, len)| repeat_n(rank, *len)));
    assert_eq!(offsets.counts(), lens);
    assert_eq!(offsets.total(), owners.len());
    for index in (0..owners.len() + 2).chain([usize::MAX]) {
        assert_eq!(offsets.owner(index), owners.get(index).copied());
    }
    for rank in 0..lens.len() {
        let start = lens[..rank].iter().sum();
        assert_eq!(offsets.range(rank as i32), start..start + lens[rank]);
    }
}

#[test]
fn items_are_numbered_in_rank_order() {
    for ranks in RANK_COUNTS {
        on_any_nodes(ranks, |world| {
            let size = world.size() as usize;
            for pattern in [[0; 3], [5; 3], [0, 0, 4], [7, 0, 0], [1, 0, 300]] {
                let lens = Vec::from_iter((0..size).map(|rank| pattern[rank % 3]));
                numbers(&world.offsets(lens[world.rank() as usize]).unwrap(), &lens);
            }
        });
    }
}

#[test]
fn even_shares_are_those_of_a_sort_and_suit_a_scatter() {
    numbers(&Offsets::even(10, 4), &[3, 3, 2, 2]);
    numbers(&Offsets::even(2, 5), &[1, 1, 0, 0, 0]);
    numbers(&Offsets::even(0, 1), &[0]);
    assert_eq!(Offsets::even(usize::MAX, 7).range(6).end, usize::MAX);
    on_ranks(&RANK_COUNTS, |world| {
        for total in [0, 3, 100] {
            let (all, even) = (Vec::from_iter(0..total), Offsets::even(total, world.size()));
            let mut own = world.scatter_from(0, &all, &even.counts()).unwrap();
            assert_eq!(own, all[even.range(world.rank())]);
            world.sort_by(&mut own, |a, b| b.cmp(a)).unwrap();
            assert_eq!(world.offsets(own.len()), Ok(even));
        }
    });
}

#[test]
fn a_total_that_overflows() {
    on_ranks(&[2], |world| {
        let result = world.offsets(usize::MAX / 2 + 1); // too many
        let phrases = [
            &site!("offsets", "too many"),
            "add up to 18446744073709551616",
        ];
        same_error(world, result, ErrorKind::TooManyItems, &phrases);
        assert_eq!(
            world.offsets(usize::MAX / 2).unwrap().total(),
            usize::MAX - 1
        );
    });
}

#[test]
#[should_panic(expected = "rank -1 is out of range for 3 ranks")]
fn a_rank_that_is_not_there_has_no_range() {
    _ = Offsets::even(10, 3).range(-1);
}

#[test]
#[should_panic(expected = "can't share items among 0 ranks")]
fn no_ranks_have_no_shares() {
    _ = Offsets::even(10, 0);
}
