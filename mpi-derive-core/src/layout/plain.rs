//! How generated code learns that a field is plain data, whose bytes make a value of its own on any rank.

use super::probe::{Pod, Probe};
use super::shape::Shape;
use super::wire::Whole;
use mpi::datatype::Equivalence;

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

// SAFETY: a `Whole` type is plain data (I1), unless it holds a foreign type that needs `Drop`, for which
// `plain_inside` gives `None`.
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

/// The fallback answers, for a type that no inherent item of [`Probe`] covers. Each means what `HoldsWhole::DEPTH`
/// does.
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
