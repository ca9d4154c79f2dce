//! The rules on single numbers, from the rows of the table.

use super::by::{self, Rule};
use super::flat::{Number, overflow};
use super::rule;
use super::whole::Known;
use std::num::{NonZero, Wrapping};
use std::time::Duration;

/// Implements a rule for each of the types, from an expression in both operands.
macro_rules! on_numbers {
    ($rule:ident $method:ident, commutative $commutative:literal, $leaf:ident [$($ty:ty),+] |$a:ident, $b:ident| $result:expr) => {$(
        impl rule::$rule for $ty {
            const COMMUTATIVE: bool = $commutative;

            #[inline]
            fn $method(&mut self, later: &Self) {
                let ($a, $b) = (*self, *later);
                *self = $result;
            }

            #[inline(always)]
            fn __rule() -> impl Rule<Self> {
                $leaf(by::$rule)
            }
        }
    )+};
}

#[cfg(any(feature = "complex", feature = "half"))]
pub(super) use on_numbers;

macro_rules! row {
    ($(#[$doc:meta])* $rule:ident $method:ident {
        errors $errors:tt reaches $reaches:tt
        combines [$($leaf:ident $types:tt |$a:ident, $b:ident| $result:expr;)*]
        identity $identity:tt
    }) => {$(
        on_numbers!($rule $method, commutative true, $leaf $types |$a, $b| $result);
    )*};
}

for_each_rule!(row);

on_numbers!(Min min, commutative false, Known [Duration] |a, b| Ord::min(a, b));
on_numbers!(Max max, commutative false, Known [Duration] |a, b| Ord::max(a, b));
