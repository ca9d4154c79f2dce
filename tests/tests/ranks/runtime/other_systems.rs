//! What must also hold under other launchers, C libraries and settings of MPI's.

use crate::common::*;
use crate::reductions::shared_memory::in_order_with_equal_bits;
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes};
use std::ffi::c_int;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

#[test]
fn a_pending_message_does_not_stop_progress() {
    // Over TCP a long message only moves while its sender is inside MPI.
    let job = Job::new(2)
        .over_tcp()
        .env("MPI_DERIVE_SHARED_MEMORY", "1")
        .env("MPIR_CVAR_NOLOCAL", "0");
    job.on_world(|world| {
        let (long, alone) = (vec![7_u8; 32 << 20], SimpleCommunicator::self_comm());
        _ = world.all_reduce(&Sum(1)).unwrap();
        let tags = || {
            (0..8)
                .chain(32_760..=32_767)
                .flat_map(|tag| [(world, tag), (&alone, tag)])
        };
        let pending = Vec::from_iter(
            tags().map(|(comm, tag)| comm.this_process().immediate_send_value_with_tag(&tag, tag)),
        );
        mpi::request::scope(|scope| {
            let sending =
                (world.rank() == 0).then(|| world.process_at_rank(1).immediate_send(scope, &long));
            if world.rank() == 1 {
                assert!(world.process_at_rank(0).receive_vec::<u8>().0 == long);
            }
            assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(2)));
            sending.map(|sending| sending.wait());
        });
        for (comm, tag) in tags() {
            assert_eq!(
                comm.this_process()
                    .receive_value_with_tag::<i32>(tag)
                    .unwrap()
                    .0,
                tag
            );
        }
        drop(pending);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn it_needs_no_symbol_that_old_glibc_lacks() {
    let symbols = Command::new("nm")
        .arg("--undefined-only")
        .arg(std::env::current_exe().unwrap())
        .output()
        .unwrap();
    let symbols = String::from_utf8(symbols.stdout).unwrap();
    assert!(symbols.contains("MPI_Isend") && !symbols.contains("memfd_create"));
}

#[test]
fn the_same_bits_whatever_algorithm_is_forced() {
    let forced = |job: Job| {
        job.env("MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM", "nb")
            .env(
                "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM",
                "tsp_recexch_single_buffer",
            )
            .env("MPIR_CVAR_IALLREDUCE_RECEXCH_KVAL", "4")
            .env("MPIR_CVAR_DEVICE_COLLECTIVES", "none")
            .env("OMPI_MCA_coll_tuned_use_dynamic_rules", "1")
            .env("OMPI_MCA_coll_tuned_allreduce_algorithm", "4")
    };
    for job in [
        Job::new(4).without_shared_memory(),
        Job::new(8).on_nodes(4, true),
    ] {
        forced(job).on_world(|world| {
            for len in [1, 500, 30_011] {
                in_order_with_equal_bits(world, len);
                let term = [1e16, 1.0, -1e16, 1.0][world.rank() as usize % 4]
                    * f64::from(1 + world.rank() / 4);
                let mut sums = vec![Sum(term); len];
                world.all_reduce_in_place(&mut sums).unwrap();
                let bits = Vec::from_iter(sums.iter().map(|sum| sum.0.to_bits()));
                assert!(world.all_gather(&bits).unwrap().0 == bits.repeat(world.size() as usize));
            }
        });
    }
}

#[test]
fn reduce_scatter_only_combines_neighbouring_runs() {
    for ranks in [4, 7, 8] {
        on_any_nodes(ranks, |world| {
            let (rank, size) = (world.rank(), world.size());
            for count in [1, 3000] {
                let runs = crate::reductions::shared_memory::Run::many(rank, count * size as usize);
                let share = world
                    .reduce_scatter(&runs, &vec![count; size as usize])
                    .unwrap();
                let serial =
                    crate::reductions::shared_memory::Run::folded(0..size, rank, runs.len());
                assert!(share == serial[rank as usize * count..][..count]);
            }
        });
    }
}

/// Makes `MPI_Abort` return, as that of MPICH 5 does.
pub static ABORT_RETURNS: AtomicBool = AtomicBool::new(false);

/// Reports the call, through MPI's profiling interface.
#[unsafe(no_mangle)]
extern "C" fn MPI_Abort(comm: ffi::MPI_Comm, code: c_int) -> c_int {
    unsafe extern "C" {
        fn PMPI_Abort(comm: ffi::MPI_Comm, code: c_int) -> c_int;
    }

    let line = format!("[MPI_Abort with {code}]\n");
    // SAFETY: the line has that many bytes. `eprintln!` would need a lock that a test may hold.
    unsafe { libc::write(2, line.as_ptr().cast(), line.len()) };
    thread::sleep(std::time::Duration::from_millis(100));
    if ABORT_RETURNS.load(Relaxed) {
        return 0;
    }
    // SAFETY: the arguments are the caller's.
    unsafe { PMPI_Abort(comm, code) }
}

#[test]
fn a_failure_reaches_mpi_abort() {
    // Under Slurm, nothing else ends the other ranks.
    let failures: [fn(&SimpleCommunicator); 2] = [
        |_| panic!("outside a call"),
        |world| drop(world.all_to_all_by(&[0], |_| panic!("in a closure"))),
    ];
    for fail in failures {
        let stderr = Job::new(2).fails(|| {
            let universe = mpi::initialize().unwrap();
            _ = universe.world().all_reduce(&Sum(1)).unwrap();
            (universe.world().rank() == 1).then(|| fail(&universe.world()));
            universe.world().barrier();
        });
        stderr.inspect(|stderr| assert!(stderr.contains("[MPI_Abort with 101]"), "{stderr}"));
    }
}

#[test]
fn no_other_thread_sees_another_error_handler() {
    Job::new(2).succeeds(|| {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
        for _ in 0..30 {
            let (comm, is_done) = (universe.world().duplicate(), AtomicBool::new(false));
            let handle = std::sync::atomic::AtomicPtr::new(std::ptr::from_ref(&comm).cast_mut());
            thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(Relaxed) {
                        // SAFETY: a handle may be zero.
                        let mut handler = unsafe { std::mem::zeroed() };
                        // SAFETY: the communicator outlives this thread.
                        let comm = unsafe { &*handle.load(Relaxed) };
                        // SAFETY: any thread may call MPI.
                        unsafe { ffi::MPI_Comm_get_errhandler(comm.as_raw(), &mut handler) };
                        // SAFETY: a constant of the library.
                        assert!(handler == unsafe { ffi::RSMPI_ERRORS_ARE_FATAL });
                        // SAFETY: the handle is ours.
                        unsafe { ffi::MPI_Errhandler_free(&mut handler) };
                        thread::yield_now();
                    }
                });
                assert_eq!(comm.all_merge(Sum(1)), Ok(Sum(2)));
                is_done.store(true, Relaxed);
            });
        }
    });
}
