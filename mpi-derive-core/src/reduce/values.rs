//! Combining Rust values by their plan.

use super::plan::{Leaf, Ruled};
use super::walk::{Offsets, Visitor, walk};
use std::ptr;

macro_rules! on_values {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident(other: &$($mutable:ident)?);)+) => {$(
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
    pub fn combine(other: &);
    /// As [`combine`], moving what it can out of `other`.
    pub(crate) fn combine_owned(other: &mut);
    /// Moves the reduced fields of `other` into `value`, which keeps its skipped ones.
    pub(crate) fn take_result(other: &mut);
}

/// Puts the skipped fields of `own` into `result`.
pub(crate) fn lend_skipped<R, T: Ruled<R>>(own: &mut T, result: &mut T) {
    take_result::<R, T>(own, result);
    super::leaf::swap(own, result);
}
