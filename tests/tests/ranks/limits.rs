//! Valid programs at the edges of what MPI and the stack allow.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, Library, on_ranks};
use std::hint::black_box;

#[test]
fn one_rank_with_a_receive_from_any_source() {
    on_ranks(&[1], |world| {
        let mut received = 0;
        mpi::request::scope(|scope| {
            let any = world
                .any_process()
                .immediate_receive_into(scope, &mut received);
            assert_eq!(world.redistribute(&[5, 6], |_| 0).unwrap(), [5, 6]);
            assert_eq!(world.all_to_all(&[7], &[1]).unwrap().0, [7]);
            assert_eq!(world.all_gather(&[8]).unwrap().0, [8]);
            assert_eq!(world.scatter_from(0, &[9], &[1]).unwrap(), [9]);
            assert_eq!(Halo::wanting(world, 1, [(0, 0)]).unwrap().ghost_count(), 1);
            world.this_process().send(&42);
            any.wait();
        });
        assert_eq!(received, 42);
    });
}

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
fn a_large_value_takes_the_stack_of_a_clone() {
    const LEN: usize = 1 << 17;

    #[derive(Clone, Equivalence, Reduce)]
    struct Mebibyte(#[reduce(sum)] [u64; LEN]);

    static ONES: Mebibyte = Mebibyte([1; LEN]);

    /// Runs `make` with room for its result, and for what cloning needs: `copies` in all.
    fn within<R>(copies: usize, make: impl Fn() -> R + Send, check: fn(&R) -> bool) {
        let thread = std::thread::Builder::new().stack_size((copies << 20) + (1 << 19));
        std::thread::scope(|scope| {
            _ = thread.spawn_scoped(scope, move || assert!(check(black_box(&make()))))
        });
    }

    Job::new(2).succeeds(|| {
        let _universe = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
        type Made<T> = Result<T, mpi_derive_core::Error>;
        let world = SimpleCommunicator::world;
        let is_two = |result: &Made<Mebibyte>| result.as_ref().is_ok_and(|sum| sum.0[LEN - 1] == 2);
        within(4, || Made::Ok(ONES.clone()), Result::is_ok);
        within(4, || world().all_reduce(&ONES), is_two);
        within(4, || world().immediate_all_reduce(&ONES)?.wait(), is_two);
        within(
            4,
            || world().all_reduce_with(&ONES, Reduce::combine),
            is_two,
        );
        within(4, || world().reduce_to(1, &ONES), Result::is_ok);
        within(4, || world().exclusive_scan(&ONES), Result::is_ok);
    });
}

#[test]
fn large_items_are_sorted_and_moved_on_a_small_stack() {
    const LEN: usize = 1 << 17;
    type Item = [u64; LEN];

    fn work() {
        let world = SimpleCommunicator::world();
        let rank = world.rank() as u64;
        let mut flat =
            Vec::from_iter((0..30).flat_map(|index| vec![2 * (index * 7 % 30) + rank; LEN]));
        let mut items: Vec<Item> = flat.as_chunks_mut().0.to_vec();
        world.sort_by_key(&mut items, |item| item[0]).unwrap();
        assert!(
            items
                .iter()
                .map(|item| item[LEN - 1])
                .eq(30 * rank..30 * (rank + 1))
        );

        let (moved, _) = world
            .all_to_all_by(&items[..2], |item| item[0] as i32 % 2)
            .unwrap();
        assert!(moved.iter().map(|item| item[LEN - 1]).eq([rank, 30 + rank]));
        let links = [0, 1].map(|holder| Some((holder, rank as usize)));
        assert_eq!(world.locate(&items[..2], &moved).unwrap(), links);
        let ranges = world
            .balance_by_key(&items[..2], |item| *item, |_| 1)
            .unwrap();
        assert_eq!(ranges.owner(&items[0]), world.rank());
    }

    Job::new(2).succeeds(|| {
        let _universe = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
        let thread = std::thread::Builder::new().stack_size(1 << 19);
        thread.spawn(work).unwrap().join().unwrap();
    });
}

#[test]
fn a_datatype_past_the_largest_count() {
    #[derive(Equivalence)]
    struct Quarters([u8; 1 << 30], [u8; 1 << 30], [u8; 1 << 30], [u8; 1 << 30]);

    #[derive(Equivalence)]
    struct Long([(u8, u16); 3 << 30]);

    fn size<T: Equivalence>() -> i64 {
        let (datatype, mut size) = (T::equivalent_datatype(), 0);
        // SAFETY: the datatype is live.
        unsafe { mpi::ffi::MPI_Type_size_x(datatype.as_raw(), &mut size) };
        size as _
    }

    on_ranks(&[1], |_| {
        assert_eq!([size::<Quarters>(), size::<Long>()], [4 << 30, 9 << 30])
    });
}

#[test]
fn a_library_that_is_unloaded_before_finalization() {
    Job::new(2).on_world(|_| {
        let beside = std::env::current_exe()
            .unwrap()
            .with_file_name(libloading::library_filename("mpi_derive_plugin"));
        // SAFETY: the library is our own, and this is its function's type.
        unsafe {
            let plugin = libloading::Library::new(beside).unwrap();
            assert_eq!(
                plugin
                    .get::<extern "C" fn() -> i32>(b"count_ranks")
                    .unwrap()(),
                2
            );
            plugin.close().unwrap();
        }
    });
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
