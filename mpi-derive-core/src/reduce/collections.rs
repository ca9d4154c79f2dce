//! The rules `concat` and `union`.

use super::leaf::Leaf;
use super::plan::Plan;
use super::rule::{Concat, Union};
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, Hash};
use std::mem;

/// Adds the later collection's items: clones if it is borrowed, or the items themselves.
struct Extending;

macro_rules! extending {
    ($(
        $rule:ident $method:ident, commutative $commutative:literal, [$($params:tt)*] $ty:ty,
        |$value:ident, $later:ident| $cloning:expr, $moving:expr;
    )+) => {$(
        impl<$($params)*> $rule for $ty {
            const COMMUTATIVE: bool = $commutative;
            const __PLAN: Plan<Self> = Plan::leaf::<Extending>();

            fn $method(&mut self, later: &Self) {
                Extending::combine(self, later);
            }
        }

        impl<$($params)*> Leaf<$ty> for Extending {
            const COMMUTATIVE: bool = $commutative;

            fn combine($value: &mut $ty, $later: &$ty) {
                $cloning;
            }

            fn absorb($value: &mut $ty, $later: &mut $ty) {
                $moving;
            }
        }
    )+};
}

// A hash set takes items one by one, as `extend` reserves room even for those that it has already.
extending! {
    Concat concat, commutative false, [T: Clone] Vec<T>,
    |value, later| value.extend_from_slice(later), value.append(later);

    Concat concat, commutative false, [] String,
    |value, later| value.push_str(later), value.push_str(later);

    Union union, commutative true, [T: Ord + Clone] BTreeSet<T>,
    |value, later| value.extend(later.iter().cloned()), value.extend(mem::take(later));

    Union union, commutative true, [T: Eq + Hash + Clone, S: BuildHasher] HashSet<T, S>,
    |value, later| value.extend(later.iter().cloned()), later.drain().for_each(|item| _ = value.insert(item));
}
