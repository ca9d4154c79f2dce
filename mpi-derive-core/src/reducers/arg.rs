//! `ArgMin` and `ArgMax`: an extreme value, and where it is.

use crate::reduce::nested::Reduce;
use mpi_derive_macros::Equivalence;
use std::any::TypeId;
use std::cmp::Ordering;
use std::ptr;

macro_rules! args {
    ($($name:ident, $wanted:ident, $word:literal, $mpi:literal;)+) => {$(
        #[doc = concat!("The ", $word, " value and its index, as `", $mpi, "` gives for six fixed pairs.")]
        ///
        /// Values compare by `PartialOrd`, except that NaN wins and -0 is less than +0. Ties go to
        /// the smaller index. On a rank that has no candidate, use `None` in an `Option` of this type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Equivalence)]
        #[cfg_attr(feature = "merge", derive(serde::Serialize, serde::Deserialize))]
        #[must_use = "a reduction returns its result, and leaves its argument as it was"]
        pub struct $name<V, I> {
            /// What is compared.
            pub value: V,
            /// Where it is: a rank, a global id, a grid point.
            pub index: I,
        }

        impl<V: PartialOrd + Clone, I: PartialOrd + Clone> Reduce for $name<V, I> {
            const COMMUTATIVE: bool = true;

            #[inline]
            fn combine(&mut self, later: &Self) {
                if beats((&later.value, &later.index), (&self.value, &self.index), Ordering::$wanted) {
                    self.clone_from(later);
                }
            }
        }
    )+};
}

args! {
    ArgMin, Less, "smallest", "MPI_MINLOC";
    ArgMax, Greater, "largest", "MPI_MAXLOC";
}

/// Whether `a` wins against `b`, when a value wins by being `wanted` of the other.
#[inline]
fn beats<V: PartialOrd, I: PartialOrd>(a: (&V, &I), b: (&V, &I), wanted: Ordering) -> bool {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    let order = match (is_nan(a.0), is_nan(b.0)) {
        (true, false) => return true,
        (false, true) => return false,
        (true, true) => None,
        (false, false) => float_order(a.0, b.0).or_else(|| a.0.partial_cmp(b.0)),
    };
    match order {
        Some(Ordering::Less | Ordering::Greater) => order == Some(wanted),
        // Two NaNs at one index can still differ, and every rank must keep the same one.
        _ => a.1 < b.1 || (a.1 == b.1 && float_order(a.0, b.0) == Some(wanted)),
    }
}

/// The order of the bits, if `V` is a float. `PartialOrd` can't tell -0 from +0.
#[inline]
fn float_order<V>(a: &V, b: &V) -> Option<Ordering> {
    fn cast<V, F: 'static>(value: &V) -> Option<&F> {
        // SAFETY: `F` is only ever a float, which has no lifetime, so equal ids mean equal types.
        (typeid::of::<V>() == TypeId::of::<F>())
            .then(|| unsafe { &*ptr::from_ref(value).cast::<F>() })
    }
    let as_f64 = cast(a).zip(cast(b)).map(|(a, b)| f64::total_cmp(a, b));
    as_f64.or_else(|| cast(a).zip(cast(b)).map(|(a, b)| f32::total_cmp(a, b)))
}
