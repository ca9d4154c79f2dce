//! How the rules reach into arrays, tuples, `Option`s, `Vec`s and maps.

use super::by::{self, Each};
use super::leaf::{Leaf, swap};
use super::plan::{Field, Plan, Ruled};
use super::walk::{absorb, adopt, combine};
use super::{Reduce, rule};
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::mem::{self, offset_of};

impl<T: Ruled<R>, R, const N: usize> Ruled<Each<R>> for [T; N] {
    const PLAN: Plan<Self> = Plan::elements::<R>();
}

/// Makes `$ty` a leaf that holds `T`s. The block calls `lend_skipped` on those that both values have.
macro_rules! container {
    ([$($params:tt)*] $ty:ty, |$value:ident, $result:ident| $adopt_each:block $($methods:tt)+) => {
        impl<T: Ruled<R> + Clone, R, $($params)*> Ruled<Each<R>> for $ty {
            const PLAN: Plan<Self> = Plan::leaf::<Each<R>>();
        }

        impl<T: Ruled<R> + Clone, R, $($params)*> Leaf<$ty> for Each<R> {
            const COMMUTATIVE: bool = T::PLAN.node.commutative;
            const COMPLETE: bool = T::PLAN.node.complete;

            $($methods)+

            #[inline]
            fn adopt($value: &mut $ty, $result: &mut $ty) {
                if !T::PLAN.node.complete $adopt_each
                swap($value, $result);
            }
        }
    };
}

/// Puts the skipped fields of `own` into `result`.
fn lend_skipped<R, T: Ruled<R>>(own: &mut T, result: &mut T) {
    adopt::<R, T>(own, result);
    swap(own, result);
}

container! {
    [] Option<T>,
    |value, result| {
        if let (Some(own), Some(result)) = (value.as_mut(), result.as_mut()) {
            lend_skipped::<R, T>(own, result);
        }
    }

    #[inline]
    fn combine(value: &mut Option<T>, later: &Option<T>) {
        match (value.as_mut(), later) {
            (Some(value), Some(later)) => combine::<R, T>(value, later),
            (Some(_), None) => {}
            (None, _) => value.clone_from(later),
        }
    }

    #[inline]
    fn absorb(value: &mut Option<T>, later: &mut Option<T>) {
        match (value.as_mut(), later.as_mut()) {
            (Some(value), Some(later)) => absorb::<R, T>(value, later),
            (Some(_), None) => {}
            (None, _) => swap(value, later),
        }
    }
}

container! {
    [] Vec<T>,
    |value, result| {
        value.iter_mut().zip(&mut *result).for_each(|(own, result)| lend_skipped::<R, T>(own, result));
    }

    fn combine(value: &mut Vec<T>, later: &Vec<T>) {
        value.iter_mut().zip(later).for_each(|(value, later)| combine::<R, T>(value, later));
        value.extend_from_slice(&later[value.len().min(later.len())..]);
    }

    fn absorb(value: &mut Vec<T>, later: &mut Vec<T>) {
        value.iter_mut().zip(&mut *later).for_each(|(value, later)| absorb::<R, T>(value, later));
        let tail = later.drain(value.len().min(later.len())..);
        value.reserve_exact(tail.len());
        value.extend(tail);
    }
}

macro_rules! map {
    ($params:tt $ty:ty, $module:ident, |$later:ident| $entries:expr) => {
        container! {
            $params $ty,
            |value, result| {
                for (key, result) in &mut *result {
                    if let Some(own) = value.get_mut(key) {
                        lend_skipped::<R, T>(own, result);
                    }
                }
            }

            fn combine(value: &mut $ty, later: &$ty) {
                for (key, later) in later {
                    match value.get_mut(key) {
                        Some(value) => combine::<R, T>(value, later),
                        None => drop(value.insert(key.clone(), later.clone())),
                    }
                }
            }

            fn absorb(value: &mut $ty, $later: &mut $ty) {
                for (key, mut later) in $entries {
                    match value.entry(key) {
                        $module::Entry::Occupied(entry) => absorb::<R, T>(entry.into_mut(), &mut later),
                        $module::Entry::Vacant(entry) => _ = entry.insert(later),
                    }
                }
            }
        }
    };
}

map!([K: Eq + Hash + Clone, S: BuildHasher] HashMap<K, T, S>, hash_map, |later| later.drain());
map!([K: Ord + Clone] BTreeMap<K, T>, btree_map, |later| mem::take(later));

/// Gives a container the public trait of a rule that its contents have.
macro_rules! reach {
    ($rule:path, $by:ident, $method:ident, [$($params:tt)*] $ty:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($params)*> $rule for $ty {
            const COMMUTATIVE: bool = <Self as $rule>::__PLAN.is_commutative();
            const __PLAN: Plan<Self> = <Self as Ruled<Each<by::$by>>>::PLAN;

            #[inline]
            fn $method(&mut self, later: &Self) {
                combine::<Each<by::$by>, Self>(self, later);
            }
        }
    };
}

// A type without data has no fields to combine, whatever the rule.
impl<R> Ruled<Each<R>> for () {
    // SAFETY: `()` has no fields.
    const PLAN: Plan<Self> = unsafe { Plan::fields::<Each<R>>(&[], false) };
}

impl<T: ?Sized, R> Ruled<Each<R>> for PhantomData<T> {
    // SAFETY: `PhantomData` has no fields.
    const PLAN: Plan<Self> = unsafe { Plan::fields::<Each<R>>(&[], false) };
}

macro_rules! reach_all {
    ($($rule:path, $by:ident, $method:ident;)+) => {$(
        reach!($rule, $by, $method, [] ());
        reach!($rule, $by, $method, [T: ?Sized] PhantomData<T>);
        reach!($rule, $by, $method, [T: $rule, const N: usize] [T; N]);
        reach!($rule, $by, $method, [T: $rule + Clone] Option<T>);
        reach!($rule, $by, $method, [T: $rule + Clone] Vec<T>);
        reach!($rule, $by, $method, [T: $rule + Clone, K: Ord + Clone] BTreeMap<K, T>);
        reach!($rule, $by, $method, [T: $rule + Clone, K: Eq + Hash + Clone, S: BuildHasher] HashMap<K, T, S>);
    )+};
}

reach_all! {
    Reduce, Nested, combine;
    rule::Sum, Sum, sum;
    rule::Prod, Prod, prod;
    rule::Min, Min, min;
    rule::Max, Max, max;
    rule::And, And, and;
    rule::Or, Or, or;
    rule::Xor, Xor, xor;
}

// `Vec` has its own `concat`, so these two rules stop there.
macro_rules! reach_collections {
    ($($rule:path, $by:ident, $method:ident;)+) => {$(
        reach!($rule, $by, $method, [T: ?Sized] PhantomData<T>);
        reach!($rule, $by, $method, [T: $rule + Clone] Option<T>);
        reach!($rule, $by, $method, [T: $rule + Clone, K: Ord + Clone] BTreeMap<K, T>);
        reach!($rule, $by, $method, [T: $rule + Clone, K: Eq + Hash + Clone, S: BuildHasher] HashMap<K, T, S>);
    )+};
}

reach_collections! {
    rule::Concat, Concat, concat;
    rule::Union, Union, union;
}

// `min` and `max` are left out: on a tuple, they could as well mean the lexicographic order.
macro_rules! tuple {
    ($($part:ident $index:tt)+) => {
        impl<R, $($part: Ruled<R>),+> Ruled<Each<R>> for ($($part,)+) {
            // SAFETY: these are the tuple's fields, and this is the constant that `fields` names.
            const PLAN: Plan<Self> = unsafe {
                Plan::fields::<Each<R>>(&[$(Field::new($index, offset_of!(Self, $index), $part::PLAN)),+], false)
            };
        }

        reach!(Reduce, Nested, combine, [$($part: Reduce),+] ($($part,)+));
        reach!(rule::Sum, Sum, sum, [$($part: rule::Sum),+] ($($part,)+));
        reach!(rule::Prod, Prod, prod, [$($part: rule::Prod),+] ($($part,)+));
        reach!(rule::And, And, and, [$($part: rule::And),+] ($($part,)+));
        reach!(rule::Or, Or, or, [$($part: rule::Or),+] ($($part,)+));
        reach!(rule::Xor, Xor, xor, [$($part: rule::Xor),+] ($($part,)+));
    };
}

for_each_tuple!(tuple);
