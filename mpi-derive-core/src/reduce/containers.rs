//! How the rules reach into arrays, tuples, `Option`s, `Vec`s, boxed slices and maps.

use super::by::{Listing, Rule, Sequence, Visitor, facts_of};
use super::collections::expected_new;
use super::facts::{Facts, Field, PlainParts};
use super::flat::combine_each;
use super::nested::Reduce;
use super::rule;
use super::whole::{Function, Known};
use crate::layout::bytes::swap;
use crate::layout::plain::HoldsWhole;
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::hash::{BuildHasher, Hash};
use std::iter::zip;
use std::marker::PhantomData;
use std::mem::{self, offset_of};

/// The rule `R` on each item of a container.
#[derive(Clone, Copy)]
pub struct Each<R>(pub R);

// SAFETY: an array is `N` of its element and nothing else.
unsafe impl<T, R: Rule<T>, const N: usize> Rule<[T; N]> for Each<R> {
    const FACTS: Facts = Facts::array(&R::FACTS, N);

    #[inline]
    fn combine(self, values: &mut [T; N], later: &[T; N]) {
        if const { <Self as Rule<[T; N]>>::FACTS.flat_of_array().is_some() } {
            combine_each(self.0, values, later);
        } else {
            zip(values, later).for_each(|(value, later)| self.0.combine(value, later));
        }
    }

    #[inline]
    fn combine_owned(self, values: &mut [T; N], later: &mut [T; N]) {
        combine_each_owned(self.0, values, later);
    }

    #[inline]
    fn keep_skipped(self, own: &mut [T; N], results: &mut [T; N]) {
        keep_in_each(self.0, zip(own, results));
    }

    #[inline(always)]
    unsafe fn walk(self, visitor: &mut impl Visitor) {
        // SAFETY: the visitor is at this array.
        unsafe { visitor.elements::<T, R, N>(self.0) }
    }
}

#[inline]
fn combine_each_owned<T, R: Rule<T>>(rule: R, values: &mut [T], later: &mut [T]) {
    if const { R::FACTS.flat.is_some() } {
        combine_each(rule, values, later);
    } else {
        zip(values, later).for_each(|(value, later)| rule.combine_owned(value, later));
    }
}

#[inline]
fn keep_in_each<'a, T: 'a, R: Rule<T>>(
    rule: R,
    pairs: impl Iterator<Item = (&'a mut T, &'a mut T)>,
) {
    if const { !R::FACTS.complete } {
        pairs.for_each(|(own, result)| rule.keep_skipped(own, result));
    }
}

// SAFETY: it is a leaf, which holds nothing but a `T` and a tag.
unsafe impl<T: Clone, R: Rule<T>> Rule<Option<T>> for Each<R> {
    const FACTS: Facts = Facts::container::<Option<T>>(&R::FACTS).knowing(match R::FACTS.plain {
        PlainParts::All => Some(0),
        _ => None,
    });

    #[inline]
    fn combine(self, value: &mut Option<T>, later: &Option<T>) {
        match (value.as_mut(), later) {
            (Some(value), Some(later)) => self.0.combine(value, later),
            (Some(_), None) => {}
            (None, _) => value.clone_from(later),
        }
    }

    #[inline]
    fn combine_owned(self, value: &mut Option<T>, later: &mut Option<T>) {
        match (value.as_mut(), later.as_mut()) {
            (Some(value), Some(later)) => self.0.combine_owned(value, later),
            (Some(_), None) => {}
            (None, _) => swap(value, later),
        }
    }

    #[inline]
    fn keep_skipped(self, own: &mut Option<T>, result: &mut Option<T>) {
        keep_in_each(self.0, zip(own, result));
    }
}

macro_rules! sequences {
    ($($ty:ty),+) => {$(
        // SAFETY: the facts and the walk are those of a sequence.
        unsafe impl<T: Clone, R: Rule<T>> Rule<$ty> for Each<R> {
            const FACTS: Facts = Facts::sequence::<$ty>(&R::FACTS);

            fn combine(self, value: &mut $ty, later: &$ty) {
                combine_each(self.0, value, later);
                let tail = later.iter().skip(value.len());
                append(value, tail.cloned());
            }

            fn combine_owned(self, value: &mut $ty, later: &mut $ty) {
                combine_each_owned(self.0, value, later);
                if later.len() > value.len() {
                    let tail = Vec::from(mem::take(later)).into_iter().skip(value.len());
                    append(value, tail);
                }
            }

            fn keep_skipped(self, own: &mut $ty, result: &mut $ty) {
                keep_in_each(self.0, zip(own, result));
            }

            unsafe fn walk(self, visitor: &mut impl Visitor) {
                // SAFETY: the visitor is at this sequence.
                unsafe { visitor.sequence::<$ty, R>(self.0) }
            }
        }

        // SAFETY: the slice is the elements.
        unsafe impl<T> Sequence for $ty {
            type Element = T;

            fn list(&mut self, out: &mut impl Listing) {
                out.add_slice(&[self.len()], self);
            }
        }
    )+};
}

sequences!(Vec<T>, Box<[T]>);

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
    ([$($params:tt)*] $ty:ty, $module:ident, $make_room:expr, |$later:ident| $entries:expr) => {
        // SAFETY: it is a leaf, and not plain.
        unsafe impl<T: Clone, R: Rule<T>, $($params)*> Rule<$ty> for Each<R> {
            const FACTS: Facts = Facts::container::<$ty>(&R::FACTS);

            fn combine(self, value: &mut $ty, later: &$ty) {
                $make_room(value, later);
                for (key, later) in later {
                    match value.get_mut(key) {
                        Some(value) => self.0.combine(value, later),
                        None => drop(value.insert(key.clone(), later.clone())),
                    }
                }
            }

            fn combine_owned(self, value: &mut $ty, $later: &mut $ty) {
                $make_room(value, &*$later);
                for (key, mut later) in $entries {
                    match value.entry(key) {
                        $module::Entry::Occupied(entry) => self.0.combine_owned(entry.into_mut(), &mut later),
                        $module::Entry::Vacant(entry) => _ = entry.insert(later),
                    }
                }
            }

            fn keep_skipped(self, own: &mut $ty, result: &mut $ty) {
                if const { !R::FACTS.complete } {
                    for (key, result) in result {
                        if let Some(own) = own.get_mut(key) {
                            self.0.keep_skipped(own, result);
                        }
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

/// A tuple of rules is the rule of a tuple.
macro_rules! tuple {
    ($($part:ident $rule:ident $index:tt)+) => {
        // SAFETY: the facts and the walk have the tuple's fields, in order.
        unsafe impl<$($part, $rule: Rule<$part>),+> Rule<($($part,)+)> for ($($rule,)+) {
            const FACTS: Facts = Facts::fields::<($($part,)+)>(&[$(Field::new($index, stringify!($index), $rule::FACTS)),+], false);

            #[inline]
            fn combine(self, value: &mut ($($part,)+), later: &($($part,)+)) {
                $(self.$index.combine(&mut value.$index, &later.$index);)+
            }

            #[inline]
            fn combine_owned(self, value: &mut ($($part,)+), later: &mut ($($part,)+)) {
                $(self.$index.combine_owned(&mut value.$index, &mut later.$index);)+
            }

            #[inline]
            fn keep_skipped(self, own: &mut ($($part,)+), result: &mut ($($part,)+)) {
                $(self.$index.keep_skipped(&mut own.$index, &mut result.$index);)+
            }

            #[inline(always)]
            unsafe fn walk(self, visitor: &mut impl Visitor) {
                tuple!(@walk self visitor ($($part,)+), $($index)+);
            }
        }
    };
    (@walk $rules:ident $visitor:ident $tuple:ty, $($index:tt)+) => {
        // SAFETY: the visitor is at the tuple, whose fields are aligned as it is.
        unsafe { $($visitor.field($rules.$index, "", offset_of!($tuple, $index));)+ }
    };
}

for_each_tuple!(tuple);

/// Gives a type the public trait `$rule`, as `$inner` combines it.
macro_rules! reach {
    ($rule:path, $method:ident, [$($params:tt)*] $ty:ty $(where [$($clause:tt)+])?, $inner:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($params)*> $rule for $ty $(where $($clause)+)? {
            const COMMUTATIVE: bool = facts_of(<Self as $rule>::__rule).commutative;

            #[inline]
            fn $method(&mut self, later: &Self) {
                <Self as $rule>::__rule().combine(self, later);
            }

            #[inline(always)]
            fn __rule() -> impl Rule<Self> {
                $inner
            }
        }
    };
}

#[cfg(any(
    feature = "complex",
    feature = "nalgebra",
    feature = "ndarray",
    feature = "uom"
))]
pub(super) use reach;

/// The rule of a type without data, which does nothing, whichever rule is asked for.
#[inline(always)]
fn nothing<T: HoldsWhole>() -> impl Rule<T> {
    Known(Function::<_, true>(|_: &mut T, _: &T| {}))
}

/// For one row of the table of rules: gives each container the rule's trait if its items have it.
macro_rules! reaches {
    ($(#[$doc:meta])* $rule:ident $method:ident { errors $errors:tt reaches $kinds:tt $($rest:tt)+ }) => {
        reaches!(rule::$rule, $method, $kinds);
    };
    ($rule:path, $method:ident, [$($kind:ident)*]) => {
        reach!($rule, $method, [T: ?Sized] PhantomData<T>, nothing());
        reach!($rule, $method, [T: $rule + Clone] Option<T>, Each(T::__rule()));
        reach!($rule, $method, [T: $rule + Clone, K: Ord + Clone] BTreeMap<K, T>, Each(T::__rule()));
        reach!($rule, $method, [T: $rule + Clone, K: Eq + Hash + Clone, S: BuildHasher] HashMap<K, T, S>, Each(T::__rule()));
        $(reaches!($rule, $method, $kind);)*
    };
    ($rule:path, $method:ident, sequences) => {
        reach!($rule, $method, [] (), nothing());
        reach!($rule, $method, [T: $rule, const N: usize] [T; N], Each(T::__rule()));
        reach!($rule, $method, [T: $rule + Clone] Vec<T>, Each(T::__rule()));
        reach!($rule, $method, [T: $rule + Clone] Box<[T]>, Each(T::__rule()));
    };
    ($rule:path, $method:ident, tuples) => {
        for_each_tuple!(reaches { $rule, $method, });
    };
    ($rule:path, $method:ident, $($part:ident $unused:ident $index:tt)+) => {
        reach!($rule, $method, [$($part: $rule),+] ($($part,)+), ($($part::__rule(),)+));
    };
}

for_each_rule!(reaches);
reaches!(Reduce, combine, [sequences tuples]);
