//! A panic on one rank ends the whole job, with the message and the rank.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_ranks};
use serde::{Deserialize, Serialize, Serializer};

/// Panics on rank 1 only.
fn trip() {
    static RANK: std::sync::OnceLock<i32> = std::sync::OnceLock::new();
    assert!(
        *RANK.get_or_init(|| SimpleCommunicator::world().rank()) != 1,
        "tripped"
    );
}

fn ends_the_job(place: &str, body: impl FnOnce(&SimpleCommunicator)) {
    Job::new(2).aborts(&["tripped", &format!("rank 1 panicked {place}")], |world| {
        body(world);
        // Without an abort, the other rank would wait here for ever.
        world.barrier();
    });
}

#[derive(Clone, Copy, Equivalence, Reduce, Serialize, Deserialize)]
struct With(#[reduce(with = tripping)] u8);

fn tripping(_: &mut u8, _: &u8) {
    trip();
}

#[test]
fn in_a_reduction() {
    #[derive(Clone, Copy, Equivalence)]
    struct ByHand(u8);

    impl Reduce for ByHand {
        const COMMUTATIVE: bool = true;

        fn combine(&mut self, _: &Self) {
            trip();
        }
    }

    let place = "in the reduction of";
    ends_the_job(place, |world| drop(world.scan(&With(0))));
    ends_the_job(place, |world| {
        drop(world.scan_in_place(&mut [ByHand(0); 1000]))
    });
    ends_the_job(place, |world| {
        world.scan_into(&With(0), &mut With(0), operation::<With>())
    });
}

#[test]
fn in_a_closure() {
    ends_the_job("in `redistribute`: tripped", |world| {
        _ = world.redistribute(&[0], |rank| {
            trip();
            *rank
        });
    });
    ends_the_job("in `all_reduce_field`", |world| {
        _ = world.all_reduce_field(&mut [0], |value| {
            trip();
            Sum::from_mut(value)
        });
    });
}

#[test]
fn in_a_merge() {
    #[derive(Reduce, Serialize, Deserialize)]
    struct Encoded(
        #[reduce(sum)]
        #[serde(serialize_with = "encode")]
        u8,
    );

    fn encode<S: Serializer>(byte: &u8, serializer: S) -> Result<S::Ok, S::Error> {
        trip();
        byte.serialize(serializer)
    }

    ends_the_job("in `all_merge`", |world| drop(world.all_merge(Encoded(0))));
    ends_the_job("in `all_merge`", |world| {
        let reversed =
            world.split_by_color_with_key(mpi::topology::Color::with_value(0), -world.rank());
        _ = reversed.unwrap().all_merge(With(0));
    });
}

#[test]
fn a_merge_of_arrays_whose_shapes_differ() {
    /// ndarray's own serde traits are not in this build.
    #[derive(Clone, Reduce, Serialize, Deserialize)]
    #[serde(from = "usize", into = "usize")]
    struct Rows(#[reduce(sum)] ndarray::Array2<f64>);

    impl From<usize> for Rows {
        fn from(rows: usize) -> Self {
            Self(ndarray::Array2::ones((rows, 2)))
        }
    }

    impl From<Rows> for usize {
        fn from(rows: Rows) -> Self {
            rows.0.nrows()
        }
    }

    Job::new(2).aborts(&["in `all_merge`", "shapes differ"], |world| {
        _ = world.all_merge(Rows::from(2 - world.rank() as usize));
    });
}

#[test]
fn outside_a_collective() {
    let place = "and is about to finalize";
    ends_the_job(place, |_| {
        With::equivalent_datatype();
        trip();
    });
    ends_the_job(place, |world| {
        _ = world.all_reduce(&Sum(1)).unwrap();
        trip();
    });
    ends_the_job("during `immediate_all_reduce`", |world| {
        let _pending = (world.rank() == 1).then(|| world.immediate_all_reduce(&Sum(1)));
        trip();
    });
}

#[test]
fn a_panic_that_harms_no_other_rank_can_be_caught() {
    on_ranks(&[2], |world| {
        assert_eq!(std::panic::catch_unwind(trip).is_err(), world.rank() == 1);
        let alone = || SimpleCommunicator::self_comm().redistribute(&[0], |_| panic!("alone"));
        assert!(std::panic::catch_unwind(alone).is_err());
        let (mut halo, mut ghost) = (Halo::wanting(world, 1, [(world.rank(), 0)]).unwrap(), [0]);
        let unlinked = || drop(halo.forward(&[1], |_| -> u8 { panic!("no neighbour") }));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(unlinked)).is_err());
        assert_eq!((halo.update(&[7], &mut ghost), ghost), (Ok(()), [7]));
        assert_eq!(world.all_reduce(&Sum(1)).unwrap(), Sum(2));
    });
}
