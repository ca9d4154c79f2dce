//! `operation` in rsmpi's own calls.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, RANK_COUNTS, on_ranks};

pub fn through_rsmpi<T: Sample>(world: &SimpleCommunicator, len: usize) {
    let (rank, size) = (world.rank(), world.size());
    let own = T::many(rank, len);
    let (mut all, mut prefix, mut on_root) = (own.clone(), own.clone(), own.clone());
    let (send, root) = (view(&own), world.process_at_rank(size - 1));
    world.all_reduce_into(&send, &mut view_mut(&mut all), operation::<T>());
    let (mut scanned, mut reduced) = (view_mut(&mut prefix), view_mut(&mut on_root));
    mpi::request::scope(|scope| {
        let scan = world.immediate_scan_into(scope, &send, &mut scanned, operation::<T>());
        // The callback may run inside this unrelated call.
        world.barrier();
        scan.wait();
        if rank == root.rank() {
            root.immediate_reduce_into_root(scope, &send, &mut reduced, operation::<T>())
                .wait();
        } else {
            root.immediate_reduce_into(scope, &send, operation::<T>())
                .wait();
        }
    });
    assert!(all == T::folded(0..size, rank, len));
    assert!(prefix == T::folded(0..rank + 1, rank, len));
    assert!(on_root == if rank == root.rank() { all } else { own });
}

/// MPI's buffers are not aligned for this, and end before its padding does.
#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
#[repr(align(64))]
#[reduce(with = Self::compose)]
pub struct Aligned(Affine);

impl Aligned {
    fn compose(&mut self, later: &Self) {
        assert!(std::ptr::from_ref(self).is_aligned() && std::ptr::from_ref(later).is_aligned());
        self.0.combine(&later.0);
    }
}

impl Sample for Aligned {
    fn of(rank: i32, index: usize) -> Self {
        Self(Affine::of(rank, index))
    }
}

#[test]
fn on_slices_and_views() {
    on_ranks(&RANK_COUNTS, |world| {
        for len in [0, 1, 2, 3001] {
            through_rsmpi::<Padded>(world, len);
            through_rsmpi::<FirstSkipped>(world, len);
            through_rsmpi::<Aligned>(world, len);
        }
        let (own, mut all) = (Affine::many(world.rank(), 5), [Affine::default(); 5]);
        world.all_reduce_into(&own, &mut all, operation::<Affine>());
        assert_eq!(all[..], Affine::folded(0..world.size(), 0, 5));
        assert!(operation::<Padded>().is_commutative() && !operation::<Affine>().is_commutative());
    });
}

#[test]
fn a_field_that_is_sent_but_not_reduced_is_some_ranks() {
    on_ranks(&[3], |world| {
        let rank = world.rank();
        let (own, mut all) = (Partial::many(rank, 50), Partial::many(rank, 50));
        world.all_reduce_into(&view(&own), &mut view_mut(&mut all), operation::<Partial>());
        for (got, expected) in all.into_iter().zip(Partial::folded(0..3, rank, 50)) {
            assert!((0..3).contains(&got.owner));
            assert_eq!(Partial { owner: rank, ..got }, expected);
        }
    });
}

#[test]
fn on_a_buffer_of_another_type() {
    #[derive(Clone, Copy, Default, Equivalence)]
    struct Twin(f64, i32);

    Job::new(2).aborts(
        &[
            "operation::<ranks::common::Padded>()",
            "another datatype",
            "rank ",
        ],
        |world| {
            world.all_reduce_into(
                &[Twin::default(); 3],
                &mut [Twin::default(); 3],
                operation::<Padded>(),
            );
        },
    );
}

#[test]
fn an_overflow_ends_the_job() {
    Job::new(2).aborts(&["overflow in a `sum` of `u8`"], |world| {
        world.all_reduce_into(&Sum(200_u8), &mut Sum(0), operation::<Sum<u8>>());
    });
}
