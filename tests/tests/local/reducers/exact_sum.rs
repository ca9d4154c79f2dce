//! `ExactSum` against big integers.

use crate::combined;
use fastrand::Rng;
use mpi_derive_core::prelude::*;
use num_bigint::BigInt;

/// A finite float in units of 2^-1074, found with float arithmetic that is exact.
fn units(mut x: f64) -> BigInt {
    let mut shift = 1074_u32;
    while x.abs() >= 2f64.powi(53) {
        (x, shift) = (x / 2.0, shift + 1);
    }
    while x.fract() != 0.0 {
        (x, shift) = (x * 2.0, shift - 1);
    }
    BigInt::from(x as i64) << shift
}

/// Checks that no neighbour of the sum is nearer to the exact one, and that ties went to even.
#[track_caller]
fn correctly_rounded(terms: &[f64]) {
    let mut pushed = ExactSum::default();
    terms.iter().for_each(|term| pushed.push(*term));
    let (front, back) = terms.split_at(terms.len() / 3);
    let split: ExactSum = combined(
        back.iter().rev().copied().collect(),
        front.iter().copied().collect(),
    );
    assert_eq!(pushed, split);

    let (sum, exact) = (
        split.value(),
        terms.iter().map(|term| units(*term)).sum::<BigInt>(),
    );
    assert_eq!(pushed.value().to_bits(), sum.to_bits());
    // Infinity stands where the next float would be.
    let place = |x: f64| {
        if x.is_finite() {
            units(x)
        } else {
            units(x.signum()) << 1024
        }
    };
    let distance = |x: f64| (place(x) - &exact).magnitude().clone();
    for neighbour in [sum.next_down(), sum.next_up()] {
        let is_even = sum.to_bits() % 2 == 0;
        assert!(
            distance(sum) < distance(neighbour)
                || (distance(sum) == distance(neighbour) && is_even),
            "{sum:e}"
        );
    }
}

#[test]
fn random_terms() {
    let mut rng = Rng::with_seed(2);
    for round in 0..300 {
        let (width, len) = (
            [1, 4, 60, 2047][round % 4],
            if round < 8 { 9000 } else { rng.usize(1..12) },
        );
        let lowest = [0, 2047 - width, rng.u64(..=2047 - width)][round % 3];
        // Few significant bits make ties common.
        let mask = if rng.bool() {
            u64::MAX
        } else {
            u64::MAX << 50 | 1
        };
        let mut term = || {
            f64::from_bits(
                rng.u64(..) & mask & !(0x7ff << 52) | rng.u64(lowest..lowest + width) << 52,
            )
        };
        correctly_rounded(&Vec::from_iter((0..len).map(|_| term())));
    }
}

#[test]
fn edges() {
    let sum = |terms: &[f64]| terms.iter().copied().collect::<ExactSum>().value();
    let (half_ulp, tiny) = (f64::EPSILON / 2.0, 5e-324);
    assert_eq!(sum(&[1.0, half_ulp]), 1.0);
    assert_eq!(sum(&[1.0, half_ulp, tiny]), 1.0 + f64::EPSILON);
    assert_eq!(
        sum(&[-1.0 - f64::EPSILON, -half_ulp]),
        -1.0 - 2.0 * f64::EPSILON
    );
    assert_eq!(sum(&[f64::MAX, f64::MAX, tiny, -f64::MAX, -f64::MAX]), tiny);
    assert_eq!(
        sum(&[f64::MIN_POSITIVE, -tiny]),
        f64::MIN_POSITIVE.next_down()
    );
    assert_eq!(sum(&[f64::MAX, 2f64.powi(970)]), f64::INFINITY);
    assert_eq!(sum(&[f64::MAX, 2f64.powi(970), -tiny]), f64::MAX);
    assert_eq!(
        [sum(&[]), sum(&[-0.0]), sum(&[1.0, -1.0])].map(f64::to_bits),
        [0; 3]
    );

    for padding in [0, 5000] {
        let after = |terms: &[f64]| sum(&[&vec![f64::MAX; padding], terms].concat());
        assert_eq!(after(&[f64::NEG_INFINITY, 1.0]), f64::NEG_INFINITY);
        assert!(after(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan() && after(&[f64::NAN]).is_nan());
    }
}

#[test]
fn does_not_overflow() {
    // The largest significand, at the worst place in a limb.
    let worst = 4.0_f64.next_down();
    correctly_rounded(&vec![worst; 20_000]);

    let mut sum: ExactSum = [f64::MAX, worst].into_iter().collect();
    let mut negated: ExactSum = [-f64::MAX].into_iter().collect();
    for _ in 0..100 {
        (sum, negated) = (combined(sum, sum), combined(negated, negated));
    }
    assert_eq!(combined(sum, negated).value(), worst * 2f64.powi(100));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without optimisation")]
fn billions_of_terms() {
    let (worst, count) = (4.0_f64.next_down(), 1_usize << 31);
    let mut sum: ExactSum = std::iter::repeat_n(worst, count).collect();
    (0..count).for_each(|_| sum.push(worst));
    assert_eq!(sum.value(), worst * 2f64.powi(32));
}

#[test]
fn an_iterator_sums_into_one() {
    // Enough terms for the table that long inputs take.
    let terms = [[1e308, 1.0, 1e308, -1e308, -1e308]; 1000].concat();
    let by_value: ExactSum = terms.iter().copied().sum();
    let by_reference: ExactSum = terms.iter().sum();
    let by_parts: ExactSum = terms
        .chunks(7)
        .map(|part| part.iter().sum::<ExactSum>())
        .sum();
    assert_eq!(
        [by_value, by_reference, by_parts].map(|sum| sum.value()),
        [1000.0; 3]
    );
    assert_eq!(terms[..0].iter().sum::<ExactSum>(), ExactSum::default());
}
