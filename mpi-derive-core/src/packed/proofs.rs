//! The two facts that it takes to read another rank's bytes as values.

use crate::layout::wire::{Whole, Wire};
use std::marker::PhantomData;
use std::ops::Range;

/// Proves that whole values of `T` can travel as bytes.
pub struct Plain<T> {
    /// The [digest](crate::layout::shape::Shape::digest) of the type's shape, or 0 if that is not known.
    pub(crate) shape: u64,
    of: PhantomData<fn(T) -> T>,
}

impl<T> Clone for Plain<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Plain<T> {}

/// Proves that the ranks which wrote some bytes had the same type as this one. Whatever reads such
/// bytes as values takes one.
#[derive(Clone, Copy)]
pub(crate) struct Matched(());

impl Matched {
    /// # Safety
    ///
    /// The digests of those ranks' types must have been found equal to this rank's.
    pub(crate) const unsafe fn assume() -> Self {
        Self(())
    }
}

impl<T> Plain<T> {
    /// # Safety
    ///
    /// The bytes of a `T` must mean the same on every rank, and own no memory.
    pub(crate) const unsafe fn assume() -> Self {
        Self {
            shape: 0,
            of: PhantomData,
        }
    }

    /// A copy of the bytes of `value`.
    #[inline(always)]
    pub(crate) fn copy(self, value: &T) -> T {
        // SAFETY: `self` proves that the copy shares nothing with the value (I3).
        unsafe { std::ptr::read(value) }
    }

    /// As `copy_within` on a slice. Gives the number of values copied. The values that are overwritten are not
    /// dropped.
    #[inline]
    pub(crate) fn copy_within(self, values: &mut [T], from: Range<usize>, to: usize) -> usize {
        let len = values[from.clone()].len();
        assert!(len <= values[to..].len());
        let start = values.as_mut_ptr();
        if from.start != to {
            let (source, target) = (start.wrapping_add(from.start), start.wrapping_add(to));
            // SAFETY: both ranges are within the slice, and `self` proves that copies share nothing (I3).
            unsafe { source.copy_to(target, len) };
        }
        len
    }
}

impl<T: Whole> Plain<T> {
    /// Fails to compile if `T` may own memory.
    pub(crate) const WHOLE: Self = {
        require_no_owner::<T>();
        Self {
            shape: T::__SHAPE.digest(),
            of: PhantomData,
        }
    };
}

/// Fails to compile if a field of `T` that is not skipped may own memory.
pub(super) const fn require_no_owner<T: Wire>() {
    assert!(
        !T::__SHAPE.holds.owner,
        "a field that only has rsmpi's `Equivalence` and needs `Drop` can't be sent as bytes; use \
         this crate's derive on its type, or move the values with serde, as `migrate` and `update_values` do"
    );
}
