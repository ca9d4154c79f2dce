//! Combining Rust values by their plan.

use super::plan::{Leaf, Ruled, Target};
use super::walk::{Offsets, Visitor, walk};
use std::ptr;

macro_rules! on_values {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident(other: &$($mutable:ident)?), combines $combines:literal;)+) => {$(
        $(#[$doc])*
        #[inline]
        $visibility fn $name<R, T: Ruled<R>>(value: &mut T, other: &$($mutable)? T) {
            /// Two different values.
            #[derive(Clone, Copy)]
            struct Pair(*mut u8, *mut u8);

            impl Visitor for Pair {
                #[inline(always)]
                unsafe fn visit(self, leaf: &Leaf, at: Offsets) {
                    // SAFETY: a leaf of a value is aligned, unless it is `Copy` in a packed struct.
                    unsafe { (leaf.$name)(self.0.add(at.native), self.1.add(at.native)) }
                }

                #[inline(always)]
                fn operands(self, at: Offsets) -> Option<(Target, *mut u8, *mut u8)> {
                    $combines.then_some((Target::Earlier, self.0.wrapping_add(at.native), self.1.wrapping_add(at.native)))
                }
            }

            let other: *const T = on_values!(@address other $($mutable)?);
            // SAFETY: both are values, and the leaves only write those that are borrowed mutably.
            unsafe { walk::<T, R, _>(Pair(ptr::from_mut(value).cast(), other.cast_mut().cast())) }
        }
    )+};
    (@address $value:ident) => { ptr::from_ref($value) };
    (@address $value:ident mut) => { ptr::from_mut($value) };
}

on_values! {
    /// Folds the later `other` into `value` by the rule `R`.
    pub fn combine(other: &), combines true;
    /// As [`combine`], moving what it can out of `other`.
    pub(crate) fn combine_owned(other: &mut), combines true;
    /// Moves the reduced fields of `other` into `value`, which keeps its skipped ones.
    pub(crate) fn take_result(other: &mut), combines false;
}

/// [`combine`] on each pair of elements, as far as both slices go.
#[inline]
pub(super) fn combine_each<R, T: Ruled<R>>(values: &mut [T], later: &[T]) {
    if let Some(flat) = const { T::PLAN.node.dense_flat() } {
        let bytes = size_of_val(values).min(size_of_val(later));
        let (earlier, later) = (values.as_mut_ptr().cast(), later.as_ptr().cast_mut().cast());
        // SAFETY: both slices have that many bytes of the numbers, and only the mutable one is written.
        return unsafe { (flat.combine)(Target::Earlier, earlier, later, bytes) };
    }
    let pairs = values.iter_mut().zip(later);
    pairs.for_each(|(value, later)| combine::<R, T>(value, later));
}

/// Puts the skipped fields of `own` into `result`.
pub(crate) fn lend_skipped<R, T: Ruled<R>>(own: &mut T, result: &mut T) {
    take_result::<R, T>(own, result);
    super::leaf::swap(own, result);
}
