//! `combine` panics exactly where Rust's checked arithmetic fails.

use crate::{combined, panic_of};
use mpi_derive_core::prelude::*;
use num_complex::Complex;
use std::num::Wrapping;

/// Longer than any vector, and no multiple of one.
const LEN: usize = 131;

/// Tries each pair of numbers near the edges alone, and at a random place in an array and a `Vec`.
macro_rules! agrees {
    ($rng:ident, $ty:ty, $wrapper:ident, $checked:ident, $identity:literal) => {
        let root: $ty = <$ty>::MAX.isqrt();
        let edges = [0, 1, 2, root, root + 1, <$ty>::MAX / 2 + 1, <$ty>::MAX];
        let edges = Vec::from_iter(edges.into_iter().flat_map(|edge| [edge, !edge]));
        for (a, b) in edges.iter().flat_map(|a| edges.iter().map(|b| (*a, *b))) {
            let place = $rng.usize(..LEN);
            let row = |number: $ty| {
                std::array::from_fn::<$ty, LEN, _>(
                    |index| if index == place { number } else { $identity },
                )
            };
            let ways: [&dyn Fn() -> $ty; 3] = [
                &|| combined($wrapper(a), $wrapper(b)).0,
                &|| combined($wrapper(row(a)), $wrapper(row(b))).0[place],
                &|| combined($wrapper(row(a).to_vec()), $wrapper(row(b).to_vec())).0[place],
            ];
            for way in ways {
                match a.$checked(b) {
                    Some(result) => assert_eq!(way(), result),
                    None => says_overflow(stringify!($ty), way),
                }
            }
        }
    };
}

#[track_caller]
fn says_overflow<R>(ty: &str, work: impl FnOnce() -> R) {
    let (message, fix) = (
        panic_of(work),
        format!("of `{ty}`; use a wider type, or `Wrapping<{ty}>`"),
    );
    assert!(
        message.contains("overflow") && message.contains(&fix),
        "{message}"
    );
}

#[test]
fn every_integer_type() {
    let mut rng = fastrand::Rng::with_seed(1);
    macro_rules! each {
        ($($ty:ty),+) => {$(
            agrees!(rng, $ty, Sum, checked_add, 0);
            agrees!(rng, $ty, Prod, checked_mul, 1);
        )+};
    }
    each!(
        i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
    );
}

#[test]
fn a_row_of_structs_keeps_each_fields_type_and_rule() {
    #[derive(Clone, Copy, Debug, PartialEq, Reduce)]
    struct Signs(#[reduce(sum)] i32, #[reduce(sum)] u32);

    #[derive(Clone, Copy, Debug, PartialEq, Reduce)]
    struct Rules(#[reduce(sum)] u8, #[reduce(prod)] u8);

    #[derive(Clone, Copy, Debug, PartialEq, Reduce)]
    struct Skips(#[reduce(sum)] u8, #[reduce(skip)] u8);

    fn doubled<T: Reduce + Copy>(value: T) -> (T, T) {
        let array = combined([value; LEN], [value; LEN]);
        (
            array[LEN - 1],
            combined(vec![value; LEN], vec![value; LEN])[LEN - 1],
        )
    }

    assert_eq!(
        doubled(Signs(-1, 1 << 30)),
        (Signs(-2, 1 << 31), Signs(-2, 1 << 31))
    );
    says_overflow("u32", || doubled(Signs(0, 1 << 31)));
    assert_eq!(doubled(Rules(3, 3)), (Rules(6, 9), Rules(6, 9)));
    assert_eq!(doubled(Skips(3, 200)), (Skips(6, 200), Skips(6, 200)));
}

#[test]
fn inside_other_types() {
    #[derive(Reduce)]
    struct Unsigned(#[reduce(prod)] Complex<u8>);

    let (big, i) = (Complex::new(1_i8, 127), Complex::new(0_i8, 1));
    says_overflow("i8", || combined(Sum(big), Sum(i)));
    says_overflow("i8", || combined(Prod(big), Prod(i + i)));
    says_overflow("u8", || {
        combined(Unsigned(Complex::I), Unsigned(Complex::I))
    });
    assert_eq!(combined(Prod(big), Prod(i)).0, big * i);
    let wrapping = Prod(Complex::new(Wrapping(16_u8), Wrapping(1)));
    assert_eq!(
        combined(wrapping, wrapping).0,
        Complex::new(Wrapping(255), Wrapping(32))
    );

    says_overflow("u8", || combined(Sum(Some(200_u8)), Sum(Some(200))));
    let matrix = nalgebra::DMatrix::from_element(9, 9, 200_u8);
    says_overflow("u8", || combined(Sum(matrix.clone()), Sum(matrix)));
    let array = ndarray::Array2::from_elem((9, 9), 200_u8);
    says_overflow("u8", || combined(Sum(array.clone()), Sum(array.clone())));
    says_overflow("u8", || {
        combined(Sum(array.clone()), Sum(array.reversed_axes()))
    });

    let doubled = |moments: Moments, _| combined(moments, moments);
    let message = panic_of(|| (0..64).fold(Moments::from_iter([1.0]), doubled));
    assert!(message.contains("overflow"), "{message}");
}
