//! The traits `Wire` and `Whole`, and their impls for the standard types.

use super::meaning::Meaning;
use super::shape::{Basic, Member, Shape};
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};
use std::num::{NonZero, Wrapping};
use std::ops::Range;
use std::time::Duration;

/// A type whose layout is known: a derived type, a primitive, or an array or tuple of them.
///
/// Write this bound in generic code that only changes values that exist. The manual says
/// [how it differs](crate::manual::generics) from [`Whole`] and `Equivalence`.
///
/// # Safety
///
/// Get this trait from `#[derive(Equivalence)]`. Its hidden item must describe `Self` exactly, and
/// the bytes that it does not mark as skipped must mean the same in every process of one build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no known layout to send; if it is your own type, add `#[derive(Equivalence)]` to it",
    label = "not `Wire`",
    note = "that is the derive of `mpi_derive_core`; on a type parameter, add the bound `Wire`",
    note = "if `{Self}` only has rsmpi's `Equivalence`, add that bound to the generic struct that holds it, as in `struct Extent<P: Equivalence>`",
    note = "for another crate's type, turn on our feature for it (`nalgebra`, `half`, `uom`, `complex`), or put it in a field with `#[mpi(pod)]` or `#[mpi(unsafe(bytes))]`",
    note = "to reduce a `Vec` element by element, use `all_reduce_in_place`, as in `all_reduce_in_place(Sum::from_mut_slice(&mut vec))`",
    note = "for other data that owns memory (`Vec`, `String`, maps), reduce with `all_reduce_deep` or `all_merge`, move with `migrate`, and update ghosts with `update_values`"
)]
pub unsafe trait Wire: Sized {
    #[doc(hidden)]
    const __SHAPE: Shape;
}

/// A [`Wire`] type that leaves nothing out, so that a received message is a whole value.
///
/// Write this bound in [generic code](crate::manual::generics) that receives new values.
///
/// # Safety
///
/// Get this trait from `#[derive(Equivalence)]`. No field may be skipped, at any depth.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be whole; if it is your own type, add `#[derive(Equivalence)]` to it, with nothing skipped",
    label = "not `Whole`, so MPI can't build one from a message",
    note = "if `{Self}` only has rsmpi's `Equivalence`, add that bound to the generic struct that holds it, as in `struct Extent<P: Equivalence>`",
    note = "a type with `#[mpi(skip)]` at any depth goes to rsmpi as `view(&slice)`, and is received into existing values with `receive_into(&mut view_mut(&mut slice))`",
    note = "values that own memory (`String`, `Vec`) travel through serde, with `broadcast_from`, `migrate`, `update_values`, or `all_merge` of `Concat(items)` to gather them",
    note = "in generic code, add the bound `Whole`"
)]
pub unsafe trait Whole: Wire {}

macro_rules! basic {
    ($($shape:expr, integer $integer:literal => $($ty:ty),+;)+) => {$($(
        // SAFETY: the type holds no pointer, and is made of the basic values that `$shape` names.
        unsafe impl Wire for $ty {
            const __SHAPE: Shape = $shape.with_integer($integer);
        }
        // SAFETY: the shape covers every byte.
        unsafe impl Whole for $ty {}
    )+)+};
}

basic! {
    Shape::number::<Self>(Basic::Bool), integer false => bool;
    Shape::number::<Self>(Basic::Float(size_of::<Self>())), integer false => f32, f64;
    Shape::number::<Self>(Basic::Signed(size_of::<Self>())), integer true => i8, i16, i32, i64, isize;
    Shape::number::<Self>(Basic::Unsigned(size_of::<Self>())), integer true => u8, u16, u32, u64, usize;
    // These have invalid values, which MPI's built-in operations would make from a number.
    Shape::basic::<Self>(Basic::Signed(size_of::<Self>())).meaning(Meaning::NON_ZERO_SIGNED), integer true
        => NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<isize>;
    Shape::basic::<Self>(Basic::Unsigned(size_of::<Self>())).meaning(Meaning::NON_ZERO_UNSIGNED), integer true
        => NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>;
    Shape::basic::<Self>(Basic::Unsigned(size_of::<Self>())).meaning(Meaning::Char), integer false => char;
    // MPI has no 128-bit integer.
    Shape::basic::<Self>(Basic::Unsigned(8)).meaning(Meaning::SIGNED), integer true => i128;
    Shape::basic::<Self>(Basic::Unsigned(8)).meaning(Meaning::UNSIGNED), integer true => u128;
    Shape::basic::<Self>(Basic::Unsigned(8)).meaning(Meaning::NON_ZERO_SIGNED), integer true => NonZero<i128>;
    Shape::basic::<Self>(Basic::Unsigned(8)).meaning(Meaning::NON_ZERO_UNSIGNED), integer true => NonZero<u128>;
    Shape::basic::<Self>(Basic::BYTE).meaning(Meaning::Raw), integer false => ();
    Shape::basic::<Self>(Basic::BYTE), integer false => Duration;
}

/// The fields of a `Range<T>`, whose ends have the shape `end`.
pub(super) const fn range_members<T>(end: Shape) -> [Member; 2] {
    [
        Member::new("start", offset_of!(Range<T>, start), end),
        Member::new("end", offset_of!(Range<T>, end), end),
    ]
}

macro_rules! composite {
    ([$($params:tt)*] $ty:ty, holding $($part:ident)*, if $bound:ident => $shape:expr) => {
        // SAFETY: the shape is that of the contents, at the places where `Self` holds them.
        unsafe impl<$($params)*> Wire for $ty where $($part: $bound,)* {
            const __SHAPE: Shape = $shape;
        }
        // SAFETY: the contents leave nothing out, and `Self` holds nothing else.
        unsafe impl<$($params)*> Whole for $ty where $($part: Whole,)* {}
    };
}

#[cfg(any(feature = "complex", feature = "nalgebra"))]
pub(super) use composite;

composite!([T] Range<T>, holding T, if Wire => Shape::structure::<Self>(const { &range_members::<T>(T::__SHAPE) }));
composite!([T, const N: usize] [T; N], holding T, if Wire => Shape::array::<Self>(&T::__SHAPE));
composite!([T] Wrapping<T>, holding T, if Wire => T::__SHAPE.wrapped::<Self>().with_integer(false));
composite!([T] MaybeUninit<T>, holding T, if Wire => T::__SHAPE.wrapped::<Self>().meaning(Meaning::UNINIT));
composite!([T] Option<T>, holding T, if Whole => Shape::variants::<Self>(&[T::__SHAPE]));
composite!([T: ?Sized] PhantomData<T>, holding, if Wire => Shape::basic::<Self>(Basic::BYTE).meaning(Meaning::Raw));

macro_rules! tuple {
    ($($part:ident $unused:ident $index:tt)+) => {
        composite!([$($part),+] ($($part,)+), holding $($part)+, if Wire => Shape::structure::<Self>(
            &[$(Member::new(stringify!($index), offset_of!(Self, $index), $part::__SHAPE)),+]
        ));
    };
}

for_each_tuple!(tuple);
