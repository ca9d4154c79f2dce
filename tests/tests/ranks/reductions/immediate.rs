//! The non-blocking reductions.

use crate::common::*;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, RANK_COUNTS, on_ranks};

/// Too big for the first message.
fn big(rank: i32) -> [Affine; 40] {
    std::array::from_fn(|index| Affine::of(rank, index))
}

#[test]
fn several_in_flight_around_other_collectives() {
    on_ranks(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        let small = world.immediate_all_reduce(&Partial::of(rank, 0)).unwrap();
        let mut large = world.immediate_all_reduce(&big(rank)).unwrap();
        let dropped = world.immediate_all_reduce(&big(rank)).unwrap();
        assert_eq!(world.all_reduce(&Sum(1)).unwrap(), Sum(size));

        // The ranks finish them in different orders.
        let mut small = Some(small);
        let early = small.take_if(|_| rank % 2 == 0).map(Pending::wait);
        drop(dropped);
        while !large.test() {}
        assert_eq!(large.wait().unwrap(), serial((0..size).map(big)));
        let result = early.or_else(|| small.map(Pending::wait)).unwrap();
        assert_eq!(result.unwrap(), Partial::folded(0..size, rank, 1)[0]);
    });
}

#[test]
fn starting_does_not_wait() {
    on_ranks(&[2], |world| {
        // Rank 1 starts only after a message that rank 0 sends after starting.
        if world.rank() == 1 {
            world.process_at_rank(0).receive::<u8>();
        }
        let mut pending = world.immediate_all_reduce(&big(world.rank())).unwrap();
        if world.rank() == 0 {
            assert!(!pending.test());
            world.process_at_rank(1).send(&0_u8);
        }
        assert_eq!(pending.wait().unwrap(), serial([big(0), big(1)]));
    });
}

#[test]
fn a_handle_outlives_its_communicator() {
    on_ranks(&[4], |world| {
        for _ in 0..5 {
            let pending = world
                .duplicate()
                .immediate_all_reduce(&big(world.rank()))
                .unwrap();
            let _reuses_the_memory = world.duplicate();
            assert_eq!(pending.wait().unwrap(), serial((0..4).map(big)));
        }
    });
}

#[test]
fn ranks_that_disagree_on_the_type() {
    on_ranks(&[3], |world| {
        let result = match world.rank() {
            1 => world
                .immediate_all_reduce(&Max(true))
                .unwrap()
                .wait()
                .map(drop),
            _ => world
                .immediate_all_reduce(&Padded::default())
                .unwrap()
                .wait()
                .map(drop),
        };
        same_error(
            world,
            result,
            ErrorKind::TypeMismatch,
            &["immediate_all_reduce"],
        );
    });
    Job::new(2).aborts(&["disagree on the type"], |world| match world.rank() {
        1 => drop(world.immediate_all_reduce(&Max(true))),
        _ => drop(world.immediate_all_reduce(&big(0))),
    });
}

#[test]
fn a_first_blocking_call_that_meets_a_non_blocking_one() {
    on_ranks(&[3], |world| {
        let comm = &world.duplicate();
        let result = match world.rank() {
            1 => comm.immediate_all_reduce(&Sum(1)).unwrap().wait(),
            _ => comm.all_reduce(&Sum(1)),
        };
        same_error(comm, result, ErrorKind::MethodMismatch, &["(rank 1)"]);
    });
}

#[test]
fn only_reductions_in_flight_count_towards_the_limit() {
    on_ranks(&[2], |world| {
        let comm = world.duplicate();
        let start_stuck = || comm.immediate_all_reduce(&Sum(1)).unwrap();
        let stuck = (world.rank() == 0).then(start_stuck);
        let start = |number: i32| world.immediate_all_reduce(&Sum(number)).unwrap();
        let finished = Vec::from_iter((0..10_000).map(start));
        assert_eq!(stuck.unwrap_or_else(start_stuck).wait(), Ok(Sum(2)));
        for (number, pending) in (0..).zip(finished) {
            assert_eq!(pending.wait(), Ok(Sum(2 * number)));
        }
    });
}

#[test]
fn vecs_in_flight() {
    on_ranks(&[1, 2, 4], |world| {
        let (rank, size) = (world.rank(), world.size());
        for len in [0, 3, 31, 40_001] {
            let dots = world.immediate_all_reduce_vec(vec![Sum(0.5); len]).unwrap();
            let partial = world
                .immediate_all_reduce_vec(Partial::many(rank, len))
                .unwrap();
            drop(world.immediate_all_reduce_vec(vec![Sum(1.0_f32); len]));
            let ramp = |slope: i32| Vec::from_iter((0..len).map(|at| Max(slope * at as i32)));
            let highest = world.immediate_all_reduce_vec(ramp(rank)).unwrap();
            assert!(highest.wait().unwrap() == ramp(size - 1));
            let points = |slope| Vec::from_iter((0..len).map(|at| Sum([slope * at as f64; 3])));
            let centres = world.immediate_all_reduce_vec(points(1.0)).unwrap();
            assert!(centres.wait().unwrap() == points(f64::from(size)));
            assert!(partial.wait().unwrap() == Partial::folded(0..size, rank, len));
            assert!(dots.wait().unwrap() == vec![Sum(0.5 * f64::from(size)); len]);
        }
        if size > 1 {
            let uneven = world
                .immediate_all_reduce_vec(vec![Sum(1.0); rank as usize])
                .unwrap();
            same_error(world, uneven.wait(), LengthMismatch, &["the length"]);
        }
    });
}

#[test]
fn long_vecs_of_different_lengths_end_the_job() {
    fn ends<T: Reduce + Wire + Clone>(lens: [usize; 2], value: T) {
        let body = || {
            let universe = mpi::initialize().unwrap();
            let values = vec![value; lens[universe.world().rank() as usize]];
            _ = universe
                .world()
                .immediate_all_reduce_vec(values)
                .unwrap()
                .wait();
        };
        if let Some(stderr) = Job::new(2).fails(body) {
            assert!(
                !stderr.contains("errno") && !stderr.contains("Segmentation"),
                "{stderr}"
            );
            // MPI may notice first.
            assert!(
                stderr.contains("or the length") || stderr.to_lowercase().contains("truncate"),
                "{stderr}"
            );
        }
    }
    ends([3, 1000], Sum(1.0));
    ends([100_000, 200_000], Sum(1.0));
    ends([200_000, 1000], Or(true));
    // So far past the shorter rank's buffers that writing all of a message would crash it.
    ends([1000, 8_000_000], Sum(1.0));
    ends([3, 8_000_000], Sum(1.0));
    ends([30_000, 8_000_000], Sum(1.0));
}

#[test]
fn a_hundred_thousand_reductions_in_flight() {
    on_ranks(&[2], |world| {
        let start = |number: i32| world.immediate_all_reduce(&Sum(number)).unwrap();
        for (number, pending) in (0..).zip(Vec::from_iter((0..100_000).map(start))) {
            assert_eq!(pending.wait(), Ok(Sum(2 * number)));
        }
    });
}
