//! `run` and `all_ok`, and the mistakes that end the job with a message.

use crate::common::*;
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::topology::{InterCommunicator, SimpleCommunicator};
use mpi_derive_core::prelude::*;
use mpi_derive_core::{ErrorKind, run, run_with_threading};
use mpi_derive_tests::{Job, Library, on_ranks};
use std::error::Error;
use std::num::NonZero;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{fmt, io, mem, thread};

/// Runs a job under `run` that must fail, with each of `phrases` once in its standard error.
pub fn run_fails(on: Job, phrases: &[&str], job: impl FnOnce(&SimpleCommunicator) -> Outcome) {
    let exit = || {
        if run(job) != ExitCode::SUCCESS {
            std::process::exit(1);
        }
    };
    if let Some(stderr) = on.fails(exit) {
        for phrase in phrases {
            assert_eq!(
                stderr.matches(phrase).count(),
                1,
                "`{phrase}` in:\n{stderr}"
            );
        }
    }
}

#[derive(Debug)]
struct NoInput(io::Error);

impl fmt::Display for NoInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no input")
    }
}

impl Error for NoInput {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

#[test]
fn one_ranks_error_ends_the_job() {
    run_fails(
        Job::new(3),
        &["rank 1 failed: no input", "caused by: No such file"],
        |world| {
            if world.rank() == 1 {
                std::fs::read_to_string("missing").map_err(NoInput)?;
            }
            _ = world.all_reduce(&Sum(1))?;
            Ok(())
        },
    );
}

#[test]
fn an_error_gets_past_the_handles_that_are_live() {
    run_fails(Job::new(2), &["rank 1 failed: left early"], |world| {
        if world.rank() == 1 {
            let (first, long) = (world.process_at_rank(0), vec![0.1; 20_000]);
            let _sending = Vec::from_iter((0..100).map(|_| first.immediate_send_value(&long)));
            let _pending = world.immediate_all_reduce(&Sum(1))?;
            Err("left early")?;
        }
        _ = world.all_reduce(&Sum(1))?;
        Ok(())
    });
    // No rank is left to receive, so MPI can't be finalized.
    run_fails(Job::new(2), &["as did 1 more: left early"], |world| {
        let other = world.process_at_rank(1 - world.rank());
        let _sending = other.immediate_send_value(&vec![0.1; 20_000])?;
        Err("left early".into())
    });
}

#[test]
fn an_error_gets_past_a_communicator_with_a_reduction_under_way() {
    fn job(world: &SimpleCommunicator, elsewhere: fn(&SimpleCommunicator)) -> Outcome {
        let (_pending, comm);
        comm = world.duplicate();
        if world.rank() == 1 {
            _pending = comm.immediate_all_reduce(&Sum(1))?;
            Err("left early")?;
        }
        elsewhere(world);
        Ok(())
    }

    let (phrases, in_ours) = (
        ["rank 1 failed: left early"],
        |world: &SimpleCommunicator| _ = world.all_reduce(&Sum(1)),
    );
    run_fails(Job::new(2), &phrases, |world| job(world, in_ours));
    run_fails(Job::new(2), &phrases, |world| job(world, |it| it.barrier()));
    // Under UCX nothing keeps the communicator, so its destructor waits until the deadlock is proven.
    let stderr = Job::new(3).over_ucx().fails(|| {
        _ = mpi_derive_core::__private::run_test(|world| job(world, in_ours));
    });
    stderr.inspect(|stderr| assert!(stderr.contains(phrases[0]), "{stderr}"));
}

#[cfg(target_env = "gnu")]
#[test]
fn an_exit_from_the_job_is_a_failure() {
    run_fails(
        Job::new(2),
        &["rank 1 exits in the middle of `run`"],
        |world| {
            (world.rank() == 1).then(|| std::process::exit(0));
            _ = world.all_reduce(&Sum(1))?;
            Ok(())
        },
    );
}

#[test]
fn an_error_that_ranks_share_is_printed_once() {
    run_fails(
        Job::new(4),
        &[
            "rank 0 failed, as did 2 more",
            "out of range",
            "rank 3 failed: odd",
        ],
        |world| {
            let error = world.reduce_to(9, &Sum(1)).unwrap_err();
            Err(if world.rank() == 3 {
                "odd".into()
            } else {
                error.into()
            })
        },
    );
    run_fails(Job::new(1), &["rank 0 failed: alone"], |_| {
        Err("alone".into())
    });
}

#[test]
fn a_job_that_succeeds() {
    Job::new(2).succeeds(|| {
        let code = run_with_threading(Threading::Multiple, |world| {
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
            let on_thread = || SimpleCommunicator::world().all_reduce(&Sum(2));
            assert_eq!(thread::spawn(on_thread).join().unwrap()?, Sum(4));
            Ok(())
        });
        assert_eq!(code, ExitCode::SUCCESS);
    });
}

#[test]
fn a_second_run_panics() {
    let stderr = Job::new(1).fails(|| {
        assert_eq!(run(|_| Ok(())), ExitCode::SUCCESS);
        _ = run(|_| Ok(()));
    });
    stderr.inspect(|stderr| {
        let is_here = stderr.contains(&format!("panicked at {}", file!()));
        assert!(is_here && stderr.contains("call `run` once"), "{stderr}");
    });
}

#[test]
fn panics_that_the_universe_would_sit_on() {
    run_fails(
        Job::new(2),
        &["rank 1 panicked in the job: in a worker"],
        |world| {
            if world.rank() == 1 {
                let worker = thread::spawn(|| std::panic::resume_unwind(Box::new("in a worker")));
                std::panic::resume_unwind(worker.join().unwrap_err());
            }
            world.barrier();
            Ok(())
        },
    );
    run_fails(
        Job::new(2),
        &["rank 1 panicked in the job: buffered"],
        |world| {
            if world.rank() == 1 {
                let buffer = vec![0_u8; 2 << 20].leak();
                // SAFETY: the buffer is never freed.
                unsafe { mpi::ffi::MPI_Buffer_attach(buffer.as_mut_ptr().cast(), 2 << 20) };
                world.process_at_rank(0).buffered_send(&vec![0_u8; 1 << 20]);
                panic!("buffered");
            }
            world.barrier();
            Ok(())
        },
    );
}

#[test]
fn a_failure_in_a_spawned_job() {
    type Failure = fn(Option<InterCommunicator>) -> Outcome;
    let failures: [(&str, Failure); 2] = [
        ("panicked in the job: spawned", |parent| {
            mem::forget(parent);
            panic!("spawned")
        }),
        ("rank 0 failed: spawned", |parent| {
            mem::forget(parent);
            Err("spawned".into())
        }),
    ];
    for (phrase, fail) in failures {
        // Open MPI connects two jobs by TCP.
        run_fails(Job::new(1).over_tcp(), &[phrase], |world| {
            // Debian's MPICH can't spawn, and Open MPI 5 leaves the parent of a failed job
            // running. There the job fails without a parent.
            let parent = world.parent();
            if parent.is_some() || !mpi::environment::library_version()?.contains("Open MPI v4") {
                return fail(parent);
            }
            let mut again = Command::new(std::env::current_exe()?);
            again.args(std::env::args_os().skip(1));
            let child = world.process_at_rank(0).spawn(&again, 1)?;
            child.process_at_rank(0).receive::<u8>();
            Ok(())
        });
    }
}

#[test]
fn a_panic_that_is_caught_is_left_alone() {
    Job::new(2).succeeds(|| {
        let code = run(|world| {
            assert!(std::panic::catch_unwind(|| panic!("caught")).is_err());
            thread::sleep(Duration::from_secs(6));
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
            Ok(())
        });
        assert_eq!(code, ExitCode::SUCCESS);
    });
}

#[test]
fn a_caught_panic_may_unwind_slowly_and_interrupts_nothing() {
    struct Slow;

    impl Drop for Slow {
        fn drop(&mut self) {
            // SAFETY: there are no descriptors to read. A signal would make it return -1.
            assert_eq!(unsafe { libc::poll(std::ptr::null_mut(), 0, 7000) }, 0);
        }
    }

    Job::new(2).succeeds(|| {
        let code = run(|world| {
            let slowly = || {
                let _slow = Slow;
                panic!("caught")
            };
            assert!(std::panic::catch_unwind(slowly).is_err());
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
            Ok(())
        });
        assert_eq!(code, ExitCode::SUCCESS);
    });
}

#[test]
fn a_destructor_may_communicate_during_a_panic_that_is_caught() {
    struct Tidy<'a>(&'a SimpleCommunicator);

    impl Drop for Tidy<'_> {
        fn drop(&mut self) {
            let (world, rank) = (self.0, self.0.rank());
            let text = |rank: i32| rank.to_string().repeat(5_000_000);
            let mut items = Vec::from_iter((rank == 0).then(|| text(0)));
            world.migrate(&mut items, |_| 1).unwrap();
            assert!(items == Vec::from_iter((rank == 1).then(|| text(0))));
            assert!(world.broadcast_from(0, Some(text(rank))).unwrap() == text(0));
            assert!(world.all_merge(Concat(text(rank))).unwrap().0 == text(0) + &text(1));

            // Rank 0 drops a handle before rank 1 has joined.
            thread::sleep(Duration::from_millis(200 * rank as u64));
            drop(world.immediate_all_reduce(&Sum(1)).unwrap());
        }
    }

    stderr_of(Job::new(2).within(60), |world| {
        let tidily = || {
            let _tidy = Tidy(world);
            panic!("caught")
        };
        assert!(std::panic::catch_unwind(tidily).is_err());
        assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
        Ok(())
    });
}

#[test]
fn all_ok_gives_the_lowest_ranks_error() {
    on_ranks(&[1, 4], |world| {
        let (rank, first) = (world.rank(), world.size() / 2);
        assert_eq!(world.all_ok(Ok::<_, String>(rank)), Ok(rank));
        let own = if rank < first {
            Ok(())
        } else {
            Err(format!("no file {rank}"))
        };
        let phrase = format!("rank {first} failed: no file {first}");
        same_error(world, world.all_ok(own), ErrorKind::Failed, &[&phrase]);
    });
}

#[test]
fn a_call_that_overlaps_another() {
    let overlaps = ["rank 1 called `all_reduce`", "overlaps"];
    for job in [Job::new(2), Job::new(2).without_shared_memory()] {
        job.clone().aborts(&overlaps, |world| {
            _ = world.all_reduce_field(&mut [0; 1000], |value| {
                (world.rank() == 1).then(|| world.all_reduce(&Max(false)));
                Sum::from_mut(value)
            });
        });
        job.aborts(&["inside the reduction of `u8`"], |world| {
            _ = world.all_reduce_with(&0_u8, |_, _| {
                _ = SimpleCommunicator::world().all_reduce(&Sum(1))
            });
        });
    }

    // Rank 0 never joins, so rank 1's first thread is still in its call when the second comes.
    let two_threads = || {
        let (universe, _) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        if universe.world().rank() == 1 {
            let reduce = || SimpleCommunicator::world().all_reduce(&Sum(1));
            _ = (thread::spawn(reduce), reduce());
        }
        loop {
            thread::park();
        }
    };
    if let Some(stderr) = Job::new(2).fails(two_threads) {
        assert!(
            overlaps.iter().all(|phrase| stderr.contains(phrase)),
            "{stderr}"
        );
    }
}

#[test]
fn a_closure_before_the_check_may_communicate() {
    on_ranks(&[2], |world| {
        let last = |_: &i32| world.all_reduce(&Max(world.rank())).unwrap().0;
        let (own, all) = (vec![world.rank()], [vec![], vec![0, 1]]);
        assert_eq!(
            world.redistribute(&own, last).unwrap(),
            all[world.rank() as usize]
        );
        let mut moved = own;
        world.migrate(&mut moved, last).unwrap();
        assert_eq!(moved.len(), all[world.rank() as usize].len());
    });
}

#[test]
fn a_built_in_operation_makes_no_invalid_value() {
    fn refuses<T: Wire + Copy>(value: T) {
        let refusal = if Library::linked() == Library::OpenMpi {
            "MPI_ERR_OP"
        } else {
            "MPI_Op"
        };
        Job::new(2).aborts(&[refusal], |world| {
            // SAFETY: a valid handler. A fatal error's own message can be lost with the job.
            unsafe {
                mpi::ffi::MPI_Comm_set_errhandler(world.as_raw(), mpi::ffi::RSMPI_ERRORS_RETURN)
            };
            let (sent, mut sum) = ([value], [value]);
            let (send, mut receive) = (view(&sent), view_mut(&mut sum));
            let (datatype, op) = (send.as_datatype().as_raw(), SystemOperation::sum().as_raw());
            let (mut text, mut len) = (vec![0_u8; 4096], 0);
            // SAFETY: this is the call that rsmpi makes.
            let code = unsafe {
                mpi::ffi::MPI_Allreduce(
                    send.pointer(),
                    receive.pointer_mut(),
                    1,
                    datatype,
                    op,
                    world.as_raw(),
                )
            };
            // SAFETY: there is room for any error's text.
            unsafe { mpi::ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
            panic!("{}", String::from_utf8_lossy(&text[..len as usize]));
        });
    }
    refuses(NonZero::new(128_u8).unwrap());
    refuses('\u{10ffff}');
}

#[test]
fn an_error_of_mpis_has_its_text() {
    Job::new(1).aborts(&["got an error from MPI_Isend", "nvalid tag"], |world| {
        // SAFETY: a valid handler, which is mpi4py's choice.
        unsafe { mpi::ffi::MPI_Comm_set_errhandler(world.as_raw(), mpi::ffi::RSMPI_ERRORS_RETURN) };
        _ = world.this_process().send_value_with_tag(&1, -5);
    });
}
