//! The rules as types, for [`Ruled`]. Those that are traits get their impls in [`rule`](super::rule).

use super::leaf::{Leaf, With, swap};
use super::plan::{Plan, Ruled};
use super::{Reduce, walk};
use std::marker::PhantomData;

macro_rules! markers {
    ($($name:ident)+) => {$(
        #[doc = concat!("The rule `", stringify!($name), "`.")]
        pub struct $name;
    )+};
}

markers!(Sum Prod Min Max And Or Xor Concat Union First Last Nested);

/// The rule `R` on each part of a container.
pub struct Each<R>(PhantomData<R>);

/// The `NUMBER`th `with` function of `Owner`.
pub struct Function<Owner, const NUMBER: usize>(PhantomData<Owner>);

/// The rule `R` on a field that holds its own struct, whose plan can't be read while it is being
/// computed. It assumes the worst, which is always correct.
pub struct Deferred<R>(PhantomData<R>);

impl Nested {
    /// The plan for `T`. Its bound gives the trait's own advice.
    pub const fn plan<T: Reduce>() -> Plan<T> {
        T::__PLAN
    }
}

impl<T: Reduce> Ruled<Nested> for T {
    const PLAN: Plan<T> = T::__PLAN;
}

impl<T: Reduce> Leaf<T> for Nested {
    const COMMUTATIVE: bool = T::COMMUTATIVE;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        value.combine(later);
    }
}

impl<T> Leaf<T> for First {
    const COMMUTATIVE: bool = false;

    #[inline]
    fn combine(_: &mut T, _: &T) {}
}

impl<T: Clone> Leaf<T> for Last {
    const COMMUTATIVE: bool = false;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        value.clone_from(later);
    }

    #[inline]
    fn absorb(value: &mut T, later: &mut T) {
        swap(value, later);
    }
}

impl<T, Owner: With<T, NUMBER>, const NUMBER: usize> Ruled<Function<Owner, NUMBER>> for T {
    const PLAN: Plan<T> = Plan::leaf::<Function<Owner, NUMBER>>();
}

impl<T: Ruled<R>, R> Ruled<Deferred<R>> for T {
    const PLAN: Plan<T> = Plan::leaf::<Deferred<R>>();
}

impl<T: Ruled<R>, R> Leaf<T> for Deferred<R> {
    const COMMUTATIVE: bool = false;
    const COMPLETE: bool = false;

    fn combine(value: &mut T, later: &T) {
        walk::combine::<R, T>(value, later);
    }

    fn absorb(value: &mut T, later: &mut T) {
        walk::absorb::<R, T>(value, later);
    }

    fn adopt(value: &mut T, result: &mut T) {
        walk::adopt::<R, T>(value, result);
    }
}
