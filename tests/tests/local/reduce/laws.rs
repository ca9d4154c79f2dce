//! The checker, and the laws of every rule and reducer.

use mpi_derive_core::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Debug;
use std::num::Wrapping;

#[test]
fn catches_an_operation_that_depends_on_the_tree() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Weighted(#[reduce(with = add_twice)] i32);

    fn add_twice(a: &mut i32, b: &i32) {
        *a += 2 * b;
    }

    let message = laws::check(&[Weighted(0), Weighted(1)])
        .unwrap_err()
        .to_string();
    let values = "a = Weighted(0)\n  b = Weighted(0)\n  c = Weighted(1)\n  (a . b) . c = Weighted(2)\n  a . (b . c) = Weighted(4)";
    assert!(
        message.contains("Weighted` is not associative") && message.ends_with(values),
        "{message}"
    );
}

#[test]
fn catches_a_false_claim_of_commutativity() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Latest(#[reduce(with = Clone::clone_from, commutative)] i32);

    let message = laws::check(&[Latest(1), Latest(2)])
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("declared commutative")
            && message.ends_with("a . b = Latest(2)\n  b . a = Latest(1)"),
        "{message}"
    );
}

#[test]
fn float_sums_need_a_tolerance() {
    let samples = [Sum(0.1_f64), Sum(0.2), Sum(0.3)];
    assert!(laws::check(&samples).is_err());
    assert_eq!(
        laws::check_by(&samples, |a, b| (a.0 - b.0).abs() < 1e-15),
        Ok(())
    );
}

/// Compares by `Debug`, which tells -0 from +0.
#[track_caller]
fn lawful<T: Reduce + Clone + Debug>(samples: impl IntoIterator<Item = T>) {
    laws::check_by(&Vec::from_iter(samples), |a, b| {
        format!("{a:?}") == format!("{b:?}")
    })
    .unwrap();
}

const INTEGERS: [i32; 6] = [i32::MIN, -3, 0, 1, 12345, i32::MAX];
const FLOATS: [f64; 7] = [
    f64::NEG_INFINITY,
    -2.0,
    -0.0,
    0.0,
    0.5,
    f64::INFINITY,
    f64::NAN,
];

#[test]
fn every_rule_is_lawful() {
    macro_rules! on {
        ($samples:expr => $($rule:ident)+) => {$({
            #[derive(Clone, Debug, PartialEq, Reduce)]
            struct Field<T>(#[reduce($rule)] T, #[reduce(skip)] usize);
            let samples = Vec::from_iter($samples.into_iter().zip(0..).map(|(sample, own)| Field(sample, own)));
            laws::check(&samples).unwrap();
        })+};
    }

    on!(INTEGERS => min max and or xor first last);
    on!(INTEGERS.map(Wrapping) => sum prod);
    on!([-3, 0, 1, 1290] => sum prod);
    on!([false, true] => and or xor min max);
    on!(FLOATS => sum prod min max first last);
    on!([None, Some([1, 9]), Some([2, 0])] => sum prod min max and or xor);
    on!([vec![], vec![3], vec![1, 2]] => sum min concat);
    on!([BTreeMap::from([(1, 1)]), [(1, 2), (2, 3)].into(), [].into()] => sum max);
    on!([String::new(), "a".into(), "bc".into()] => concat);
    on!([BTreeSet::from([1]), [1, 2].into(), [3].into()] => union);
    on!([HashSet::from([1]), [1, 2].into(), [3].into()] => union);
    on!([Some(Sum(1)), None, Some(Sum(5))] => nested);
}

#[test]
fn every_reducer_is_lawful() {
    lawful(INTEGERS.map(Wrapping).map(|n| (Sum(n), [Prod(n); 2])));
    lawful(FLOATS.map(|x| (Min(x), Max(x))));
    let pairs = || {
        FLOATS
            .into_iter()
            .flat_map(|value| [(value, 1_u64), (value, u64::MAX)])
    };
    lawful(pairs().map(|(value, index)| ArgMin { value, index }));
    lawful(pairs().map(|(value, index)| ArgMax {
        value: value as f32,
        index,
    }));

    let terms = [
        &[][..],
        &[1e308, 1e308],
        &[-1e308, 0.1],
        &[5e-324],
        &[f64::INFINITY],
        &[f64::NEG_INFINITY],
    ];
    laws::check(&terms.map(|terms| terms.iter().copied().collect::<ExactSum>())).unwrap();

    let moments = [&[][..], &[1.0], &[0.1, 0.7], &[-3.0, 5.5], &[2.0, 4.0, 9.0]]
        .map(|values| values.iter().copied().collect::<Moments>());
    let statistics = |m: &Moments| [m.count() as f64, m.mean(), m.variance(), m.min(), m.max()];
    let close = |a: &Moments, b: &Moments| {
        a == b
            || statistics(a)
                .iter()
                .zip(statistics(b))
                .all(|(a, b)| (a - b).abs() < 1e-13)
    };
    laws::check_by(&moments, close).unwrap();
    for (a, b) in moments
        .iter()
        .flat_map(|a| moments.iter().map(move |b| (*a, *b)))
    {
        assert_eq!(
            crate::combined(a, b),
            crate::combined(b, a),
            "commutative means bit for bit"
        );
    }
}

#[test]
fn values_with_a_nan_only_count_as_equal_if_they_print_the_same() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Lost(#[reduce(sum)] f64, #[reduce(with = std::ops::Sub::sub)] i32);

    let counterexample = laws::check(&[Lost(f64::NAN, 1)]).unwrap_err();
    assert!(format!("{counterexample:?}").contains("not associative"));
}
