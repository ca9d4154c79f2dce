//! `ArgMin`, `ArgMax`, `Moments` and the wrappers.

use crate::combined;
use mpi_derive_core::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::num::Wrapping;
use std::time::Duration;

#[test]
fn args_compare_as_min_and_max_do() {
    let winners = |a: f64, b: f64| {
        let low = combined(ArgMin { value: a, index: 0 }, ArgMin { value: b, index: 1 });
        let high = combined(ArgMax { value: a, index: 0 }, ArgMax { value: b, index: 1 });
        (low.index, high.index)
    };
    assert_eq!(winners(2.0, 1.0), (1, 0));
    assert_eq!(winners(1.0, 1.0), (0, 0));
    assert_eq!(winners(0.0, -0.0), (1, 0));
    assert_eq!(winners(-0.0, 0.0), (0, 1));
    assert_eq!(winners(1.0, f64::NAN), (1, 1));
    assert_eq!(winners(f64::NAN, -f64::NAN), (0, 0));

    let arg = |value: &str, index| ArgMin {
        value: value.to_owned(),
        index,
    };
    assert_eq!(
        combined(arg("b", (0, 0)), arg("a", (9, 9))),
        arg("a", (9, 9))
    );
    assert_eq!(
        combined(arg("a", (1, 2)), arg("a", (1, 1))),
        arg("a", (1, 1))
    );
}

#[test]
fn moments_stay_accurate_far_from_zero() {
    // In 1024ths, so that integers give the exact answer.
    let mut rng = fastrand::Rng::with_seed(1);
    let offsets = Vec::from_iter((0..100_000).map(|_| rng.i64(-1800..1800)));
    let (count, sum, squares) = (
        offsets.len() as i64,
        offsets.iter().sum::<i64>(),
        offsets.iter().map(|n| n * n).sum::<i64>(),
    );
    let variance = (count * squares - sum * sum) as f64 / (count * count * 1024 * 1024) as f64;

    let parts = offsets
        .chunks(7001)
        .map(|chunk| chunk.iter().map(|n| 1e9 + *n as f64 / 1024.0).collect());
    let all = parts
        .chain([Moments::default()])
        .fold(Moments::default(), combined);
    assert_eq!(all.count(), 100_000);
    assert!(
        (all.variance() / variance - 1.0).abs() < 1e-12,
        "{} for {variance}",
        all.variance()
    );
    assert!((all.mean() - (1e9 + sum as f64 / 1024e5)).abs() <= 1.2e-7);
}

#[test]
fn moments_of_nothing_and_of_values_that_are_not_finite() {
    let statistics = |values: &[f64]| {
        let m: Moments = values.iter().copied().collect();
        format!(
            "{} {} {} {} {}",
            m.count(),
            m.mean(),
            m.variance(),
            m.min(),
            m.max()
        )
    };
    assert_eq!(statistics(&[]), "0 NaN NaN NaN NaN");
    assert_eq!(statistics(&[3.0]), "1 3 0 3 3");
    assert_eq!(statistics(&[f64::INFINITY, 1.0]), "2 inf NaN 1 inf");
    assert_eq!(statistics(&[1.0, f64::NAN]), "2 NaN NaN NaN NaN");
}

#[test]
fn wrappers_borrow_in_place() {
    let mut values = [[1.0, 2.0], [3.0, 4.0]];
    Sum::from_mut_slice(&mut values)[1].combine(&Sum([1.0, 1.0]));
    Min::from_mut(&mut values[0][1]).combine(&Min(-1.0));
    assert_eq!(values, [[1.0, -1.0], [4.0, 5.0]]);
}

#[test]
fn a_wrappers_default_changes_no_value() {
    macro_rules! is_identity {
        ($($wrapper:ident)+: $values:expr) => {$(
            for value in $values.map($wrapper) {
                assert_eq!(combined($wrapper::default(), Clone::clone(&value)), value);
                assert_eq!(combined(Clone::clone(&value), $wrapper::default()), value);
            }
        )+};
    }

    is_identity!(Sum Prod Min Max: [f64::NEG_INFINITY, -3.0, 3.0, f64::INFINITY]);
    is_identity!(Sum Prod Min Max And Or Xor: [i8::MIN, -3, 3, i8::MAX]);
    is_identity!(Sum Prod Min Max And Or Xor: [[Wrapping(0_u64), Wrapping(u64::MAX)]]);
    is_identity!(Sum Prod Min Max And Or Xor: [vec![Some(-3), None]]);
    is_identity!(Sum Prod Min Max And Or Xor: [BTreeMap::from([(1, -3)])]);
    is_identity!(Min Max And Or Xor: [false, true]);
    is_identity!(Min Max: ['\0', char::MAX]);
    is_identity!(Sum Min Max: [Duration::ZERO, Duration::MAX]);
    is_identity!(Concat: ["text".to_owned()]);
    is_identity!(Union: [BTreeSet::from([1])]);
}

#[test]
fn a_mean_far_from_the_first_value_is_as_accurate_as_welfords() {
    let values =
        || std::iter::once(1e12).chain((0..1_000_000).map(|n| 0.003 + f64::from(n % 7) * 1e-4));
    let exact = values().collect::<ExactSum>().value() / 1_000_001.0;
    let welford = (1..)
        .zip(values())
        .fold(0.0, |mean, (count, x): (u32, f64)| {
            mean + (x - mean) / f64::from(count)
        });
    let mean = values().collect::<Moments>().mean();
    assert!(
        (mean - exact).abs() <= (welford - exact).abs().max(exact * f64::EPSILON),
        "{mean} for {exact}"
    );
}
