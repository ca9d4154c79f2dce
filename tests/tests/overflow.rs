//! An integer that overflows ends the job, wherever values combine.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes, site};
use num_complex::Complex;
use std::collections::BTreeMap;
use std::num::Wrapping;

const HALF: u32 = 1 << 31;

/// The job must end with the type, the fix and the `site`, and before any rank gets past the barrier.
#[track_caller]
fn overflows(job: Job, ty: &str, site: &str, body: impl FnOnce(&SimpleCommunicator)) {
    let (of, wrapping) = (format!("of `{ty}`"), format!("`Wrapping<{ty}>`"));
    let phrases = ["overflow", &of, "a wider type", &wrapping, site];
    job.aborts(&phrases, |world| {
        // No user can go on with a wrong value by catching it.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body(world)));
        world.barrier();
    });
}

fn two() -> Job {
    Job::new(2)
}

/// Zeros, but for one number whose double does not fit.
fn with_one_half(len: usize) -> Vec<Sum<u32>> {
    let mut values = vec![Sum(0); len];
    values[len * 2 / 3] = Sum(HALF);
    values
}

#[test]
fn one_value() {
    for job in [Job::new(4), Job::new(4).on_nodes(2, true)] {
        overflows(job, "i32", &site!("all_reduce", "signed"), |world| {
            _ = world.all_reduce(&Sum(1_200_000_000_i32)); // signed
        });
    }
    overflows(two(), "i64", &site!("reduce_to", "product"), |world| {
        _ = world.reduce_to(1, &Prod(1_i64 << 32)); // product
    });
    overflows(two(), "i8", &site!("scan", "complex"), |world| {
        _ = world.scan(&Prod(Complex::new(0_i8, 12))); // complex
    });
}

#[test]
fn slices() {
    let site = site!("all_reduce_in_place", "slice");
    for job in [two(), two().without_shared_memory(), Job::new(3)] {
        overflows(job, "u32", &site, |world| {
            _ = world.all_reduce_in_place(&mut with_one_half(100_001)); // slice
        });
    }
    // MPI calls the loop back.
    let (job, site) = (
        two().without_shared_memory(),
        site!("scan_in_place", "scan"),
    );
    overflows(job, "u32", &site, |world| {
        _ = world.scan_in_place(&mut with_one_half(1000)); // scan
    });
    overflows(two(), "u32", &site!("reduce_scatter", "dealt"), |world| {
        _ = world.reduce_scatter(&with_one_half(1000), &[500, 500]); // dealt
    });
}

#[test]
fn structs() {
    #[derive(Clone, Equivalence, Reduce)]
    #[reduce(sum)]
    struct Step(f64, i16);

    #[derive(Reduce)]
    #[reduce(sum)]
    struct Clusters(Vec<f64>, Vec<u32>);

    overflows(
        two(),
        "i16",
        &site!("all_reduce_in_place", "mixed"),
        |world| {
            _ = world.all_reduce_in_place(&mut vec![Step(1.0, -20_000); 5000]); // mixed
        },
    );
    overflows(two(), "u32", &site!("all_reduce_deep", "deep"), |world| {
        _ = world.all_reduce_deep(&mut Clusters(vec![1.0], vec![HALF; 5000])); // deep
    });
}

#[test]
fn non_blocking_calls_name_their_start() {
    overflows(
        two(),
        "u32",
        &site!("immediate_all_reduce", "start"),
        |world| {
            let pending = world.immediate_all_reduce(&Sum(HALF)); // start
            _ = world.all_reduce(&Sum(1));
            _ = pending.unwrap().wait();
        },
    );
    overflows(
        two(),
        "u32",
        &site!("immediate_all_reduce_vec", "long"),
        |world| {
            let pending = world.immediate_all_reduce_vec(with_one_half(100_001)); // long
            _ = pending.unwrap().wait();
        },
    );
}

#[test]
fn merges() {
    overflows(two(), "u32", &site!("all_merge", "merge"), |world| {
        _ = world.all_merge(Sum(vec![HALF; 100])); // merge
    });
    overflows(two(), "u32", &site!("merge_by_key", "by key"), |world| {
        _ = world.merge_by_key(&mut BTreeMap::from([(1, Sum(HALF))]), |_| 1); // by key
    });
}

#[test]
fn halos() {
    for ranks in [1, 2] {
        overflows(Job::new(ranks), "u32", &site!("reduce", "halo"), |world| {
            let mut halo = Halo::wanting(world, 1, [(0, 0)]).unwrap();
            _ = halo.reduce(&mut [Sum(HALF)], &[Sum(HALF)]); // halo
        });
    }
}

#[test]
fn an_operation_has_no_site() {
    overflows(two(), "u32", "in the reduction of", |world| {
        world.all_reduce_into(&Sum(HALF), &mut Sum(0), operation::<Sum<u32>>());
    });
}

#[test]
fn what_fits_or_is_meant_to_wrap_is_no_overflow() {
    for ranks in [2, 4] {
        on_any_nodes(ranks, |world| {
            let (rank, size) = (world.rank(), world.size());
            for len in [1, 20_001] {
                let share = |whole: i32| whole / size + if rank == 0 { whole % size } else { 0 };
                let mut values = vec![Sum([i32::MAX, i32::MIN].map(share)); len];
                world.all_reduce_in_place(&mut values).unwrap();
                assert!(values == vec![Sum([i32::MAX, i32::MIN]); len]);

                let mut wrapping = vec![Sum(Wrapping(HALF + 1)); len];
                world.all_reduce_in_place(&mut wrapping).unwrap();
                assert!(wrapping == vec![Sum(Wrapping(size as u32)); len]);
            }

            // The total would not fit, but an exclusive scan gives that to no rank.
            let count = (256 / size) as u8;
            let before = (rank > 0).then(|| count * rank as u8);
            assert_eq!(world.exclusive_scan(&Sum(count)), Ok(before.map(Sum)));
            let long = world.exclusive_scan(&Sum([count; 5000])).unwrap();
            assert!(long == before.map(|before| Sum([before; 5000])));
        });
    }
}
