//! Memory and handles. Every job of every test also fails on MPICH's report of leaked handles.
#![cfg(target_os = "linux")]

use crate::common::*;
use crate::halo::routes::{PATTERNS, routes};
use crate::ids::halo::mirrors;
use crate::interop::operation::{Aligned, through_rsmpi};
use crate::items::broadcast::{broadcasts, own_of_partial};
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, folder, on_ranks};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashMap;

struct Counting;

// These are per thread, which leaves out the test harness.
thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// It starts high, as a thread may free what another has allocated.
    static IN_USE: Cell<usize> = const { Cell::new(usize::MAX / 2) };
    static PEAK: Cell<usize> = const { Cell::new(0) };
}

fn grow(bytes: usize) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    IN_USE.set(IN_USE.get() + bytes);
    PEAK.set(PEAK.get().max(IN_USE.get()));
}

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grow(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        IN_USE.set(IN_USE.get() - layout.size());
        grow(size);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.set(IN_USE.get() - layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Ten collectives.
fn one_of_each(comm: &SimpleCommunicator) {
    let mut values = Partial::many(comm.rank(), 8);
    comm.all_reduce(&values[0]).unwrap();
    comm.exclusive_scan(&values[0]).unwrap();
    _ = comm
        .immediate_all_reduce(&ExactSum::default())
        .unwrap()
        .wait()
        .unwrap();
    comm.all_reduce_in_place(&mut values).unwrap();
    comm.reduce_in_place_to(1, &mut values).unwrap();
    comm.reduce_scatter(&values, &[3, 5]).unwrap();
    comm.all_concat(&[Hand::default()]).unwrap();
    comm.redistribute(&[0, 1], |rank| *rank).unwrap();
    _ = comm.all_merge(Sum(vec![1])).unwrap();
    comm.scan_in_place(&mut values[comm.rank() as usize..])
        .unwrap_err();
}

/// Runs `work` `times` times, after some to warm up.
#[track_caller]
fn stays_level(times: usize, work: impl Fn()) {
    (0..times / 10).for_each(|_| work());
    let (resident, ours) = (memory("VmRSS"), IN_USE.get());
    (0..times).for_each(|_| work());
    assert_eq!(IN_USE.get(), ours);
    assert!(
        memory("VmRSS") < resident + (1 << 20),
        "grew from {resident} to {}",
        memory("VmRSS")
    );
}

#[test]
fn a_hundred_thousand_collectives() {
    on_ranks(&[2], |world| stays_level(10_000, || one_of_each(world)));
}

#[test]
fn ten_thousand_communicators() {
    on_ranks(&[2], |world| {
        stays_level(10_000, || {
            assert_eq!(world.duplicate().all_merge(Sum(1)), Ok(Sum(2)))
        });
    });
}

#[test]
fn one_value_allocates_nothing() {
    on_ranks(&[2], |world| {
        let own = (
            Padded::of(1, 1),
            ExactSum::default(),
            FirstSkipped::of(1, 1),
        );
        let reduce = || {
            (
                world.all_reduce(&own),
                world.reduce_to(1, &own),
                world.exclusive_scan(&own),
            )
                .0
                .unwrap()
        };
        _ = reduce();
        let before = ALLOCATIONS.get();
        assert_eq!(reduce().0.n, 0);
        assert_eq!(ALLOCATIONS.get(), before);
    });
}

#[test]
fn extra_memory_is_bounded() {
    fn check<T: Sample>(world: &SimpleCommunicator, values: &mut [T]) {
        let before = memory("VmHWM");
        world.all_reduce_in_place(values).unwrap();
        world.scan_in_place(values).unwrap();
        world.reduce_in_place_to(1, values).unwrap();
        assert!(
            memory("VmHWM") - before < 16 << 20,
            "{} more bytes",
            memory("VmHWM") - before
        );
    }

    // The peak is that of the process, so these can't share one.
    for job in [Job::new(2), Job::new(3).without_shared_memory()] {
        job.on_world(|world| {
            // Even the shorter slices are more than the bound.
            let len = if cfg!(debug_assertions) {
                1_100_000
            } else {
                4_000_000
            };
            let mut whole = vec![Padded::of(1, 1); len];
            check(world, &mut whole);
            check(world, &mut vec![FirstSkipped::of(1, 1); len]);
        });
    }
}

#[test]
fn a_merge_peaks_below_three_results() {
    fn check<T: Reduce + serde::Serialize + serde::de::DeserializeOwned>(
        world: &SimpleCommunicator,
        make: impl FnOnce() -> T,
    ) {
        let before = IN_USE.get();
        let own = make();
        PEAK.set(0);
        let _result = world.all_merge(own).unwrap();
        let (peak, result) = (PEAK.get() - before, IN_USE.get() - before);
        assert!(peak <= 3 * result, "{peak} for a result of {result}");
    }

    on_ranks(&[3], |world| {
        for shift in [0, 50_000, 100_000] {
            let first = shift * world.rank() as u64;
            check(world, || {
                Sum((first..first + 100_000)
                    .map(|key| (key, 1_u64))
                    .collect::<HashMap<_, _>>())
            });
        }
        check(world, || Sum(vec![0.5; 300_000]));
    });
}

#[test]
fn a_merge_by_key_peaks_below_three_maps() {
    on_ranks(&[2, 3, 16], |world| {
        let (rank, size) = (world.rank() as u64, world.size() as u64);
        // A full table and a half-empty one; keys apart and shared; spread out, and all to one rank.
        for len in [57_000, 29_000] {
            for (shift, owners) in [(len, size), (0, size), (0, 1), (len / 8, 1)] {
                let before = IN_USE.get();
                let key = |index: u64| (index + rank * shift).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let mut map: HashMap<_, _> = (0..len).map(|index| (key(index), Sum(0.5))).collect();
                let input = IN_USE.get() - before;
                PEAK.set(0);
                world
                    .merge_by_key(&mut map, |key| ((key >> 20) % owners) as i32)
                    .unwrap();
                let (peak, output) = (PEAK.get() - before, IN_USE.get() - before);
                assert!(
                    peak <= 3 * input.max(output),
                    "{peak} for {input} and {output}"
                );
            }
        }
    });
}

/// The most bytes in use during `work`, above those in use before it.
fn peak_of(work: impl FnOnce()) -> usize {
    let before = IN_USE.get();
    PEAK.set(before);
    work();
    PEAK.get() - before
}

#[test]
fn a_file_peaks_below_one_more_block_and_three_tiles() {
    const TILES: usize = (6 << 20) + (100 << 10);
    folder("peaks");
    on_ranks(&[4], |world| {
        let path = folder("peaks").join("a.npy");
        // The second grid has one row, so a rank's share of the rows would be all or nothing.
        for cells in [[2000, 2000], [1, 4_000_000]] {
            let grid = Grid::builder(cells, [0, 0])
                .ranks([1, 4])
                .build(world)
                .unwrap();
            let mut field = vec![(1_u64, 2_u32); grid.field_len()];
            let peak = peak_of(|| grid.write_npy(world, &path, &field).unwrap());
            assert!(peak <= TILES, "{peak}");
            let peak = peak_of(|| grid.read_npy(world, &path, &mut field).unwrap());
            assert!(peak <= size_of_val(&*field) + TILES, "{peak}");
        }
        let items = vec![(1_u64, 2_u32); 1_000_000];
        assert!(peak_of(|| world.write_npy(&path, &items).unwrap()) <= TILES);
        let peak = peak_of(|| drop(world.read_npy::<(u64, u32)>(&path).unwrap()));
        assert!(peak <= size_of_val(&*items) + TILES, "{peak}");
        crate::npy::samples::on_first_rank(world, || std::fs::remove_file(&path).unwrap());
    });
}

#[test]
fn a_sort_peaks_below_three_vectors() {
    on_ranks(&[2, 4], |world| {
        let (rank, size) = (world.rank() as u64, world.size() as u64);
        world.sort_by(&mut vec![0], Ord::cmp).unwrap();
        // Spread out, reversed, nearly in place, and all on one rank.
        for (len, factor) in [
            (200_000, 0x9e37_79b9_7f4a_7c15),
            (200_000, u64::MAX),
            (200_000, 1),
            (200_000 * size * u64::from(rank == 0), 77 << 50),
        ] {
            let key = |index: u64| (rank * len + index + index % 9 / 8 * 50).wrapping_mul(factor);
            let mut items = Vec::from_iter((0..len).map(key));
            let input = size_of_val(&*items);
            let peak = input + peak_of(|| world.sort_by(&mut items, Ord::cmp).unwrap());
            assert!(
                peak <= 3 * input.max(size_of_val(&*items)),
                "{peak} for {input}"
            );
        }
    });
}

#[test]
fn a_directory_is_spread_and_a_plan_follows_its_runs() {
    on_ranks(&[4], |world| {
        let (rank, size) = (world.rank() as u64, world.size() as u64);
        let ids = Vec::from_iter((0..50_000).map(|index| (rank * 50_000 + index) * size));
        let peak = peak_of(|| drop(world.locate(&ids, &ids)));
        let (Min(least), Max(most)) = world.all_reduce(&(Min(peak), Max(peak))).unwrap();
        assert!(most < least * 3 / 2, "{least} to {most}");

        let mut halo = Halo::wanting(world, 10, [(0, 3), (1, 7)]).unwrap();
        assert!(peak_of(|| drop(halo.expand([1 << 30; 10]))) < 100_000);
    });
}

#[test]
fn routes_and_ids_take_memory_in_step_with_a_ranks_items() {
    on_ranks(&[2, 5], |world| {
        for len in [20_000, 200_000] {
            let first = world.offsets(len).unwrap().range(world.rank()).start;
            let ids = Vec::from_iter(first..first + len);
            let bytes = size_of_val(&*ids);
            let mut route = None;
            let to = ids.iter().map(|id| *id as i32 % world.size());
            assert!(peak_of(|| route = Route::new(world, to).ok()) <= 3 * bytes);
            let mut route = route.unwrap();
            assert!(peak_of(|| drop(route.send(&ids).unwrap())) <= 3 * bytes);

            let needed = Vec::from_iter(ids.iter().map(|id| (id + len / 2) % (2 * len)));
            let peak = peak_of(|| drop(Halo::from_ids(world, &ids, &needed).unwrap()));
            assert!(peak <= 20 * bytes, "{peak} for {bytes}");

            let mut values = FirstSkipped::many(0, len);
            assert!(peak_of(|| world.broadcast_in_place(0, &mut values).unwrap()) < 1 << 19);
        }
    });
}

#[test]
fn a_grids_plan_does_not_grow_and_its_copies_hold_less_than_two_blocks() {
    on_ranks(&[2, 5], |world| {
        // The first check with counts makes the communicator's buffers.
        Halo::offering(world, 1, [(0, 0)]).unwrap();
        let mut plans = Vec::new();
        // The second grid has ten times the cells of the first, and the third has rows of two.
        for cells in [[40, 30, 50], [100, 60, 100], [50_000, 2, 2]] {
            let build = |ranks| {
                Grid::builder(cells, [1; 3])
                    .ranks(ranks)
                    .build(world)
                    .unwrap()
            };
            let (grid, other) = (build([0, 1, 1]), build([1, 1, 0]));
            plans.push(peak_of(|| drop(grid.halo(world).unwrap())));

            let block = 8 * cells.iter().product::<usize>() / world.size() as usize;
            let most = (2 * block).min(1 << 20) + 4096;
            let (mut field, mut turned) =
                (vec![1.0; grid.field_len()], vec![0.0; other.field_len()]);
            assert!(peak_of(|| grid.copy_to(world, &field, &other, &mut turned).unwrap()) < most);
            let mut whole = Vec::new();
            let peak = peak_of(|| {
                whole = grid
                    .gather_to(world, 1, &field)
                    .unwrap()
                    .unwrap_or_default()
            });
            assert!(peak < size_of_val::<[f64]>(&whole) + most);
            assert!(peak_of(|| grid.scatter_from(world, 1, &whole, &mut field).unwrap()) < most);
        }
        assert!(plans.iter().all(|plan| *plan < 20_000), "{plans:?}");
    });
}

/// How often `work` allocates the second time.
fn allocations(mut work: impl FnMut()) -> usize {
    work();
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn exchanges_allocate_only_their_results() {
    let body = |world: &SimpleCommunicator| {
        let (mut own, mut ghosts) = (Padded::many(0, 2000), Padded::many(1, 2000));
        assert_eq!(allocations(|| drop(world.all_to_all(&own, &[1000; 2]))), 2);
        let links = (0..2000).map(|index| (index as i32 % 2, index));
        let mut halo = Halo::wanting(world, 2000, links).unwrap();
        let step = || {
            halo.update(&own, &mut ghosts).unwrap();
            halo.reduce(&mut own, &ghosts).unwrap();
            let exchange = halo.forward(&own, |item| item.n).unwrap();
            exchange.wait(&mut ghosts, |ghost, n| ghost.n = n).unwrap();
        };
        assert_eq!(allocations(step), 0);
        for len in [1, 1234, 9000] {
            let links = (0..2 * len).map(|index| (index as i32 % 2, index / 2));
            let mut halo = Halo::wanting(world, len, links).unwrap();
            let (own, mut ghosts) = (vec![1.0; len], vec![0.0; 2 * len]);
            assert_eq!(allocations(|| halo.update(&own, &mut ghosts).unwrap()), 0);
        }
        let grid = Grid::builder([30; 3], [2; 3]).periodic([true; 3]);
        let grid = grid.build(world).unwrap();
        let (mut halo, mut field) = (grid.halo(world).unwrap(), vec![1.0; grid.field_len()]);
        assert_eq!(allocations(|| halo.update_in_place(&mut field).unwrap()), 0);
    };
    Job::new(2).shared(body);
    Job::new(2).without_shared_memory().shared(body);
}

#[test]
fn ten_thousand_halos() {
    on_ranks(&[2], |world| {
        let halo =
            |comm: &SimpleCommunicator| Halo::offering(comm, 1, [(1 - comm.rank(), 0)]).unwrap();
        let used = |mut halo: Halo| halo.update(&[1], &mut [0]).unwrap();
        stays_level(10_000, || used(halo(world)));
        stays_level(3000, || mirrors(world, 5));
        stays_level(3000, || used(halo(&world.duplicate())));
        Vec::from_iter((0..10_000).map(|_| halo(world)))
            .into_iter()
            .for_each(used);
    });
}

#[test]
fn valgrind_finds_no_invalid_access_or_uninitialised_value() {
    let valgrind = [
        "valgrind",
        "--quiet",
        "--error-exitcode=9",
        "--partial-loads-ok=no",
        concat!(
            "--suppressions=",
            env!("CARGO_MANIFEST_DIR"),
            "/valgrind.supp"
        ),
    ];
    let path = folder("valgrind").join("a.npy");
    Job::new(2).under(&valgrind).on_world(|world| {
        // These come before any padding is in the slots. Valgrind does not see the other rank overwrite
        // that, and would report the check for overflow.
        for len in [1, 2, 700] {
            world.scan_in_place(&mut Padded::many(0, len)).unwrap();
        }
        one_of_each(world);
        let pending = world.duplicate().immediate_all_reduce(&Sum(1)).unwrap();
        assert_eq!(pending.wait(), Ok(Sum(2)));
        crate::halo::exchanges::drops_in_any_order(world);
        crate::items::counts::moves(world, 3, |from, to, index| (from as u8, to, index));
        crate::sort::sorting::sorts(world, "nearly in place", 300);
        crate::ids::locate::locates(world, 30);
        mirrors(world, 30);
        for len in [3, 2500] {
            routes(world, len, PATTERNS[2]);
            broadcasts::<Partial>(world, (1, len), own_of_partial);
        }
        crate::halo::meshes::expands(world, 300);
        let mut rng = fastrand::Rng::with_seed(1);
        crate::grid::ghosts::has_its_ghosts(world, &mut rng, [3, 4, 2], 2);
        crate::grid::copying::copies(world, &mut rng, [3, 4, 5]);
        // Valgrind would report any padding that is written to a file.
        crate::npy::records::saves_everything(world, &path);
        crate::values::send_value::round_a_ring(world, 2000);
        let mut deep = vec![Sum(vec![[1_u8; 3]; 5]); 3];
        world.all_reduce_deep(&mut deep).unwrap();
        for len in [1, 2, 700] {
            through_rsmpi::<Aligned>(world, len);
            through_rsmpi::<FirstSkipped>(world, len);
            world
                .all_reduce_in_place(&mut Aligned::many(0, len))
                .unwrap();
        }
    });
}
