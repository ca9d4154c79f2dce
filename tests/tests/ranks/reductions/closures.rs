//! Reductions by a closure.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::ErrorKind::{TooManyItems, TypeMismatch};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes};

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

/// Makes each call that compares its closure. `combine` and `pick` come from the caller's own line.
fn through_one_helper(
    world: &SimpleCommunicator,
    combine: impl Fn(&mut u64, &u64) + Sync + Copy,
    pick: impl Fn(&[u64; 2]) -> usize + Copy,
) -> Vec<Result<(), Error>> {
    let (mut long, mut pairs) = (vec![1; 20_000], vec![[1, 2]]);
    let links = (0..world.size()).map(|rank| (rank, 0));
    let mut halo = Halo::wanting(world, 1, links).unwrap();
    let (part, mut ghosts) = (
        |pair: &[u64; 2]| pair[pick(pair)],
        vec![0; halo.ghost_count()],
    );
    let results = vec![
        world.all_reduce_with(&1, combine).map(drop),
        world.all_reduce_in_place_with(&mut long, combine),
        world.all_merge_with(1, |a, b| combine(a, &b)).map(drop),
        world.all_reduce_field(&mut pairs, |pair| Sum::from_mut(&mut pair[pick(pair)])),
        world.sort_by(&mut pairs, |a, b| part(a).cmp(&part(b))),
        world.sort_by_key(&mut pairs, part),
        world.balance_by_key(&pairs, part, |_| 1).map(drop),
        (halo.forward(&pairs, part).unwrap()).wait(&mut ghosts, |ghost, part| *ghost = part),
    ];
    if results[0].is_err() {
        assert!(long.iter().chain(&pairs[0][..1]).all(|one| *one == 1));
    }
    results
}

fn sum_or_max(world: &SimpleCommunicator) -> Vec<Result<(), Error>> {
    match world.rank() {
        0 => through_one_helper(world, |a, b| *a += b, |_| 0),
        _ => through_one_helper(world, |a, b| *a = *b.max(a), |_| 1),
    }
}

#[test]
fn different_closures_through_one_helper() {
    on_any_nodes(3, |world| {
        let mut results = sum_or_max(world);
        let of_halo = results.pop().unwrap().unwrap_err();
        assert!(
            of_halo
                .to_string()
                .contains("the closure: one (rank 0), another")
        );
        for result in results {
            let phrase = "the closure: one (rank 0), another (ranks 1, 2)";
            same_error(world, result, TypeMismatch, &[phrase]);
        }
        let results = through_one_helper(world, |a, b| *a += b, |_| 0);
        assert!(results.iter().all(Result::is_ok), "{results:?}");
    });
}

#[test]
fn closures_are_not_compared_where_sites_are_not() {
    Job::new(2)
        .env("MPI_DERIVE_CHECK_SITES", "0")
        .on_world(|world| {
            let sum = match world.rank() {
                0 => world.all_reduce_with(&1, |a, b| *a += b),
                _ => world.all_reduce_with(&1, |a, b| *a += b),
            };
            assert_eq!(sum, Ok(2));
        });
}
