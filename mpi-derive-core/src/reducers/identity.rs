//! The identities that are not zero, for the `Default` of such wrappers as `Prod` and `Min`.

use crate::reduce::by;
use std::collections::{BTreeMap, HashMap};
use std::num::Wrapping;
use std::time::Duration;

/// A type with a value that changes nothing under the rule `R`.
#[diagnostic::on_unimplemented(
    message = "this wrapper of `{Self}` has no `Default`, as the identity of its rule is not known",
    note = "write the first value yourself, or wrap an `Option`, whose `None` is the identity of any rule"
)]
pub trait Identity<R> {
    /// That value.
    fn identity() -> Self;
}

macro_rules! identities {
    ($(#[$doc:meta])* $rule:ident $method:ident {
        errors $errors:tt reaches $reaches:tt combines $combines:tt identity [$([$($ty:ty),+] $value:expr;)*]
    }) => {$($(
        impl Identity<by::$rule> for $ty {
            fn identity() -> Self {
                $value
            }
        }
    )+)*};
}

for_each_rule!(identities);

impl<T: Identity<R>, R> Identity<R> for Wrapping<T> {
    fn identity() -> Self {
        Self(T::identity())
    }
}

impl<T: Identity<R>, R, const N: usize> Identity<R> for [T; N] {
    fn identity() -> Self {
        std::array::from_fn(|_| T::identity())
    }
}

/// The rules keep what only one of two such containers has, so an empty one changes nothing.
macro_rules! empty {
    ($([$($params:tt)*] $ty:ty),+) => {$(
        impl<R, $($params)*> Identity<R> for $ty {
            fn identity() -> Self {
                Self::default()
            }
        }
    )+};
}

empty! {
    [T] Option<T>, [T] Vec<T>, [T] Box<[T]>, [K, T] BTreeMap<K, T>, [K, T, S: Default] HashMap<K, T, S>
}
