//! Calls from different places in the source don't match.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::ErrorKind::SiteMismatch;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes, on_ranks, site};
use std::collections::BTreeMap;

const FIX: &str = "make the call once, or in a function that both arms call";

/// Each rank's one item is `len` ghosts on each of the others.
fn links(world: &SimpleCommunicator, len: usize) -> Vec<(i32, usize)> {
    let others = (0..world.size()).filter(|rank| *rank != world.rank());
    others.flat_map(|rank| vec![(rank, 0); len]).collect()
}

/// Rank 0 makes the two calls in the other order.
fn swapped<R>(world: &SimpleCommunicator, first: impl Fn() -> R, second: impl Fn() -> R) -> [R; 2] {
    if world.rank() == 0 {
        let second = second();
        [first(), second]
    } else {
        [first(), second()]
    }
}

#[test]
fn two_sums_in_another_order() {
    on_any_nodes(3, |world| {
        let energy = || world.all_reduce(&Sum(100.0)); // energy
        let mass = || world.all_reduce(&Sum(1.0)); // mass
        let mut results = swapped(world, energy, mass);
        results.rotate_left(usize::from(world.rank() == 0));
        let (first, second) = (site!("all_reduce", "mass"), site!("all_reduce", "energy"));
        let calls = format!("{first} (rank 0), {second} (ranks 1, 2)");
        let [earlier, later] = results;
        same_error(world, earlier, SiteMismatch, &[&calls, FIX]);
        same_error(world, later, SiteMismatch, &[&first, &second]);
        assert_eq!((energy(), mass()), (Ok(Sum(300.0)), Ok(Sum(3.0))));
    });
}

#[test]
fn a_broadcast_that_only_the_root_makes() {
    on_any_nodes(3, |world| {
        for len in [1, 100_000] {
            let result = match world.rank() {
                0 => world.broadcast_from(0, Some(vec![1_u8; len])), // the root's
                _ => world.broadcast_from(0, None),                  // the next
            };
            let sites = ["the root's", "the next"].map(|name| site!("broadcast_from", name));
            same_error(world, result, SiteMismatch, &[&sites[0], &sites[1], FIX]);
        }
    });
}

#[test]
fn every_collective() {
    fn check(world: &SimpleCommunicator, len: usize) {
        // Ranks 0 and 1 must not combine these, which would end the job.
        let one = Sum(if world.rank() < 2 { i32::MAX } else { 0 });
        let mut values = vec![one; len];
        let (mut numbers, mut map) = (vec![world.rank(); len], BTreeMap::from([(1, Sum(1))]));
        let mut counts = vec![0; world.size() as usize];
        counts[0] = len;
        // A site is where the outermost macro is, so each arm gets a list of its own.
        macro_rules! all_calls {
            () => {
                vec![
                    world.all_reduce(&one).map(drop),
                    world.all_reduce_with(&1, |a, b| *a += b).map(drop),
                    world.reduce_to(0, &one).map(drop),
                    world.scan(&one).map(drop),
                    world.exclusive_scan(&one).map(drop),
                    world.reduce_scatter(&values, &counts).map(drop),
                    world.all_reduce_in_place(&mut values),
                    world.all_reduce_in_place_with(&mut numbers, |a, b| *a += b),
                    world.scan_in_place(&mut values),
                    world.reduce_in_place_to(0, &mut values),
                    world.all_reduce_field(&mut numbers, Sum::from_mut),
                    world.all_reduce_deep(&mut values),
                    world.immediate_all_reduce(&one).unwrap().wait().map(drop),
                    (world.immediate_all_reduce_vec(vec![Sum(1); len]).unwrap())
                        .wait()
                        .map(drop),
                    world.all_merge(one).map(drop),
                    world.merge_to(0, one).map(drop),
                    world.all_merge_with(1, |a, b| *a += b).map(drop),
                    world.merge_by_key(&mut map, |_| 0),
                    world.migrate(&mut numbers, |_| 0),
                    world.all_gather(&numbers).map(drop),
                    world.gather_to(0, &numbers).map(drop),
                    world.scatter_from(0, &numbers, &counts).map(drop),
                    world.all_to_all(&numbers, &counts).map(drop),
                    world.all_to_all_by(&numbers, |_| 0).map(drop),
                    world.sort_by(&mut numbers, |a, b| b.cmp(a)),
                    world.sort_by_key(&mut numbers, |number| -number),
                    world.balance_by_key(&numbers, |key| *key, |_| 1).map(drop),
                    world.locate(&numbers, &numbers).map(drop),
                    world.offsets(len).map(drop),
                    world.broadcast_in_place(0, &mut numbers),
                    world.all_concat(&numbers).map(drop),
                    world.concat_to(0, &numbers).map(drop),
                    world.redistribute(&numbers, |_| 0).map(drop),
                    world.all_ok(Ok::<_, String>(())),
                    Halo::wanting(world, 1, links(world, 1)).map(drop),
                    Halo::offering(world, 1, links(world, 1)).map(drop),
                    Halo::offering_with(world, 1, [(0, 0, 0.5)]).map(drop),
                    Halo::from_ids(world, &[world.rank()], &[0]).map(drop),
                    Route::new(world, [0]).map(drop),
                ]
            };
        }
        let results = match world.rank() {
            0 => all_calls!(),
            _ => all_calls!(),
        };
        for result in results {
            same_error(world, result, SiteMismatch, &[FIX]);
        }
        assert!(values == vec![one; len] && numbers == vec![world.rank(); len]);
        assert_eq!(map, BTreeMap::from([(1, Sum(1))]));
    }

    on_any_nodes(2, |world| {
        [1, 20_000].into_iter().for_each(|len| check(world, len))
    });
    on_ranks(&[2], |world| {
        // Past 128 communicators, the check goes another way.
        let all = Vec::from_iter((0..130).map(|_| world.duplicate()));
        all.iter().for_each(|comm| _ = comm.all_reduce(&Sum(1)));
        check(&all[129], 1);
    });
    Job::new(4)
        .on_nodes(2, true)
        .shared(|world| check(world, 1));
}

#[test]
fn every_exchange() {
    #[derive(Clone, Copy, Debug, PartialEq, Equivalence, serde::Serialize, serde::Deserialize)]
    #[mpi(view(Only(0)))]
    struct Heat(f64);

    on_ranks(&[2], |world| {
        for len in [1, 5000] {
            let mut halo = Halo::wanting(world, 1, links(world, len)).unwrap();
            let (owned, mut ghosts) = ([Heat(1.0)], vec![Heat(0.0); len]);
            let (mut total, parts) = ([Sum(1)], vec![Sum(1); len]);
            let mut route = Route::new(world, vec![1 - world.rank(); len]).unwrap();
            macro_rules! all_calls {
                () => {
                    [
                        halo.update(&owned, &mut ghosts),
                        halo.update_view(Only, &owned, &mut ghosts),
                        halo.update_values(&owned, &mut ghosts),
                        halo.reduce(&mut total, &parts),
                        (halo.forward(&owned, |heat| *heat).unwrap())
                            .wait(&mut ghosts, |ghost, heat| *ghost = heat),
                        (halo.backward(&parts, |part| *part).unwrap())
                            .wait(&mut total, |total, part| total.combine(&part)),
                        halo.expand([1]).map(drop),
                        route.send(&parts).map(drop),
                        route.send_back(&parts).map(drop),
                        route.send_ragged(&parts, &vec![1; len]).map(drop),
                    ]
                };
            }
            let results = match world.rank() {
                0 => all_calls!(),
                _ => all_calls!(),
            };
            for result in results {
                same_error(world, result, SiteMismatch, &[FIX]);
            }
            assert!(ghosts == vec![Heat(0.0); len] && total == [Sum(1)]);
            assert_eq!(all_calls!(), [const { Ok(()) }; 10]);
        }
    });
}

#[test]
fn two_fields_or_two_halos_in_another_order() {
    on_ranks(&[3], |world| {
        let near = || Halo::wanting(world, 1, links(world, 1)).map(drop);
        let far = || Halo::wanting(world, 1, links(world, 2)).map(drop);
        for result in swapped(world, near, far) {
            assert_eq!(result.unwrap_err().kind(), SiteMismatch);
        }

        let halo = std::cell::RefCell::new(Halo::wanting(world, 1, links(world, 1)).unwrap());
        let heat = || halo.borrow_mut().update(&[100.0], &mut [0.0; 2]); // heat
        let salt = || halo.borrow_mut().update(&[1.0], &mut [0.0; 2]); // salt
        for result in swapped(world, heat, salt) {
            let error = result.unwrap_err();
            let is_named = |name| error.to_string().contains(&site!("update", name));
            assert!(error.kind() == SiteMismatch && is_named("heat") && is_named("salt"));
        }
    });
}

#[test]
fn two_calls_on_one_line() {
    on_ranks(&[2], |world| {
        let (sum, comm) = (Sum(1), world);
        let results = swapped(world, || comm.scan(&sum), || comm.scan(&sum));
        for result in results {
            same_error(world, result, SiteMismatch, &["line or column"]);
        }
    });
}

#[test]
fn a_function_that_both_arms_call() {
    #[inline(always)]
    fn share(world: &SimpleCommunicator, value: Option<u8>) -> Result<u8, Error> {
        world.broadcast_from(0, value)
    }

    on_ranks(&[3], |world| {
        let value = match world.rank() {
            0 => share(world, Some(7)),
            _ => share(world, None),
        };
        assert_eq!(value, Ok(7));
    });
}

#[test]
fn the_variable_turns_it_off() {
    let body = |world: &SimpleCommunicator| {
        let mut halo = Halo::wanting(world, 1, links(world, 1)).unwrap();
        let mut ghosts = [0; 2];
        macro_rules! all_calls {
            () => {
                (
                    world.all_reduce(&Sum(1)),
                    world.immediate_all_reduce(&Sum(2)).unwrap().wait(),
                    halo.update(&[5], &mut ghosts),
                )
            };
        }
        let results = match world.rank() {
            1 => all_calls!(),
            _ => all_calls!(),
        };
        assert_eq!(
            (results, ghosts),
            ((Ok(Sum(3)), Ok(Sum(6)), Ok(())), [5; 2])
        );
    };
    Job::new(3)
        .env("MPI_DERIVE_CHECK_SITES", "0")
        .on_world(body);
    Job::new(3)
        .env_on_rank(1, &["MPI_DERIVE_CHECK_SITES=0"])
        .on_world(body);
}
