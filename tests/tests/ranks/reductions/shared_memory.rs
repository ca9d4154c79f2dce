//! The ways through a node's shared memory and between nodes.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes, on_ranks};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The run of ranks that have been combined, which can only grow in rank order.
#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
pub struct Run(u16, u16, u64);

static COMBINED: AtomicUsize = AtomicUsize::new(0);

impl Reduce for Run {
    const COMMUTATIVE: bool = false;

    fn combine(&mut self, later: &Self) {
        assert_eq!((self.1, self.2), (later.0, later.2));
        self.1 = later.1;
        COMBINED.fetch_add(1, Relaxed);
    }
}

impl Sample for Run {
    fn of(rank: i32, index: usize) -> Self {
        Self(rank as u16, rank as u16 + 1, index as u64)
    }
}

/// A sum whose bits depend on the order of its terms.
#[derive(Clone, Copy, Equivalence, Reduce)]
struct Rounded(#[reduce(with = add, commutative)] f64);

fn add(a: f64, b: f64) -> f64 {
    COMBINED.fetch_add(1, Relaxed);
    a + b
}

/// How many values the busiest rank combines for each of the `len` that `reduce` takes.
fn busiest(world: &SimpleCommunicator, len: usize, reduce: impl FnOnce()) -> f64 {
    COMBINED.store(0, Relaxed);
    reduce();
    world.all_reduce(&Max(COMBINED.load(Relaxed))).unwrap().0 as f64 / len as f64
}

pub fn in_order_with_equal_bits(world: &SimpleCommunicator, len: usize) {
    let (rank, size) = (world.rank(), world.size());
    let mut runs = Run::many(rank, len);
    let in_order = busiest(world, len, || world.all_reduce_in_place(&mut runs).unwrap());
    assert!(
        (0..)
            .zip(&runs)
            .all(|(index, run)| *run == Run(0, size as u16, index))
    );

    let term = |rank: i32, index: usize| 0.1 * f64::from(rank + 1).powi(index as i32 % 9);
    let mut sums = Vec::from_iter((0..len).map(|index| Rounded(term(rank, index))));
    let commutative = busiest(world, len, || world.all_reduce_in_place(&mut sums).unwrap());
    let serial: f64 = (0..size).map(|rank| term(rank, len - 1)).sum();
    assert!((sums[len - 1].0 / serial - 1.0).abs() < 1e-14);
    let bits = sums
        .iter()
        .fold(0_u64, |hash, sum| hash.rotate_left(7) ^ sum.0.to_bits());
    assert_eq!(
        world.all_reduce(&(Min(bits), Max(bits))),
        Ok((Min(bits), Max(bits)))
    );
    assert!(
        len < 10_000 || in_order.max(commutative) <= 1.25,
        "{in_order}, {commutative}"
    );
}

#[test]
fn rank_order_and_equal_bits_on_any_nodes() {
    for ranks in 1..=9 {
        on_any_nodes(ranks, |world| {
            [1, 150, 30_011]
                .map(|len| in_order_with_equal_bits(world, len))
                .into_iter()
                .collect()
        });
    }
}

#[test]
fn one_node_gives_the_bits_of_a_serial_loop_wherever_a_share_is() {
    const LEN: usize = 40_003;
    let term = |rank: i32, index: usize| 0.1 * f64::from(rank + 1).powi(index as i32 % 9);
    let sums = move |ranks: std::ops::Range<i32>| {
        let sum = |index| ranks.clone().map(|rank| term(rank, index)).sum::<f64>();
        Vec::from_iter((0..LEN).map(sum))
    };
    on_ranks(&[2, 3, 4, 8, 11], move |world| {
        let (rank, size) = (world.rank(), world.size());
        let (own, all) = (sums(rank..rank + 1), sums(0..size));
        let after = |reduce: &dyn Fn(&mut [Rounded])| {
            let mut values = Vec::from_iter(own.iter().copied().map(Rounded));
            let combined = busiest(world, LEN, || reduce(&mut values));
            assert!(combined < 1.001 - 1.0 / f64::from(size), "{combined}");
            Vec::from_iter(values.iter().map(|value| value.0))
        };
        assert!(after(&|values| world.all_reduce_in_place(values).unwrap()) == all);
        for root in [0, size / 2, size - 1] {
            let reduced = after(&|values| world.reduce_in_place_to(root, values).unwrap());
            assert!(reduced == *if rank == root { &all } else { &own });
        }
        assert!(after(&|values| world.scan_in_place(values).unwrap()) == sums(0..rank + 1));
    });
}

#[test]
fn unequal_nodes_and_one_that_is_wide() {
    for letters in ["aaaab", "abacab", "aabaaaaaaaaaaaaaaaaaac"] {
        Job::new(letters.len())
            .on_named_nodes(letters)
            .on_world(|world| {
                for len in [1, 150, 3011] {
                    in_order_with_equal_bits(world, len);
                }
                crate::items::counts::moves(world, 3, |from, to, index| (from as u8, to, index));
            });
    }
}

#[test]
fn thirty_two_ranks_share_the_work() {
    on_any_nodes(32, |world| in_order_with_equal_bits(world, 20_000));
}

#[test]
fn shares_too_short_for_a_message_each() {
    Job::new(34).without_shared_memory().on_world(|world| {
        let mut values = Padded::many(world.rank(), 520);
        world.all_reduce_in_place(&mut values).unwrap();
        assert_eq!(values, Padded::folded(0..34, 0, 520));
    });
}

#[test]
fn every_reduction_and_mismatch_on_any_nodes() {
    for ranks in [2, 3, 4] {
        on_any_nodes(ranks, |world| {
            crate::reductions::blocking::values::<Partial>(world);
            crate::reductions::blocking::slices::<Partial>(world, 5000);
            crate::reductions::blocking::slices::<Padded>(world, 300_000 / world.size() as usize);
            let is_last = world.rank() + 1 == world.size();
            for (usual, odd) in [(1, 2), (3, 50_000), (50_000, 0)] {
                let own = Padded::many(world.rank(), if is_last { odd } else { usual });
                let mut values = own.clone();
                same_error(
                    world,
                    world.all_reduce_in_place(&mut values),
                    ErrorKind::LengthMismatch,
                    &[],
                );
                assert!(values == own);
            }
            let mixed = if is_last {
                world.all_gather(&[1]).map(drop)
            } else {
                world.all_reduce(&Or(true)).map(drop)
            };
            same_error(world, mixed, ErrorKind::MethodMismatch, &[]);
        });
    }
}

#[test]
fn spans_of_many_chunks_on_any_nodes() {
    on_any_nodes(4, |world| in_order_with_equal_bits(world, 600_001));
}

#[test]
fn elements_around_the_size_of_a_slot() {
    fn check<const N: usize>(world: &SimpleCommunicator) {
        let mut values = Run::many(world.rank(), 5 * N);
        world
            .all_reduce_in_place(values.as_chunks_mut::<N>().0)
            .unwrap();
        assert!(
            (0..)
                .zip(&values)
                .all(|(index, run)| *run == Run(0, world.size() as u16, index))
        );
    }
    for ranks in [2, 4] {
        on_any_nodes(ranks, |world| {
            check::<8192>(world);
            check::<8193>(world);
        });
    }
}

#[test]
fn a_rank_that_waits_keeps_its_sends_moving() {
    // Over TCP a long message only moves while its sender is inside MPI.
    for job in [
        Job::new(2),
        Job::new(2)
            .over_tcp()
            .env("MPI_DERIVE_SHARED_MEMORY", "1")
            .env("MPIR_CVAR_NOLOCAL", "0"),
    ] {
        job.on_world(|world| {
            let long = vec![7_u8; 32 << 20];
            _ = world.all_reduce(&Sum(1)).unwrap();
            mpi::request::scope(|scope| {
                let sending = (world.rank() == 0)
                    .then(|| world.process_at_rank(1).immediate_send(scope, &long));
                if world.rank() == 1 {
                    assert!(world.process_at_rank(0).receive_vec::<u8>().0 == long);
                }
                assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(2)));
                sending.map(|sending| sending.wait());
            });
        });
    }
}

/// The lengths and permissions of our mappings, which must have no name in any directory.
#[cfg(target_os = "linux")]
pub fn mappings() -> Vec<usize> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let len = |line: &str| {
        assert!(line.ends_with("/memfd:mpi-derive (deleted)"), "{line}");
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        usize::from_str_radix(end, 16).unwrap() - usize::from_str_radix(start, 16).unwrap()
    };
    maps.lines()
        .filter(|line| line.contains("mpi-derive ("))
        .map(len)
        .collect()
}

#[cfg(target_os = "linux")]
#[test]
fn it_is_small_has_no_name_and_goes_with_its_communicator() {
    Job::new(3).on_world(|world| {
        let comm = world.duplicate();
        _ = comm.all_reduce(&Sum(1)).unwrap();
        assert!(mappings().is_empty());
        comm.all_reduce_in_place(&mut vec![Sum(0.0); 100_000])
            .unwrap();
        assert_eq!(comm.all_reduce(&Sum(1)), Ok(Sum(3)));
        assert!(matches!(mappings()[..], [len] if len < 3 << 20));
        // With no descriptor left open, there is no way to the memory but the ranks' own mappings.
        let mut links = std::fs::read_dir("/proc/self/fd")
            .unwrap()
            .filter_map(|entry| entry.ok()?.path().read_link().ok());
        assert!(!links.any(|link| link.to_string_lossy().contains("memfd:mpi-derive")));
        drop(comm);
        assert!(mappings().is_empty());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn all_ranks_fall_back_if_one_cannot_have_it() {
    Job::new(3).on_world(|world| {
        // The first rank can't make the file, and then the last can't open it.
        for (culprit, resource) in [(0, libc::RLIMIT_FSIZE), (2, libc::RLIMIT_NOFILE)] {
            let comm = world.duplicate();
            comm.all_reduce_in_place(&mut vec![Sum(0.0); 100_000])
                .unwrap();
            let sum = || comm.all_reduce(&Sum(1));
            assert_eq!(
                with_limit(world.rank() == culprit, (resource as u8, 0), sum),
                Ok(Sum(3))
            );
            in_order_with_equal_bits(&comm, 30_011);
            assert!(mappings().is_empty());
        }
    });
    Job::new(2).without_shared_memory().shared(|world| {
        in_order_with_equal_bits(world, 30_011);
        assert!(mappings().is_empty());
    });
}

#[test]
fn long_runs_of_calls_never_mix() {
    on_ranks(&[2, 7], |world| {
        let (rank, size) = (world.rank(), world.size());
        for step in 0..3000 {
            let root = step % size;
            assert_eq!(
                world.reduce_to(root, &Sum(step)),
                Ok((rank == root).then_some(Sum(step * size)))
            );
            assert_eq!(
                world.scan(&Sum([step; 20])),
                Ok(Sum([step * (rank + 1); 20]))
            );
        }
    });
}
