//! Threads, and who starts and ends MPI when.

use crate::common::*;
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::Job;
use std::panic::{UnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::thread;

#[track_caller]
fn panics_with<R>(phrase: &str, work: impl FnOnce() -> R + UnwindSafe) {
    let message = catch_unwind(work)
        .map(drop)
        .unwrap_err()
        .downcast::<String>()
        .unwrap();
    assert!(message.contains(phrase), "{message}");
}

#[test]
fn before_initialization_and_after_finalization() {
    let all_refuse = |phrase| {
        panics_with(phrase, Padded::equivalent_datatype);
        panics_with(phrase, Affine::equivalent_datatype);
        panics_with(phrase, operation::<Padded>);
        panics_with(phrase, || SimpleCommunicator::world().all_reduce(&Sum(1)));
    };
    for used_in_between in [false, true] {
        Job::new(1).succeeds(|| {
            all_refuse("before MPI was initialized");
            let universe = mpi::initialize().unwrap();
            if used_in_between {
                assert!(operation::<Padded>().is_commutative());
            }
            drop(universe);
            all_refuse("after MPI was finalized");
        });
    }
}

#[test]
fn a_thread_that_may_not_call_mpi() {
    for level in [
        Threading::Single,
        Threading::Funneled,
        Threading::Serialized,
    ] {
        Job::new(1).succeeds(|| {
            let (_universe, provided) = mpi::initialize_with_threading(level).unwrap();
            assert_eq!(provided, level);
            Padded::equivalent_datatype();
            let on_thread = move || {
                Padded::equivalent_datatype();
                panics_with(
                    "a thread that may not call MPI",
                    Affine::equivalent_datatype,
                );
                let reduce = || SimpleCommunicator::world().all_reduce(&Affine::of(0, 0));
                if level == Threading::Serialized {
                    assert_eq!(reduce(), Ok(Affine::of(0, 0)));
                } else {
                    panics_with(
                        "`all_reduce` was used on a thread that may not call MPI",
                        reduce,
                    );
                }
            };
            thread::spawn(on_thread).join().unwrap();
            assert_eq!(measure(Affine::equivalent_datatype()).2, 9);
        });
    }
}

#[test]
fn sixteen_threads_at_once() {
    fn work(Lent(comm): Lent, number: i32, start: &std::sync::Barrier) {
        start.wait();
        crate::interop::operation::through_rsmpi::<FirstSkipped>(&comm, 10);
        let mut values = Partial::many(comm.rank(), 100);
        comm.all_reduce_in_place(&mut values).unwrap();
        assert!(values == Partial::folded(0..2, comm.rank(), 100));
        assert_eq!(
            comm.immediate_all_reduce(&Sum(number)).unwrap().wait(),
            Ok(Sum(2 * number))
        );
        // Enough calls that the communicator gets shared memory on the way.
        (0..35).for_each(|step| {
            crate::reductions::closures::sums_modulo(&comm, 2 + number as u64 + step % 2)
        });
        assert_eq!(comm.all_merge(Sum(vec![number])).unwrap().0, [2 * number]);
    }

    Job::new(2).succeeds(|| {
        let (universe, provided) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        assert_eq!(provided, Threading::Multiple);
        let start = &std::sync::Barrier::new(16);
        thread::scope(|scope| {
            for number in 0..16 {
                let comm = Lent(universe.world().duplicate());
                scope.spawn(move || work(comm, number, start));
            }
        });
    });
}

#[test]
fn started_by_a_host_program() {
    Job::new(3).succeeds(|| {
        // SAFETY: the call that a C program makes.
        unsafe { mpi::ffi::MPI_Init(null_mut(), null_mut()) };
        // SAFETY: MPI is running. This is mpi4py's choice of error handler.
        unsafe {
            mpi::ffi::MPI_Comm_set_errhandler(
                mpi::ffi::RSMPI_COMM_WORLD,
                mpi::ffi::RSMPI_ERRORS_RETURN,
            )
        };
        let world = SimpleCommunicator::world();
        crate::interop::operation::through_rsmpi::<Padded>(&world, 10);
        assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(3)));
        assert_eq!(world.all_merge(Sum(vec![1])).unwrap().0, [3]);
        // SAFETY: no call is under way.
        unsafe { mpi::ffi::MPI_Finalize() };
        panics_with("after MPI was finalized", Padded::equivalent_datatype);
    });
}

#[test]
fn two_threads_in_a_send_under_serialized() {
    // Rank 0 never receives, so the first thread is still in its call when the second comes.
    let stderr = Job::new(2).fails(|| {
        let (universe, _) = mpi::initialize_with_threading(Threading::Serialized).unwrap();
        if universe.world().rank() == 1 {
            let (world, long) = (SimpleCommunicator::world, || vec![0.1; 200_000]);
            let send = move || world().process_at_rank(0).send_value(&long());
            _ = (thread::spawn(send), send());
        }
        loop {
            thread::park();
        }
    });
    let phrase = "while another thread was in a call";
    stderr.inspect(|stderr| assert!(stderr.contains(phrase), "{stderr}"));
}

#[test]
fn a_closure_that_drops_the_universe() {
    let stderr = Job::new(2).fails(|| {
        let mut universe = mpi::initialize();
        _ = SimpleCommunicator::world().all_to_all_by(&[0], |rank| {
            universe.take();
            *rank
        });
    });
    let phrase = "finalized MPI in the middle of a call";
    stderr.inspect(|stderr| assert!(stderr.contains(phrase), "{stderr}"));
}
