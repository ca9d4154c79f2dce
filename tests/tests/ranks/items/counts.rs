//! `all_gather`, `gather_to`, `scatter_from` and `all_to_all`.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_any_nodes, on_ranks};
use std::fmt::Debug;

/// `item` is given the source, the destination and an index.
pub fn moves<T: Whole + Debug + PartialEq>(
    world: &SimpleCommunicator,
    scale: usize,
    item: fn(usize, usize, usize) -> T,
) {
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    // Some ranks have nothing for some, and rank 2 has nothing at all.
    let count = |from: usize, to: usize| (from + 2 * to + 1) % 3 * scale * usize::from(from != 2);
    let part = |from, to| (0..count(from, to)).map(move |index| item(from, to, index));
    let of = |from| Vec::from_iter((0..size).flat_map(|to| part(from, to)));
    let (own, counts) = (
        of(rank),
        Vec::from_iter((0..size).map(|to| count(rank, to))),
    );

    let (asked, from_each) = world.all_to_all(&own, &counts).unwrap();
    assert!(asked == Vec::from_iter((0..size).flat_map(|from| part(from, rank))));
    assert!(
        from_each
            .iter()
            .copied()
            .eq((0..size).map(|from| count(from, rank)))
    );
    let (answered, again) = world.all_to_all(&asked, &from_each).unwrap();
    assert!(answered == own && again == counts);

    let all = (
        Vec::from_iter((0..size).flat_map(of)),
        Vec::from_iter((0..size).map(|from| of(from).len())),
    );
    assert!(world.all_gather(&own).unwrap() == all);
    let root = size.min(2) - 1;
    assert!(world.gather_to(root as i32, &own).unwrap() == (rank == root).then_some(all));
    let ignored = if rank == root {
        &counts[..]
    } else {
        &[usize::MAX]
    };
    assert!(
        world
            .scatter_from(root as i32, &own, ignored)
            .unwrap()
            .into_iter()
            .eq(part(root, rank))
    );
}

#[test]
fn in_rank_order_with_counts() {
    for ranks in [1, 2, 3, 4] {
        on_any_nodes(ranks, |world| {
            moves(world, 2, |from, to, index| (from, to, index as f64));
            moves(world, 9000, |from, to, index| {
                [from, to, index].map(|n| n as f64)
            });
        });
    }
    on_ranks(&[1, 3, 7], |world| {
        moves(world, 0, |_, _, _| 0_u8);
        moves(world, 1, |from, to, _| (from != to).then_some(from as u8));
        moves(world, 5, |_, _, _| ());
    });
}

#[test]
fn more_items_of_no_bytes_than_a_count_holds() {
    on_ranks(&[2], |world| {
        let many = &[(); 1 << 33][..];
        assert_eq!(world.all_gather(many).unwrap().0.len(), 1 << 34);
        assert_eq!(
            world.all_to_all(many, &[1 << 32; 2]).unwrap().1,
            [1 << 32; 2]
        );
        let most = &[(); usize::MAX][..];
        same_error(world, world.all_gather(most), TooManyItems, &[]);
        same_error(
            world,
            world.all_to_all(most, &[usize::MAX, 0]),
            TooManyItems,
            &["rank 0 would receive"],
        );
    });
}

#[test]
fn counts_that_do_not_fit() {
    on_any_nodes(3, |world| {
        for (odd, phrase) in [
            (&[3_usize][..], "1 counts for 3 ranks"),
            (&[usize::MAX, 3, 1], "add up"),
            (&[0; 9], "9 counts"),
        ] {
            let counts = if world.rank() == 1 { odd } else { &[1; 3] };
            same_error(
                world,
                world.all_to_all(&[0_u8; 3], counts),
                InvalidCounts,
                &["rank 1", phrase],
            );
            same_error(
                world,
                world.scatter_from(1, &[0_u8; 3], counts),
                InvalidCounts,
                &["rank 1", phrase],
            );
        }
        same_error(
            world,
            world.scatter_from(3, &[0_u8; 3], &[1; 3]),
            RankOutOfRange,
            &[],
        );
        same_error(
            world,
            world.gather_to(world.rank(), &[0_u8]),
            RootMismatch,
            &[],
        );
    });
}

#[test]
fn gathers_around_the_length_that_travels_with_the_check() {
    on_any_nodes(3, |world| {
        for longest in [1023, 1024, 1025] {
            let of = |rank: i32| vec![rank as u8; [5, longest, 0][rank as usize]];
            let all = ([0, 1, 2].map(of).concat(), vec![5, longest, 0]);
            assert!(world.all_gather(&of(world.rank())).unwrap() == all);
            assert!(
                world.gather_to(2, &of(world.rank())).unwrap()
                    == (world.rank() == 2).then_some(all)
            );
        }
    });
}

#[test]
fn one_rank_with_a_receive_from_any_source() {
    on_ranks(&[1], |world| {
        let mut received = 0;
        mpi::request::scope(|scope| {
            let any = world
                .any_process()
                .immediate_receive_into(scope, &mut received);
            assert_eq!(world.redistribute(&[5, 6], |_| 0).unwrap(), [5, 6]);
            assert_eq!(world.all_to_all(&[7], &[1]).unwrap().0, [7]);
            assert_eq!(world.all_gather(&[8]).unwrap().0, [8]);
            assert_eq!(world.scatter_from(0, &[9], &[1]).unwrap(), [9]);
            assert_eq!(Halo::wanting(world, 1, [(0, 0)]).unwrap().ghost_count(), 1);
            world.this_process().send(&42);
            any.wait();
        });
        assert_eq!(received, 42);
    });
}
