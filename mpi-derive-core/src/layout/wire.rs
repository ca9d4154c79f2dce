//! The traits `Wire` and `Whole`, and their impls for the standard types.

use super::shape::{Basic, Member, Shape};
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};
use std::num::{NonZero, Wrapping};

/// A type whose layout is known: a derived type, a primitive, or an array or tuple of them.
///
/// A `Wire` type may leave fields out. [`Whole`] says that it does not.
///
/// # Safety
///
/// Get this trait from `#[derive(Equivalence)]`. Its hidden item must describe `Self` exactly, and
/// the bytes that it does not mark as skipped must mean the same in every process of one build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no known layout to send",
    label = "not `Wire`",
    note = "put `#[derive(mpi_derive_core::Equivalence)]` on your own types, and the bound `Wire` on type parameters",
    note = "for a field that only has rsmpi's `Equivalence`, write that bound on the generic struct",
    note = "for data of varying size (`Vec`, `String`, maps), use `all_merge` or `all_concat`"
)]
pub unsafe trait Wire: Sized {
    #[doc(hidden)]
    const __SHAPE: Shape;
}

/// A [`Wire`] type that leaves nothing out, so that a received message is a whole value.
///
/// # Safety
///
/// Get this trait from `#[derive(Equivalence)]`. No field may be skipped, at any depth.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be whole, so MPI can't build one from a message",
    label = "leaves a field out, or holds a type that may",
    note = "a type with `#[mpi(skip)]` at any depth goes to rsmpi as `view(&slice)`, and is received into existing values with `receive_into(&mut view_mut(&mut slice))`",
    note = "in generic code, add the bound `Whole`"
)]
pub unsafe trait Whole: Wire {}

macro_rules! basic {
    ($($basic:expr => $($ty:ty),+;)+) => {$($(
        // SAFETY: the type is a plain number, made of one or more values of `$basic`.
        unsafe impl Wire for $ty {
            const __SHAPE: Shape = Shape::number::<Self>($basic);
        }
        // SAFETY: `Shape::number` covers every byte.
        unsafe impl Whole for $ty {}
    )+)+};
}

basic! {
    Basic::Bool => bool;
    Basic::Float(size_of::<Self>()) => f32, f64;
    Basic::Signed(size_of::<Self>()) => i8, i16, i32, i64, isize;
    Basic::Signed(size_of::<Self>()) => NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<isize>;
    Basic::Unsigned(size_of::<Self>()) => u8, u16, u32, u64, usize, char;
    Basic::Unsigned(size_of::<Self>()) => NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>;
    // MPI has no 128-bit integer.
    Basic::Unsigned(8) => i128, u128, NonZero<i128>, NonZero<u128>;
    Basic::BYTE => ();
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

composite!([T, const N: usize] [T; N], holding T, if Wire => Shape::array::<Self>(&T::__SHAPE));
composite!([T] Wrapping<T>, holding T, if Wire => T::__SHAPE.wrapped::<Self>());
composite!([T] MaybeUninit<T>, holding T, if Wire => T::__SHAPE.wrapped::<Self>());
composite!([T] Option<T>, holding T, if Whole => Shape::variants::<Self>(&[T::__SHAPE]));
composite!([T: ?Sized] PhantomData<T>, holding, if Wire => Shape::basic::<Self>(Basic::BYTE));

// `Complex` is `repr(C)`. Of floats it has the datatype that rsmpi and C give it.
#[cfg(feature = "complex")]
composite!([T] num_complex::Complex<T>, holding T, if Wire => match T::__SHAPE.kind {
    super::shape::Kind::Basic(Basic::Float(size)) => Shape::number::<Self>(Basic::Complex(2 * size)),
    _ => Shape::array::<[T; 2]>(const { &T::__SHAPE }).wrapped::<Self>(),
});

macro_rules! tuple {
    ($($part:ident $index:tt)+) => {
        composite!([$($part),+] ($($part,)+), holding $($part)+, if Wire => Shape::structure::<Self>(
            &[$(Member::new(stringify!($index), offset_of!(Self, $index), $part::__SHAPE)),+]
        ));
    };
}

for_each_tuple!(tuple);
