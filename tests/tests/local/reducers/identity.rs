//! `T::identity()`.

use crate::combined;
use mpi_derive_core::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::Wrapping;
use std::time::{Duration, Instant};

#[track_caller]
fn changes_nothing<T: Reduce + Identity + Clone + Debug + PartialEq>(value: T) {
    assert_eq!(combined(value.clone(), T::identity()), value);
    assert_eq!(combined(T::identity(), value.clone()), value);
}

#[test]
fn of_every_rule() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    #[reduce(sum)]
    struct All<T, const N: usize> {
        long: [u64; 40],
        generic: [(T, u8); N],
        counts: HashMap<u8, u8>,
        #[reduce(prod)]
        prod: (f64, Wrapping<u8>),
        #[reduce(min)]
        dt: f64,
        #[reduce(min)]
        low: [T; 2],
        #[reduce(max)]
        high: [i8; 2],
        #[reduce(max)]
        time: Duration,
        #[reduce(min)]
        marker: PhantomData<T>,
        #[reduce(and)]
        and: (bool, u8),
        #[reduce(or)]
        or: bool,
        #[reduce(xor)]
        xor: u8,
        #[reduce(concat)]
        log: String,
        #[reduce(union)]
        seen: BTreeSet<u8>,
        #[reduce(nested)]
        nested: (Min<u8>, [Moments; 1], ExactSum),
        #[reduce(nested)]
        peak: Option<ArgMax<u8, u8>>,
    }

    let peak = Some(ArgMax { value: 0, index: 9 });
    changes_nothing(All {
        long: [3; 40],
        generic: [(-2, 1)],
        counts: [(1, 2)].into(),
        prod: (0.5, Wrapping(3)),
        dt: 0.1,
        low: [i32::MAX, 5],
        high: [i8::MIN, -1],
        time: Duration::ZERO,
        marker: PhantomData,
        and: (true, 0xff),
        or: false,
        xor: 6,
        log: "a".into(),
        seen: [4].into(),
        nested: (
            Min(255),
            [Moments::from_iter([2.0])],
            ExactSum::from_iter([0.1]),
        ),
        peak,
    });
    changes_nothing([(Prod(3), vec![Max(-1)]), (Prod(4), vec![])]);
}

#[test]
fn of_other_crates_types() {
    use uom::si::{f64::Time, time::second};

    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Foreign(
        // Its `Default` is the unit matrix.
        #[reduce(sum)] [glam::DMat3; 1],
        #[reduce(sum)] nalgebra::Vector2<f64>,
        #[reduce(min)] nalgebra::Point2<f64>,
        #[reduce(max)] half::f16,
        #[reduce(min)] Time,
    );

    changes_nothing(Foreign(
        [glam::DMat3::IDENTITY],
        [1.0, 2.0].into(),
        [1.0, 2.0].into(),
        half::f16::NEG_ONE,
        Time::new::<second>(3.0),
    ));
}

#[test]
fn skipped_fields_take_their_default() {
    #[derive(Debug, PartialEq, Reduce)]
    struct Tree<'a, 'b>(
        #[reduce(skip)] &'a str,
        #[mpi(skip)] &'b str,
        #[reduce(min)] u8,
        Vec<Nothing>,
    );

    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Nothing(Vec<Self>);

    assert_eq!(Tree::identity(), Tree("", "", 255, vec![]));
    assert_eq!(Nothing::identity(), Nothing(vec![]));
}

#[test]
fn a_type_without_one_compiles_and_may_have_its_own() {
    #[derive(Reduce)]
    struct Lacking(#[reduce(skip)] Instant, ArgMin<u8, u8>);

    let lacking = |value| Lacking(Instant::now(), ArgMin { value, index: 0 });
    assert_eq!(combined(lacking(2), lacking(1)).1.value, 1);

    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Least(#[reduce(with = std::cmp::min)] (u8, u8));

    impl Identity for Least {
        fn identity() -> Self {
            Self((u8::MAX, u8::MAX))
        }
    }

    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Holder(Least);

    changes_nothing(Holder(Least((7, 9))));
}
