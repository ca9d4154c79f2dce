//! The rules `concat` and `union`.

use super::by::Rule;
use super::facts::Facts;
use super::rule::{Concat, Union};
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, Hash};
use std::mem;

/// An estimate of how many of one hash table's `keys` another table lacks. It is seldom too low.
///
/// Inserting one table into a smaller one that hashes alike can take quadratic time, so there must be
/// room first. Room for all the keys would double a table that has most of them already.
pub(super) fn expected_new<K>(
    keys: impl ExactSizeIterator<Item = K>,
    is_known: impl Fn(K) -> bool,
) -> usize {
    const SAMPLE: usize = 1024;
    let len = keys.len();
    if len <= SAMPLE {
        return 0;
    }
    let known = keys.step_by(len / SAMPLE).take(SAMPLE).map(is_known);
    let new = known.filter(|is_known| !is_known).count();
    (len.div_ceil(SAMPLE) * (new + new / 16)).min(len)
}

/// Adds the later collection's items: clones if it is borrowed, or the items themselves.
#[derive(Clone, Copy)]
struct Extending;

macro_rules! extending {
    ($(
        $rule:ident $method:ident, commutative $commutative:literal, [$($params:tt)*] $ty:ty,
        |$value:ident, $later:ident| $cloning:expr, $moving:expr;
    )+) => {$(
        impl<$($params)*> $rule for $ty {
            const COMMUTATIVE: bool = $commutative;

            fn $method(&mut self, later: &Self) {
                Extending.combine(self, later);
            }

            fn __rule() -> impl Rule<Self> {
                Extending
            }
        }

        // SAFETY: the facts of a leaf claim nothing but its size.
        unsafe impl<$($params)*> Rule<$ty> for Extending {
            const FACTS: Facts = Facts::leaf::<$ty>($commutative, false);

            fn combine(self, $value: &mut $ty, $later: &$ty) {
                $cloning;
            }

            fn combine_owned(self, $value: &mut $ty, $later: &mut $ty) {
                $moving;
            }
        }
    )+};
}

extending! {
    Concat concat, commutative false, [T: Clone] Vec<T>,
    |value, later| value.extend_from_slice(later), value.append(later);

    Concat concat, commutative false, [] String,
    |value, later| value.push_str(later), value.push_str(later);

    Union union, commutative true, [T: Ord + Clone] BTreeSet<T>,
    |value, later| value.extend(later.iter().cloned()), value.extend(mem::take(later));

    Union union, commutative true, [T: Eq + Hash + Clone, S: BuildHasher] HashSet<T, S>,
    |value, later| {
        value.reserve(expected_new(later.iter(), |item| value.contains(item)));
        later.iter().for_each(|item| _ = value.insert(item.clone()));
    }, {
        value.reserve(expected_new(later.iter(), |item| value.contains(item)));
        later.drain().for_each(|item| _ = value.insert(item));
    };
}
