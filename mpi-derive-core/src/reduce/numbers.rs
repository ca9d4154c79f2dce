//! The rules on single numbers.

use super::by;
use super::plan::{Float, Plan};
use super::rule::{And, Max, Min, Or, Prod, Sum, Xor};
use std::num::{NonZero, Wrapping};
use std::time::Duration;

/// Implements commutative rules for each of the types, from an expression in both operands.
macro_rules! commutative {
    ([$($ty:ty),+] $rules:tt) => {$(commutative!($ty, $rules);)+};
    ($ty:ty, { $($rule:ident $method:ident |$a:ident, $b:ident| $result:expr;)+ }) => {$(
        impl $rule for $ty {
            const COMMUTATIVE: bool = true;
            const __PLAN: Plan<Self> = Plan::plain::<by::$rule>();

            #[inline]
            fn $method(&mut self, later: &Self) {
                let ($a, $b) = (*self, *later);
                *self = $result;
            }
        }
    )+};
}

#[cfg(any(feature = "complex", feature = "half"))]
pub(super) use commutative;

macro_rules! integers {
    ($($ty:ty),+) => {
        commutative!([$($ty),+] {
            Sum sum |a, b| a.wrapping_add(b);
            Prod prod |a, b| a.wrapping_mul(b);
        });
        commutative!([$(Wrapping<$ty>),+] {
            Sum sum |a, b| a + b;
            Prod prod |a, b| a * b;
        });
        commutative!([bool, $($ty, Wrapping<$ty>),+] {
            And and |a, b| a & b;
            Or or |a, b| a | b;
            Xor xor |a, b| a ^ b;
        });
        commutative!([bool, char, $($ty, Wrapping<$ty>, NonZero<$ty>),+] {
            Min min |a, b| Ord::min(a, b);
            Max max |a, b| Ord::max(a, b);
        });
    };
}

integers!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

macro_rules! float_sums {
    ($($ty:ty => $float:ident),+) => {$(
        impl Sum for $ty {
            const COMMUTATIVE: bool = true;
            // SAFETY: the type is that float.
            const __PLAN: Plan<Self> = unsafe { Plan::plain::<by::Sum>().summing(Float::$float) };

            #[inline]
            fn sum(&mut self, later: &Self) {
                *self += later;
            }
        }
    )+};
}

float_sums!(f32 => F32, f64 => F64);

// Comparing in both orders gives the same operand twice, unless they tie. Then only the sign of a
// zero can differ, and the bit operation picks it. Every NaN becomes the one `NAN`, so that the
// bits don't depend on the order. None of this branches, so it vectorises.
commutative!([f32, f64] {
    Prod prod |a, b| a * b;
    Min min |a, b| {
        let bits = (if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits();
        if a.is_nan() | b.is_nan() { Self::NAN } else { Self::from_bits(bits) }
    };
    Max max |a, b| {
        let bits = (if a > b { a } else { b }).to_bits() & (if b > a { b } else { a }).to_bits();
        if a.is_nan() | b.is_nan() { Self::NAN } else { Self::from_bits(bits) }
    };
});

// `+=`, which panics on overflow, and `Ord`: a field of this type means the same as any other that
// falls back on its operators.
impl Sum for Duration {
    const COMMUTATIVE: bool = true;
    const __PLAN: Plan<Self> = Plan::plain::<by::Sum>();

    fn sum(&mut self, later: &Self) {
        *self += *later;
    }
}

impl Min for Duration {
    const __PLAN: Plan<Self> = Plan::plain::<by::Min>();

    fn min(&mut self, later: &Self) {
        *self = Ord::min(*self, *later);
    }
}

impl Max for Duration {
    const __PLAN: Plan<Self> = Plan::plain::<by::Max>();

    fn max(&mut self, later: &Self) {
        *self = Ord::max(*self, *later);
    }
}
