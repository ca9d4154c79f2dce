//! The rules on single numbers.

use super::by;
use super::flat::Arithmetic;
use super::plan::{Float, Plan};
use super::rule::{And, Max, Min, Or, Prod, Sum, Xor};
use std::any::type_name;
use std::num::{NonZero, Wrapping};
use std::time::Duration;

/// Implements commutative rules for each of the types, from an expression in both operands. `$plan` is
/// `number` for those that also have [`Arithmetic`], and otherwise `plain`.
macro_rules! commutative {
    ($plan:ident [$($ty:ty),+] $rules:tt) => {$(commutative!($plan $ty, $rules);)+};
    ($plan:ident $ty:ty, { $($rule:ident $method:ident |$a:ident, $b:ident| $result:expr;)+ }) => {$(
        impl $rule for $ty {
            const COMMUTATIVE: bool = true;
            const __PLAN: Plan<Self> = Plan::$plan::<by::$rule>();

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

/// Panics, which in a call of ours ends the job.
#[cold]
#[inline(never)]
pub(super) fn overflow<T>(rule: &str) -> ! {
    let name = type_name::<T>();
    panic!(
        "overflow in a `{rule}` of `{name}`; use a wider type, or `Wrapping<{name}>` if it is meant to wrap"
    )
}

/// Implements a rule for an integer from its `$checked` method. With a step, and a test of the steps'
/// carries for overflow, it also has [`Arithmetic`].
macro_rules! checked {
    ($plan:ident [$ty:ty] $rule:ident $method:ident $checked:ident) => {
        commutative!($plan [$ty] {
            $rule $method |a, b| a.$checked(b).unwrap_or_else(|| overflow::<Self>(stringify!($method)));
        });
    };
    ([$ty:ty] $rule:ident $method:ident $checked:ident, |$a:ident, $b:ident| $step:expr, |$carries:ident| $has_overflowed:expr) => {
        checked!(number [$ty] $rule $method $checked);

        impl Arithmetic<$ty> for by::$rule {
            const NAME: &'static str = concat!(stringify!($method), " ", stringify!($ty));
            type Carry = $ty;

            #[inline(always)]
            fn step($a: $ty, $b: $ty) -> ($ty, $ty) {
                $step
            }

            #[inline]
            fn check($carries: $ty) {
                if $has_overflowed {
                    overflow::<$ty>(stringify!($method));
                }
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty),+) => {
        // Only the carry's top bit counts. It is the carry out of an unsigned sum, and is set for a signed
        // one whose sign is that of neither term.
        $(checked!([$ty] Sum sum checked_add, |a, b| {
            let sum = a.wrapping_add(b);
            (sum, if <$ty>::MIN == 0 { (a & b) | ((a | b) & !sum) } else { (sum ^ a) & (sum ^ b) })
        }, |carries| carries.leading_zeros() == 0);)+
        commutative!(plain [$(Wrapping<$ty>),+] {
            Sum sum |a, b| a + b;
            Prod prod |a, b| a * b;
        });
        commutative!(plain [bool, $($ty, Wrapping<$ty>),+] {
            And and |a, b| a & b;
            Or or |a, b| a | b;
            Xor xor |a, b| a ^ b;
        });
        commutative!(plain [bool, char, $($ty, Wrapping<$ty>, NonZero<$ty>),+] {
            Min min |a, b| Ord::min(a, b);
            Max max |a, b| Ord::max(a, b);
        });
    };
}

integers!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

macro_rules! products {
    ($($ty:ty => $wide:ty),+; $($long:ty),+) => {
        // The high half of a product that fits only repeats its sign.
        $(checked!([$ty] Prod prod checked_mul, |a, b| {
            let product = a.wrapping_mul(b);
            let high = (<$wide>::from(a) * <$wide>::from(b)) >> <$ty>::BITS;
            let sign = <$wide>::from(product) >> <$ty>::BITS;
            (product, high as $ty ^ sign as $ty)
        }, |carries| carries != 0);)+
        $(checked!(plain [$long] Prod prod checked_mul);)+
    };
}

// No vector instruction gives the high half of a longer product.
products!(
    i8 => i16, i16 => i32, i32 => i64, u8 => u16, u16 => u32, u32 => u64;
    i64, i128, isize, u64, u128, usize
);

macro_rules! float_sums {
    ($($ty:ty => $float:ident),+) => {$(
        commutative!(number [$ty] {
            Sum sum |a, b| a + b;
        });

        impl Arithmetic<$ty> for by::Sum {
            const NAME: &'static str = concat!("sum ", stringify!($ty));
            const SUMMED: Option<Float> = Some(Float::$float);
            type Carry = bool;

            #[inline(always)]
            fn step(a: $ty, b: $ty) -> ($ty, bool) {
                (a + b, false)
            }

            #[inline]
            fn check(_: bool) {}
        }
    )+};
}

float_sums!(f32 => F32, f64 => F64);

// Comparing in both orders gives the same operand twice, unless they tie. Then only the sign of a
// zero can differ, and the bit operation picks it. Every NaN becomes the one `NAN`, so that the
// bits don't depend on the order. None of this branches, so it vectorises.
commutative!(plain [f32, f64] {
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

// `+=` panics on overflow, in every build.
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
