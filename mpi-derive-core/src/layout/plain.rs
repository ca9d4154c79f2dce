//! The fact that a copy of a value's bytes, made on another rank, is a value of its own.

use super::probe::{Pod, Probe};
use super::shape::Shape;
use super::wire::{Whole, Wire};
use mpi::datatype::Equivalence;
use std::marker::PhantomData;
use std::ops::Range;

/// Proves that whole values of `T` can travel as bytes.
pub struct Plain<T> {
    /// The [digest](Shape::digest) of the type's shape, or 0 if that is not known.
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
        // SAFETY: `self` proves that the copy shares nothing with the value.
        unsafe { std::ptr::read(value) }
    }

    /// As `copy_within` on a slice, and gives how many it has copied. Those overwritten are not dropped.
    #[inline]
    pub(crate) fn copy_within(self, values: &mut [T], from: Range<usize>, to: usize) -> usize {
        let len = values[from.clone()].len();
        assert!(len <= values[to..].len());
        let start = values.as_mut_ptr();
        if from.start != to {
            // SAFETY: both ranges are within the slice, and `self` proves that copies share nothing.
            unsafe { start.add(from.start).copy_to(start.add(to), len) };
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

/// A `Whole` type, alone or inside containers whose length is only known at run time. This is how
/// `all_reduce_deep`, whose only bound is `Reduce`, learns what may travel as bytes.
///
/// # Safety
///
/// If `DEPTH` is `Some(n)`, the type must be plain data inside `n` such containers.
pub unsafe trait HoldsWhole {
    /// The number of containers.
    const DEPTH: Option<u8>;
}

// SAFETY: `Whole` promises this of all but a foreign owner.
unsafe impl<T: Whole> HoldsWhole for T {
    const DEPTH: Option<u8> = T::__SHAPE.plain_inside();
}

impl Shape {
    /// As `HoldsWhole::DEPTH`, for a type of this shape.
    pub const fn plain_inside(&self) -> Option<u8> {
        if self.holds.owner || self.holds.skipped {
            None
        } else {
            Some(0)
        }
    }
}

macro_rules! sequences {
    ($($(#[$only:meta])? [$($params:tt)*] $ty:ty;)+) => {$(
        $(#[$only])?
        // SAFETY: this is one more container around the `T`s.
        unsafe impl<T: HoldsWhole, $($params)*> HoldsWhole for $ty {
            const DEPTH: Option<u8> = match T::DEPTH {
                Some(depth) => depth.checked_add(1),
                None => None,
            };
        }
    )+};
}

sequences! {
    [] Vec<T>;
    [] Box<[T]>;
    #[cfg(feature = "ndarray")] [D] ndarray::Array<T, D>;
    #[cfg(feature = "nalgebra")] [R: nalgebra::Dim, C: nalgebra::Dim] nalgebra::Matrix<T, R, C, nalgebra::VecStorage<T, R, C>>;
}

/// The answers for a type that no inherent item of [`Probe`] covers. Each is as `HoldsWhole::DEPTH`.
pub trait NotKnownPlain {
    /// What `Whole` says of the type.
    const AS_WHOLE: Option<u8> = None;
    /// What rsmpi's `Equivalence` says of the type.
    const AS_FOREIGN: Option<u8> = None;
    /// What `bytemuck::Pod` says of the type.
    const AS_POD: Option<u8> = None;
}

impl<T> NotKnownPlain for Probe<T> {}

impl<T: HoldsWhole> Probe<T> {
    /// The type is `Whole`, or holds such values.
    pub const AS_WHOLE: Option<u8> = T::DEPTH;
}

impl<T: Equivalence> Probe<T> {
    /// The type has rsmpi's `Equivalence`.
    pub const AS_FOREIGN: Option<u8> = Shape::foreign::<T>().plain_inside();
}

impl<T: Pod> Probe<T> {
    /// The type is `bytemuck::Pod`.
    pub const AS_POD: Option<u8> = Some(0);
}
