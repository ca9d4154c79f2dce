//! Requests, communicators and libraries that outlive each other, or run out.

use crate::common::*;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, Library};

#[test]
fn requests_are_completed_at_finalization() {
    Job::new(3).succeeds(|| {
        let universe = mpi::initialize().unwrap();
        let (world, long) = (universe.world(), || vec![Sum(1_u64); 20_000]);
        let [forgotten, outliving] =
            [0, 1].map(|_| world.immediate_all_reduce_vec(long()).unwrap());
        let mut halo = Halo::wanting(&world, 1, vec![((world.rank() + 1) % 3, 0); 20_000]).unwrap();
        let exchange = halo.forward(&[7_u64], |item| *item).unwrap();
        if world.rank() == 0 {
            std::mem::forget((forgotten, exchange));
            std::mem::forget(halo);
        } else {
            assert!(forgotten.wait().unwrap() == vec![Sum(3); 20_000]);
            exchange
                .wait(&mut [(); 20_000], |(), part| assert_eq!(part, 7))
                .unwrap();
        }
        drop(universe);
        assert!(outliving.wait().unwrap() == vec![Sum(3); 20_000]);
    });
}

#[test]
fn a_handle_outlives_its_communicator_under_ucx() {
    Job::new(2).over_ucx().on_world(|world| {
        for len in [1, 1000, 50_000] {
            let pending = world
                .duplicate()
                .immediate_all_reduce_vec(Affine::many(world.rank(), len));
            let _reuses_the_memory = world.duplicate();
            assert!(pending.unwrap().wait().unwrap() == Affine::folded(0..2, 0, len));
        }
        let mut halo = Halo::wanting(&world.duplicate(), 1, [(1 - world.rank(), 0)]).unwrap();
        let mut ghost = [-1];
        halo.update(&[world.rank()], &mut ghost).unwrap();
        assert_eq!(ghost, [1 - world.rank()]);
    });
}

#[test]
fn a_communicator_goes_before_the_other_rank_has_started_its_reduction() {
    for job in [Job::new(2), Job::new(2).over_ucx()] {
        job.on_world(|world| {
            for len in [1, 1000, 50_000] {
                let comm = world.duplicate();
                std::thread::sleep(std::time::Duration::from_millis(100 * world.rank() as u64));
                let start = |_| comm.immediate_all_reduce_vec(Affine::many(world.rank(), len));
                let all = [0; 2].map(start);
                drop(comm);
                let _reuses_the_memory = vec![0xff_u8; 1 << 10];
                for pending in all {
                    assert!(pending.unwrap().wait().unwrap() == Affine::folded(0..2, 0, len));
                }
            }
        });
    }
}

/// MPICH 4.3 runs the communicator's callbacks from within the last request, under a lock.
#[test]
fn a_communicator_with_shared_memory_goes_while_a_request_is_open() {
    Job::new(2).succeeds(|| {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
        for _ in 0..100 {
            let comm = universe.world().duplicate();
            (0..70).for_each(|_| _ = comm.all_reduce(&Sum(1)).unwrap());
            let pending = comm.immediate_all_reduce(&Sum(1)).unwrap();
            let other = comm.process_at_rank(1 - comm.rank());
            let sending = other.immediate_send_value(&vec![1_u8; 50_000]).unwrap();
            other.receive_value::<Vec<u8>>().unwrap();
            drop(comm);
            assert_eq!(pending.wait(), Ok(Sum(2)));
            sending.wait();
        }
    });
}

#[test]
fn a_library_that_is_unloaded_before_finalization() {
    Job::new(2).on_world(|_| {
        let beside = std::env::current_exe()
            .unwrap()
            .with_file_name(libloading::library_filename("mpi_derive_plugin"));
        // SAFETY: the library is our own.
        let plugin = unsafe { libloading::Library::new(beside) }.unwrap();
        // SAFETY: this is its function's type.
        let count_ranks = unsafe { plugin.get::<extern "C" fn() -> i32>(b"count_ranks") };
        assert_eq!(count_ranks.unwrap()(), 2);
        plugin.close().unwrap();
    });
}

#[test]
fn more_communicators_than_mpich_could_duplicate() {
    Job::new(2).on_world(|world| {
        let mut all = Vec::from_iter((0..1500).map(|_| world.duplicate()));
        for (number, comm) in all.iter().enumerate() {
            assert_eq!(comm.all_merge(Sum(number)), Ok(Sum(2 * number)));
            // Enough for shared memory, which only some of them get.
            comm.all_reduce_in_place(&mut vec![Sum(0.0); 40_000 * usize::from(number % 10 == 0)])
                .unwrap();
            assert_eq!(comm.all_reduce(&Sum(1)), Ok(Sum(2)));
        }
        let halos: Vec<_> = all
            .iter()
            .map_while(|comm| Halo::wanting(comm, 0, []).ok())
            .collect();
        if Library::linked() == Library::Mpich {
            let refused = Halo::wanting(&all[1499], 0, []);
            drop(halos);
            same_error(
                world,
                refused,
                ErrorKind::TooManyCommunicators,
                &["none left"],
            );
        } else {
            assert_eq!(halos.len(), 1500);
        }
        if world.rank() == 1 {
            all.reverse();
        }
    });
}
