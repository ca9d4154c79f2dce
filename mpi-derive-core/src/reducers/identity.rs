//! The trait `Identity`, and where its derived impls get each field's value.

use super::exact_sum::ExactSum;
use super::moments::Moments;
use super::neutral::Neutral;
use crate::layout::probe::Probe;
use crate::reduce::{by, rule};
use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::marker::PhantomData;

/// The value that changes nothing in a reduction. Start from it, so that a rank with no items has no effect.
///
/// `#[derive(Reduce)]` implements this if [each rule has such a value](crate::manual::reduce#ranks-with-no-items).
/// A derived `Default` is not the same, as its 0 would win a `min`.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Debug, PartialEq, Reduce)]
/// struct Step { #[reduce(sum)] mass: f64, #[reduce(min)] dt: f64 }
///
/// assert_eq!(Step::identity(), Step { mass: 0.0, dt: f64::INFINITY });
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no known identity",
    note = "`first`, `last`, `with`, `ArgMin` and `ArgMax` have none; wrap such a value in an `Option`, whose `None` is the identity of any rule, or implement `Identity` yourself"
)]
pub trait Identity {
    /// The value that changes nothing. Skipped fields take their `Default`.
    #[must_use]
    fn identity() -> Self;
}

macro_rules! by_default {
    ($([$($params:tt)*] $ty:ty),+) => {$(
        impl<$($params)*> Identity for $ty {
            fn identity() -> Self {
                Self::default()
            }
        }
    )+};
}

by_default! {
    [] (), [] ExactSum, [] Moments, [T: ?Sized] PhantomData<T>, [T] Option<T>, [T] Vec<T>, [T] Box<[T]>,
    [K, T] BTreeMap<K, T>, [K, T, S: Default] HashMap<K, T, S>
}

impl<T: Identity, const N: usize> Identity for [T; N] {
    fn identity() -> Self {
        std::array::from_fn(|_| T::identity())
    }
}

macro_rules! tuple {
    ($($part:ident $unused:ident $index:tt)+) => {
        impl<$($part: Identity),+> Identity for ($($part,)+) {
            fn identity() -> Self {
                ($($part::identity(),)+)
            }
        }
    };
}

for_each_tuple!(tuple);

/// The marker of a rule that has an identity for a field of type `T`.
///
/// Each bound of a derived impl has a `NUMBER` of its own, as the compiler can't choose between two bounds
/// that only differ in a lifetime.
#[diagnostic::on_unimplemented(
    message = "the rule of this struct's `{T}` field has no known identity",
    note = "wrap the field in an `Option`, whose `None` is the identity of any rule, or write the first value yourself"
)]
pub trait Supplies<T, const NUMBER: usize> {
    /// The rule's identity for a `T`.
    fn supply() -> T;
}

macro_rules! supplies {
    // An identity that the rule's row does not give is zero or empty, as a type's `Default` is.
    ($(#[$doc:meta])* $rule:ident $method:ident { errors $e:tt reaches $r:tt combines $c:tt identity [] }) => {
        supplies!(by::$rule, [Default], T::default());
    };
    ($(#[$doc:meta])* $rule:ident $method:ident { $($row:tt)+ }) => {
        supplies!(by::$rule, [Neutral<by::$rule>], T::neutral());
    };
    ($marker:ty, [$($bounds:tt)+], $value:expr) => {
        impl<T: $($bounds)+, const NUMBER: usize> Supplies<T, NUMBER> for $marker {
            #[inline]
            fn supply() -> T {
                $value
            }
        }
    };
}

for_each_rule!(supplies);
supplies!(by::Nested, [Identity], T::identity());
supplies!(Skip, [Default], T::default());
supplies!(Zero<false>, [Default], T::default());
supplies!(Zero<true>, [iter::Sum], iter::empty::<T>().sum());

/// The marker of a skipped field.
pub struct Skip;

/// The marker of a `sum` that may fall back on an operator. Such a type's `Default` need not be zero: that of
/// glam's matrices is the unit matrix. So if the type has `iter::Sum`, its identity is the sum of an empty
/// iterator.
pub struct Zero<const SUMS_NOTHING: bool>;

/// The answers for a type that no inherent item of [`Probe`] covers.
pub trait NoSum {
    /// Whether the type has the trait of `sum`.
    const HAS_SUM_RULE: bool = false;
    /// Whether the type has a fixed size and `iter::Sum`. A dynamic matrix would panic on an empty iterator.
    const SUMS_ITERATORS: bool = false;
}

impl<T> NoSum for Probe<T> {}

impl<T: rule::Sum> Probe<T> {
    /// The type has the trait of `sum`.
    pub const HAS_SUM_RULE: bool = true;
}

impl<T: Copy + iter::Sum> Probe<T> {
    /// The type has a fixed size and `iter::Sum`.
    pub const SUMS_ITERATORS: bool = true;
}
