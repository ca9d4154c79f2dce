//! The identities that are not zero, such as those of `prod` and `min`, for the wrappers and for derived types.

use crate::reduce::by;
use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::num::Wrapping;
use std::time::Duration;

/// A type with a value that changes nothing under the rule `R`, which is `prod`, `min`, `max` or `and`.
///
/// Integers, floats, `bool`, `char` and `Duration` have it for each of those rules that they take. So do `Wrapping`s
/// and arrays of them, and `Option`s, `Vec`s, boxed slices and maps of anything.
#[diagnostic::on_unimplemented(
    message = "this wrapper of `{Self}` has no `Default`, as the identity of its rule is not known",
    note = "write the first value yourself, or wrap an `Option`, whose `None` is the identity of any rule"
)]
pub trait Neutral<R> {
    /// The value that changes nothing under `R`.
    fn neutral() -> Self;
}

macro_rules! identities {
    ($(#[$doc:meta])* $rule:ident $method:ident {
        errors $errors:tt reaches $reaches:tt combines $combines:tt identity [$([$($ty:ty),+] $value:expr;)*]
    }) => {$($(
        impl Neutral<by::$rule> for $ty {
            fn neutral() -> Self {
                $value
            }
        }
    )+)*};
}

for_each_rule!(identities);

impl<T: Neutral<R>, R> Neutral<R> for Wrapping<T> {
    fn neutral() -> Self {
        Self(T::neutral())
    }
}

impl<T: Neutral<R>, R, const N: usize> Neutral<R> for [T; N] {
    fn neutral() -> Self {
        std::array::from_fn(|_| T::neutral())
    }
}

/// The rules keep what only one of two such containers has, so an empty one changes nothing.
macro_rules! empty {
    ($([$($params:tt)*] $ty:ty),+) => {$(
        impl<R, $($params)*> Neutral<R> for $ty {
            fn neutral() -> Self {
                Self::default()
            }
        }
    )+};
}

empty! {
    [] (), [T: ?Sized] PhantomData<T>, [T] Option<T>, [T] Vec<T>, [T] Box<[T]>, [K, T] BTreeMap<K, T>, [K, T, S: Default] HashMap<K, T, S>
}

/// Gives other crates' types the identity of `min` or `max`. `prod` is left out, as that of matrices is not elementwise.
macro_rules! other_crates {
    ($rule:ident, $infinity:ident) => {
        #[cfg(feature = "half")]
        other_crates!($rule, [] half::f16 => Self::$infinity);
        #[cfg(feature = "half")]
        other_crates!($rule, [] half::bf16 => Self::$infinity);
        #[cfg(feature = "nalgebra")]
        other_crates!($rule, [T: Neutral<by::$rule> + nalgebra::Scalar, const R: usize, const C: usize]
            nalgebra::SMatrix<T, R, C> => Self::from_element(T::neutral()));
        #[cfg(feature = "nalgebra")]
        other_crates!($rule, [T: Neutral<by::$rule> + nalgebra::Scalar, const D: usize]
            nalgebra::Point<T, D> => Self::from(nalgebra::SVector::from_element(T::neutral())));
        #[cfg(feature = "uom")]
        other_crates!($rule, [D: uom::si::Dimension + ?Sized, U: uom::si::Units<V> + ?Sized, V: uom::num::Num + uom::Conversion<V> + Neutral<by::$rule>]
            uom::si::Quantity<D, U, V> => Self { dimension: PhantomData, units: PhantomData, value: V::neutral() });
    };
    ($rule:ident, [$($params:tt)*] $ty:ty => $value:expr) => {
        impl<$($params)*> Neutral<by::$rule> for $ty {
            fn neutral() -> Self {
                $value
            }
        }
    };
}

other_crates!(Min, INFINITY);
other_crates!(Max, NEG_INFINITY);
