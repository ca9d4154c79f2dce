//! A halo's rank waits for its neighbours only, and halos never run out of tags or spoil each other.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_each_carrier};

/// Ranks 0 and 1 mirror `len` items of each other's, and ranks 1 and 2 one item.
fn chain(world: &SimpleCommunicator, len: usize, stride: usize) -> Halo {
    let long = |owner: i32| Vec::from_iter((0..len).map(|index| (owner, index * stride % len)));
    let links = match world.rank() {
        0 => long(1),
        1 => [long(0), vec![(2, 0)]].concat(),
        _ => vec![(1, 0)],
    };
    Halo::wanting(world, len, links).unwrap()
}

/// Rank 2 only does its `work` once rank 0 has done its own.
fn with_a_late_rank(world: &SimpleCommunicator, work: impl FnOnce()) {
    if world.rank() == 2 {
        world.process_at_rank(0).receive::<u8>();
    }
    work();
    if world.rank() == 0 {
        world.process_at_rank(2).send(&0_u8);
    }
}

#[test]
fn the_end_of_a_chain_does_not_wait_for_the_other_end() {
    let body = |world: &SimpleCommunicator| {
        for (len, stride) in [(1, 1), (4097, 1), (4097, 7), (300_001, 1)] {
            let mut halo = chain(world, len, stride);
            let item = |rank: i32, index: usize| f64::from(rank) + 4.0 * index as f64;
            let owned = Vec::from_iter((0..len).map(|index| item(world.rank(), index)));
            let long = |owner| (0..len).map(move |index| item(owner, index * stride % len));
            let expected = match world.rank() {
                0 => Vec::from_iter(long(1)),
                1 => Vec::from_iter(long(0).chain([2.0])),
                _ => vec![1.0],
            };
            for way in [0, 0, 1, 1, 2, 2] {
                let mut ghosts = vec![-1.0; expected.len()];
                with_a_late_rank(world, || {
                    match way {
                        0 => halo.update(&owned, &mut ghosts),
                        1 => halo.update_values(&owned, &mut ghosts),
                        _ => (halo.forward(&owned, |item| *item).unwrap())
                            .wait(&mut ghosts, |ghost, item| *ghost = item),
                    }
                    .unwrap()
                });
                assert!(ghosts == expected);
            }
        }
    };
    on_each_carrier(&[3], body);
    Job::new(3).over_tcp().on_world(body);
}

#[test]
fn a_late_neighbours_mistake_changes_no_ghost() {
    on_each_carrier(&[3], |world| {
        let mut halo = chain(world, 50_000, 1);
        let owned = vec![1.0; if world.rank() == 2 { 7 } else { 50_000 }];
        let mut ghosts = vec![0.0; halo.ghost_count()];
        with_a_late_rank(world, || match halo.update(&owned, &mut ghosts) {
            Ok(()) => assert_eq!(world.rank(), 0),
            Err(error) => {
                let phrase = "rank 2 passes 7 owned items, but its halo has 50000";
                assert!(error.to_string().contains(phrase), "{error}");
            }
        });
        assert!(ghosts == vec![f64::from(world.rank() == 0); ghosts.len()]);
    });
}

#[test]
fn a_long_update_against_a_forward_is_an_error() {
    on_each_carrier(&[2], |world| {
        for stride in [1, 7] {
            let links = (0..50_001).map(|index| (1 - world.rank(), index * stride % 50_001));
            let mut halo = Halo::wanting(world, 50_001, links).unwrap();
            let (owned, mut ghosts) = (vec![1.0; 50_001], vec![0.0; 50_001]);
            for _ in 0..2 {
                // The `update` must return before the other rank gets to its `wait`.
                let result = if world.rank() == 0 {
                    (halo.update(&owned, &mut ghosts), world.barrier()).0
                } else {
                    let exchange = halo.forward(&owned, |item| *item).unwrap();
                    world.barrier();
                    exchange.wait(&mut ghosts, |ghost, item| *ghost = item)
                };
                same_error(world, result, MethodMismatch, &["`update`", "`forward`"]);
                assert!(!ghosts.contains(&1.0));
            }
            halo.update(&owned, &mut ghosts).unwrap();
            assert!(ghosts == owned);
        }
    });
}

#[test]
fn a_long_exchange_ends_before_the_neighbour_waits_for_it() {
    on_each_carrier(&[2], |world| {
        let calls: [&dyn Fn(); 2] = [&|| world.barrier(), &|| _ = world.all_reduce(&Sum(1))];
        for in_between in calls {
            let links = (0..50_000).map(|index| (1 - world.rank(), index));
            let mut halo = Halo::wanting(world, 50_000, links).unwrap();
            for round in 0..3 {
                let mut ghosts = vec![-1; 50_000];
                let exchange = halo.forward(&vec![round; 50_000], |item| *item).unwrap();
                (world.rank() == 1).then(in_between);
                exchange
                    .wait(&mut ghosts, |ghost, item| *ghost = item)
                    .unwrap();
                (world.rank() == 0).then(in_between);
                assert!(ghosts == [round; 50_000]);
            }
        }
    });
}

/// The link is in shared memory, so the neighbour posts no receive until it has read that this message goes by MPI.
#[test]
fn an_exchange_too_long_for_shared_memory_ends_before_the_neighbour_waits_for_it() {
    Job::new(2).shared(|world| {
        let (rank, mut halo) = (world.rank(), pair(world).expand([1000]).unwrap().0);
        halo.update(&[1.0; 1000], &mut [0.0; 1000]).unwrap();
        for round in 0..3 {
            let exchange = halo.forward(&[rank + round; 1000], |item| [*item; 17_000]);
            (rank == 1).then(|| world.barrier());
            let check = |(): &mut (), part| assert!(part == [1 - rank + round; 17_000]);
            exchange.unwrap().wait(&mut [(); 1000], check).unwrap();
            (rank == 0).then(|| world.barrier());
        }
    });
}

/// A stall of two seconds in each step would take this past the time limit of its launch.
#[test]
fn a_new_halo_in_every_step_does_not_wait_for_a_neighbour_in_a_barrier() {
    for job in [
        Job::new(2),
        Job::new(2).without_shared_memory(),
        Job::new(2).over_tcp(),
    ] {
        job.on_world(|world| {
            let (rank, other) = (world.rank(), 1 - world.rank());
            for step in 0..200 {
                let links = (0..10_000).map(|index| (other, index));
                let mut halo = Halo::offering(world, 10_000, links).unwrap();
                let of = |rank: i32| vec![f64::from(2 * step + rank); 10_000];
                let mut ghosts = vec![-1.0; 10_000];
                let exchange = halo.forward(&of(rank), |item| *item).unwrap();
                (rank == 1).then(|| world.barrier());
                let set = |ghost: &mut f64, item| *ghost = item;
                exchange.wait(&mut ghosts, set).unwrap();
                (rank == 0).then(|| world.barrier());
                assert!(ghosts == of(other));
            }
        });
    }
}

fn pair(world: &SimpleCommunicator) -> Halo {
    Halo::offering(world, 1, [(1 - world.rank(), 0)]).unwrap()
}

#[track_caller]
fn works(halo: &mut Halo, rank: i32) {
    let mut ghost = [-1];
    halo.update(&[rank], &mut ghost).unwrap();
    assert_eq!(ghost, [1 - rank]);
}

/// Keeps one halo in 127 of that many, and expands as many in a row.
pub fn makes_halos(world: &SimpleCommunicator, offered: usize, expanded: usize) {
    let mut kept = Vec::from_iter((0..offered).map(|_| pair(world)).step_by(127));
    let mut halo = pair(world);
    kept.push(halo.expand([1]).unwrap().0);
    for _ in 0..expanded {
        halo = halo.expand([1]).unwrap().0;
    }
    works(&mut halo, world.rank());
    // All are under way at once, and the ranks start them in opposite orders.
    let mut numbered = Vec::from_iter(kept.iter_mut().zip(0..));
    (world.rank() == 1).then(|| numbered.reverse());
    let started = numbered
        .into_iter()
        .map(|(halo, number)| (halo.forward(&[number], |n| *n), number));
    for (exchange, number) in Vec::from_iter(started) {
        let check = |(): &mut (), part: i32| assert_eq!(part, number);
        exchange.unwrap().wait(&mut [()], check).unwrap();
    }
}

#[test]
fn halos_do_not_use_up_communicators() {
    Job::new(2).on_world(|world| makes_halos(world, 300_000, 2100));
}

#[test]
fn a_mismatched_expansion_spoils_no_other() {
    on_each_carrier(&[3], |world| {
        let (rank, mut halo) = (world.rank(), chain(world, 1, 1));
        let mut ghosts = vec![0; halo.ghost_count()];
        // Rank 2 is no neighbour of the rank at fault, and gets its halo.
        let outcome = match rank {
            0 => halo.update(&[0], &mut ghosts),
            _ => halo.expand([1]).map(drop),
        };
        assert_eq!(
            outcome.err().map(|error| error.kind()),
            (rank < 2).then_some(MethodMismatch)
        );
        for mut halo in [halo, chain(world, 1, 1)] {
            let (mut expanded, _) = halo.expand([1]).unwrap();
            expanded.update(&[rank], &mut ghosts).unwrap();
            assert_eq!(ghosts, [&[1][..], &[0, 2], &[1]][rank as usize]);
        }
    });
}

#[test]
fn slices_that_do_not_fit_a_huge_halo() {
    on_each_carrier(&[2], |world| {
        let (mut huge, _) = pair(world).expand([1 << 40]).unwrap();
        let errors = [
            huge.reduce(&mut [Sum(1.0)], &[Sum(1.0); 2]),
            huge.update(&[1.0; 2], &mut [1.0]),
            huge.backward(&[1.0; 2], |item| *item).map(drop),
        ];
        for (error, slice) in errors.into_iter().zip(["ghosts", "owned items", "ghosts"]) {
            let (error, phrase) = (
                error.unwrap_err(),
                format!("passes 2 {slice}, but its halo has {}", 1_u64 << 40),
            );
            assert!(
                error.kind() == LengthMismatch && error.to_string().contains(&phrase),
                "{error}"
            );
        }
        let error = pair(world).expand([1; 5]).unwrap_err().to_string();
        assert!(
            error.contains("passes 5 owned items, but its halo has 1"),
            "{error}"
        );
    });
}

#[test]
fn halos_share_communicators_after_ours_have_run_out() {
    Job::new(2).on_world(|world| {
        let all = Vec::from_iter((0..130).map(|_| world.duplicate()));
        all.iter()
            .for_each(|comm| comm.migrate(&mut vec![0], |rank| *rank).unwrap());
        for comm in [world, &world.duplicate()] {
            let halo = |_| Halo::offering(comm, 1, [(1 - world.rank(), 0)]).unwrap();
            for (number, mut halo) in Vec::from_iter((0..20_000).map(halo))
                .into_iter()
                .enumerate()
            {
                let mut ghost = [0];
                halo.update(&[number], &mut ghost).unwrap();
                assert_eq!(ghost, [number]);
            }
        }
    });
}

#[test]
fn more_links_than_a_message_has_bytes() {
    const HUGE: usize = 1 << 61;

    on_each_carrier(&[1, 2], |world| {
        let next = (world.rank() + 1) % world.size();
        let mut halo = Halo::wanting(world, 1, [(next, 0)]).unwrap();
        let (mut elements, _) = halo.expand([HUGE]).unwrap();
        let errors = [
            elements.forward(&[(); HUGE], |()| 7_u64).unwrap_err(),
            elements.backward(&[(); HUGE], |()| 7_u32).unwrap_err(),
        ];
        for error in errors {
            assert_eq!(error.kind(), TooManyItems, "{error}");
        }
        assert_eq!(elements.update(&[(); HUGE], &mut [(); HUGE]), Ok(()));
    });
}
