//! `broadcast_in_place`.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_any_nodes, site};

/// Every rank must get the root's fields, and keep those that `own` restores.
pub fn broadcasts<T: Sample>(
    world: &SimpleCommunicator,
    (root, len): (i32, usize),
    own: fn(T, i32) -> T,
) {
    let mut values = T::many(world.rank(), len);
    world.broadcast_in_place(root, &mut values).unwrap();
    let expected = T::many(root, len).into_iter();
    assert!(expected.map(|value| own(value, world.rank())).eq(values));
}

/// `owner` is not reduced, but it is sent.
pub fn own_of_partial(value: Partial, rank: i32) -> Partial {
    Partial {
        owner: value.owner,
        ..value.on(rank, 0)
    }
}

#[test]
fn every_rank_gets_the_roots_values_and_keeps_its_skipped_fields() {
    for ranks in RANK_COUNTS {
        on_any_nodes(ranks, |world| {
            for (index, len) in [0, 1, 1365, 1366, 25_000].into_iter().enumerate() {
                let case = (index as i32 % world.size(), len);
                broadcasts::<Padded>(world, case, |value, _| value);
                broadcasts::<FirstSkipped>(world, case, |value, rank| value.on(rank, 0));
                broadcasts::<Partial>(world, case, own_of_partial);
            }
        });
    }
}

#[test]
fn values_with_no_bytes_to_send_and_with_very_many() {
    #[derive(Equivalence)]
    struct Local(#[mpi(skip)] String);

    #[derive(Equivalence)]
    struct Table([u32; 100_000], #[mpi(skip)] i32);

    on_any_nodes(2, |world| {
        let rank = world.rank();
        world.broadcast_in_place(1, &mut [(); usize::MAX]).unwrap();
        let mut local = [Local(rank.to_string())];
        world.broadcast_in_place(1, &mut local).unwrap();
        assert_eq!(local[0].0, rank.to_string());
        let mut tables = Vec::from_iter((0..2).map(|_| Table([rank as u32; 100_000], rank)));
        world.broadcast_in_place(1, &mut tables).unwrap();
        assert!((tables.iter()).all(|table| table.0 == [1; 100_000] && table.1 == rank));
    });
}

#[test]
fn ranks_that_disagree_keep_their_values() {
    on_any_nodes(3, |world| {
        let rank = world.rank();
        for lens in [[2, 3], [0, 1], [1, 50_000], [50_000, 0], [50_000, 50_001]] {
            let len = lens[usize::from(rank == 2)];
            let mut values = vec![rank; len];
            let result = world.broadcast_in_place(0, &mut values); // uneven
            let phrases = [
                &site!("broadcast_in_place", "uneven"),
                &format!("{} (ranks 0, 1), {} (rank 2)", lens[0], lens[1]),
                "as long as the root's",
            ];
            same_error(world, result, LengthMismatch, &phrases);
            let result = world.broadcast_in_place(rank, &mut values);
            same_error(world, result, RootMismatch, &["1 (rank 1)"]);
            assert!(values == vec![rank; len]);
        }
        let result = world.broadcast_in_place(3, &mut [rank]);
        same_error(world, result, RankOutOfRange, &["root 3"]);
        let result = match rank {
            0 => world.broadcast_in_place(0, &mut [7_u8]),
            _ => world.broadcast_in_place(0, &mut [true]),
        };
        same_error(world, result, TypeMismatch, &["`u8` (rank 0)"]);
    });
}
