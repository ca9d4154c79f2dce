//! Reductions by a closure.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::TooManyItems;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_any_nodes;

/// Every call is of one closure type.
pub fn sums_modulo(comm: &SimpleCommunicator, modulus: u64) {
    let add = |a: &mut u64, b: &u64| *a = (*a + b) % modulus;
    let term = |rank: i32, index: u64| (index * 7 + rank as u64 * 5) % modulus;
    let sum = |index| (0..comm.size()).map(|rank| term(rank, index)).sum::<u64>() % modulus;
    assert_eq!(comm.all_reduce_with(&term(comm.rank(), 1), add), Ok(sum(1)));
    let mut values = Vec::from_iter((0..3000).map(|index| term(comm.rank(), index)));
    comm.all_reduce_in_place_with(&mut values, add).unwrap();
    assert!(values.into_iter().eq((0..3000).map(sum)));
}

#[test]
fn closures() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Equivalence)]
    struct Key(u8, Option<u64>, [(u8, u32); 2]);

    for ranks in [1, 2, 3, 4] {
        on_any_nodes(ranks, |world| {
            let (rank, size) = (world.rank(), world.size());
            [11, 13]
                .into_iter()
                .for_each(|modulus| sums_modulo(world, modulus));
            let key = |rank: i32| Key(rank as u8 % 3, Some(rank as u64), [(1, 2); 2]);
            let largest = world.all_reduce_with(&key(rank), |a, b| *a = (*a).max(*b));
            assert_eq!(largest.ok(), (0..size).map(key).max());

            let mut maps = Affine::many(rank, 2000);
            world
                .all_reduce_in_place_with(&mut maps, Affine::combine)
                .unwrap();
            assert!(maps == Affine::folded(0..size, 0, 2000));

            let k = 3.min(size as usize);
            let top = world.all_merge_with(vec![rank], |top, more| {
                top.splice(0..0, more);
                top.truncate(k);
            });
            assert!(top.unwrap().into_iter().eq((0..size).rev().take(k)));
        });
    }
}

#[test]
fn fields_that_lie_outside_their_elements() {
    fn outside((): &mut ()) -> &mut Sum<u64> {
        Box::leak(Box::new(Sum(1)))
    }

    on_any_nodes(2, |world| {
        let result = world.all_reduce_field(&mut [(); (1 << 61) + 1], outside);
        same_error(
            world,
            result,
            TooManyItems,
            &["2305843009213693953 elements"],
        );
        assert_eq!(world.all_reduce_field(&mut [(); 20_000], outside), Ok(()));
    });
}
