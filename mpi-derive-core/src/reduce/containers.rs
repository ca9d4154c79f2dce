//! How the rules reach into arrays, tuples, `Option`s, `Vec`s, boxed slices and maps.

use super::by::{self, Each};
use super::collections::expected_new;
use super::leaf::{Combine, Sequence, swap};
use super::nested::Reduce;
use super::plan::{Field, Listing, Plan, Ruled};
use super::rule;
use super::values::{combine, combine_each, combine_owned, lend_skipped};
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::mem::{self, offset_of};

impl<T: Ruled<R>, R, const N: usize> Ruled<Each<R>> for [T; N] {
    const PLAN: Plan<Self> = Plan::elements::<R>();
}

/// Makes `$ty` a leaf that holds `T`s. The block calls `lend_skipped` on those that both values have.
macro_rules! container {
    ([$($params:tt)*] $ty:ty, $plan:expr, |$value:ident, $result:ident| $lend_each:block $($methods:tt)+) => {
        impl<T: Ruled<R> + Clone, R, $($params)*> Ruled<Each<R>> for $ty {
            const PLAN: Plan<Self> = $plan;
        }

        impl<T: Ruled<R> + Clone, R, $($params)*> Combine<$ty> for Each<R> {
            const COMMUTATIVE: bool = T::PLAN.node.commutative;
            const COMPLETE: bool = T::PLAN.node.complete;

            $($methods)+

            #[inline]
            fn take_result($value: &mut $ty, $result: &mut $ty) {
                if !T::PLAN.node.complete $lend_each
                swap($value, $result);
            }
        }
    };
}

container! {
    [] Option<T>,
    // SAFETY: an `Option` holds a `T` and a tag.
    unsafe { Plan::container::<Each<R>, T, R>().inline::<T, R>() },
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
    fn combine_owned(value: &mut Option<T>, later: &mut Option<T>) {
        match (value.as_mut(), later.as_mut()) {
            (Some(value), Some(later)) => combine_owned::<R, T>(value, later),
            (Some(_), None) => {}
            (None, _) => swap(value, later),
        }
    }
}

macro_rules! sequence {
    ($($ty:ty),+) => {$(
        container! {
            [] $ty,
            Plan::sequence::<Each<R>, R>(),
            |value, result| {
                let pairs = value.iter_mut().zip(result.iter_mut());
                pairs.for_each(|(own, result)| lend_skipped::<R, T>(own, result));
            }

            fn combine(value: &mut $ty, later: &$ty) {
                combine_each::<R, T>(value, later);
                let tail = later.iter().skip(value.len());
                append(value, tail.cloned());
            }

            fn combine_owned(value: &mut $ty, later: &mut $ty) {
                if const { T::PLAN.node.flat.is_some() } {
                    combine_each::<R, T>(value, later);
                } else {
                    let pairs = value.iter_mut().zip(later.iter_mut());
                    pairs.for_each(|(value, later)| combine_owned::<R, T>(value, later));
                }
                if later.len() > value.len() {
                    let tail = Vec::from(mem::take(later)).into_iter().skip(value.len());
                    append(value, tail);
                }
            }
        }

        // SAFETY: the slice is the elements.
        unsafe impl<T> Sequence for $ty {
            type Element = T;

            fn list(&mut self, out: &mut Listing) {
                out.add_shape(&[self.len()]);
                out.add_elements(self);
            }
        }
    )+};
}

sequence!(Vec<T>, Box<[T]>);

fn append<T, S: Default + From<Vec<T>> + Into<Vec<T>>>(
    sequence: &mut S,
    tail: impl ExactSizeIterator<Item = T>,
) {
    let mut all: Vec<T> = mem::take(sequence).into();
    all.reserve_exact(tail.len());
    all.extend(tail);
    *sequence = all.into();
}

macro_rules! map {
    ($params:tt $ty:ty, $module:ident, $make_room:expr, |$later:ident| $entries:expr) => {
        container! {
            $params $ty,
            Plan::container::<Each<R>, T, R>(),
            |value, result| {
                for (key, result) in &mut *result {
                    if let Some(own) = value.get_mut(key) {
                        lend_skipped::<R, T>(own, result);
                    }
                }
            }

            fn combine(value: &mut $ty, later: &$ty) {
                $make_room(value, later);
                for (key, later) in later {
                    match value.get_mut(key) {
                        Some(value) => combine::<R, T>(value, later),
                        None => drop(value.insert(key.clone(), later.clone())),
                    }
                }
            }

            fn combine_owned(value: &mut $ty, $later: &mut $ty) {
                $make_room(value, &*$later);
                for (key, mut later) in $entries {
                    match value.entry(key) {
                        $module::Entry::Occupied(entry) => combine_owned::<R, T>(entry.into_mut(), &mut later),
                        $module::Entry::Vacant(entry) => _ = entry.insert(later),
                    }
                }
            }
        }
    };
}

map!([K: Eq + Hash + Clone, S: BuildHasher] HashMap<K, T, S>, hash_map, make_room, |later| later.drain());
map!([K: Ord + Clone] BTreeMap<K, T>, btree_map, (|_: &mut _, _| ()), |later| mem::take(later));

fn make_room<K: Eq + Hash, T, S: BuildHasher>(
    map: &mut HashMap<K, T, S>,
    later: &HashMap<K, T, S>,
) {
    map.reserve(expected_new(later.keys(), |key| map.contains_key(key)));
}

/// Gives a container the public trait of a rule that its contents have.
macro_rules! reach {
    ($rule:path, $by:ident, $method:ident, [$($params:tt)*] $ty:ty $(where $($clause:tt)+)?) => {
        #[diagnostic::do_not_recommend]
        impl<$($params)*> $rule for $ty $(where $($clause)+)? {
            const COMMUTATIVE: bool = <Self as $rule>::__PLAN.is_commutative();
            const __PLAN: Plan<Self> = <Self as Ruled<Each<by::$by>>>::PLAN;

            #[inline]
            fn $method(&mut self, later: &Self) {
                $crate::reduce::values::combine::<Each<by::$by>, Self>(self, later);
            }
        }
    };
}

#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
pub(super) use reach;

// A type without data has no fields to combine, whatever the rule.
impl<R> Ruled<Each<R>> for () {
    // SAFETY: `()` has no fields.
    const PLAN: Plan<Self> = unsafe { Plan::fields(&[], false) };
}

impl<T: ?Sized, R> Ruled<Each<R>> for PhantomData<T> {
    // SAFETY: `PhantomData` has no fields.
    const PLAN: Plan<Self> = unsafe { Plan::fields(&[], false) };
}

macro_rules! reach_all {
    ($($rule:path, $by:ident, $method:ident;)+) => {$(
        reach!($rule, $by, $method, [] ());
        reach!($rule, $by, $method, [T: ?Sized] PhantomData<T>);
        reach!($rule, $by, $method, [T: $rule, const N: usize] [T; N]);
        reach!($rule, $by, $method, [T: $rule + Clone] Option<T>);
        reach!($rule, $by, $method, [T: $rule + Clone] Vec<T>);
        reach!($rule, $by, $method, [T: $rule + Clone] Box<[T]>);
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
            // SAFETY: these are the tuple's fields.
            const PLAN: Plan<Self> = unsafe {
                Plan::fields(&[$(Field::new("", $index, offset_of!(Self, $index), $part::PLAN)),+], false)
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
