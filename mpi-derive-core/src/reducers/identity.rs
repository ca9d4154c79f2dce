//! The identities that are not zero, for the `Default` of `Prod`, `Min`, `Max` and `And`.

use crate::reduce::by::{And, Max, Min, Prod};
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
    ([$($ty:ty),+] $rules:tt) => {$(identities!($ty, $rules);)+};
    ($ty:ty, { $($rule:ident $value:expr),+ }) => {$(
        impl Identity<$rule> for $ty {
            fn identity() -> Self {
                $value
            }
        }
    )+};
}

identities!([i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize] {
    Prod 1, Min Self::MAX, Max Self::MIN, And !0
});
identities!([f32, f64] { Prod 1.0, Min Self::INFINITY, Max Self::NEG_INFINITY });
identities!([bool] { Min true, Max false, And true });
identities!([char, Duration] { Min Self::MAX, Max Self::default() });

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
