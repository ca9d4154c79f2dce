//! The rules on single numbers.

use super::leaf::Leaf;
use super::plan::{Float, Plan};
use super::rule::{And, Max, Min, Or, Prod, Sum, Xor};
use std::num::{NonZero, Wrapping};

/// Implements commutative rules for each of the types, from an expression in both operands.
macro_rules! commutative {
    ([$($ty:ty),+] $rules:tt) => {$(commutative!($ty, $rules);)+};
    ($ty:ty, { $($rule:ident $method:ident |$a:ident, $b:ident| $result:expr;)+ }) => {$(
        impl $rule for $ty {
            const COMMUTATIVE: bool = true;

            #[inline]
            fn $method(&mut self, later: &Self) {
                let ($a, $b) = (*self, *later);
                *self = $result;
            }
        }
    )+};
}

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

/// Float addition, which the collectives can leave to `MPI_SUM`.
struct FloatSum;

macro_rules! float_sums {
    ($($ty:ty => $float:ident),+) => {$(
        impl Sum for $ty {
            const COMMUTATIVE: bool = true;
            const __PLAN: Plan<Self> = Plan::leaf::<FloatSum>();

            #[inline]
            fn sum(&mut self, later: &Self) {
                FloatSum::combine(self, later);
            }
        }

        impl Leaf<$ty> for FloatSum {
            const COMMUTATIVE: bool = true;
            const SUMMED: Option<Float> = Some(Float::$float);

            #[inline]
            fn combine(value: &mut $ty, later: &$ty) {
                *value += later;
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

#[cfg(feature = "complex")]
mod complex {
    use super::{Prod, Sum};
    use num_complex::Complex;

    impl<T: Sum> Sum for Complex<T> {
        const COMMUTATIVE: bool = T::COMMUTATIVE;

        #[inline]
        fn sum(&mut self, later: &Self) {
            self.re.sum(&later.re);
            self.im.sum(&later.im);
        }
    }

    commutative!([Complex<f32>, Complex<f64>] {
        Prod prod |a, b| a * b;
    });

    commutative!([Complex<i8>, Complex<i16>, Complex<i32>, Complex<i64>, Complex<i128>, Complex<isize>] {
        Prod prod |a, b| Self::new(
            a.re.wrapping_mul(b.re).wrapping_sub(a.im.wrapping_mul(b.im)),
            a.re.wrapping_mul(b.im).wrapping_add(a.im.wrapping_mul(b.re)),
        );
    });
}
