//! How generated code finds the shape of a field whose type may be ours or only rsmpi's.
//!
//! A blanket `Wire` impl over `Equivalence` would conflict with those for arrays and tuples. So
//! the choice is made by name resolution, in which an inherent item shadows a trait's.

use super::meaning::Meaning;
use super::shape::{Basic, Shape};
use super::wire::{Whole, Wire, range_members};
use mpi::datatype::Equivalence;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::num::Wrapping;
use std::ops::Range;

/// Asks questions about `T`.
pub struct Probe<T: ?Sized>(PhantomData<T>);

/// The answers for a type that no inherent item of [`Probe`] covers.
pub trait Otherwise {
    /// Which derive or impl describes the type: ours, or rsmpi's.
    const SOURCE: Rsmpi = Rsmpi;
    /// Where the type keeps its data.
    const STORAGE: Unknown = Unknown;
    /// Whether the type's shape has an integer.
    const HAS_INTEGER: bool = false;
    /// Whether the type is `Eq`. Floats are not, so `Eq` suggests integers in a type whose fields we can't see.
    const IS_EQ: bool = false;
}

impl<T: ?Sized> Otherwise for Probe<T> {}

impl<T: Wire> Probe<T> {
    /// We describe the type.
    pub const SOURCE: Ours = Ours;
    /// Whether the type's shape has an integer.
    pub const HAS_INTEGER: bool = T::__SHAPE.holds.integer;
}

impl<T: Eq> Probe<T> {
    /// The type is `Eq`.
    pub const IS_EQ: bool = true;
}

/// The source of a `Wire` type's shape. Its methods mirror those of [`Rsmpi`].
pub struct Ours;

/// Lets the compiler infer the parameter that only [`Rsmpi`] needs.
pub trait Unused<M> {}

impl Unused<()> for Ours {}

impl Ours {
    /// For a struct's field.
    pub const fn shape<T: Wire, M>(self) -> Shape
    where
        Self: Unused<M>,
    {
        T::__SHAPE
    }

    /// For a variant's field.
    pub const fn whole<T: Whole, M>(self) -> Shape
    where
        Self: Unused<M>,
    {
        T::__SHAPE
    }

    /// For a field that is bounded by [`Part`].
    pub const fn part<T: Wire>(self) -> Shape {
        T::__SHAPE
    }
}

/// The source of the shape of a type that only has rsmpi's `Equivalence`.
pub struct Rsmpi;

impl Rsmpi {
    /// For a struct's field.
    pub const fn shape<T: Foreign<M>, M>(self) -> Shape {
        T::SHAPE
    }

    /// For a variant's field.
    pub const fn whole<T: Foreign<M>, M>(self) -> Shape {
        T::SHAPE
    }

    /// For a field that is bounded by [`Part`].
    pub const fn part<T: Part>(self) -> Shape {
        T::SHAPE
    }
}

/// A type with rsmpi's `Equivalence`, alone or in standard wrappers. The inferred `M` counts the
/// wrappers, which keeps the impls apart.
///
/// # Safety
///
/// As for [`Whole`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be part of an MPI datatype; if it is your own type, add `#[derive(Equivalence)]` to it",
    label = "nothing says where its bytes are",
    note = "data of varying size (`Vec`, `String`, `Box`, maps) has no datatype, and needs no `Equivalence`: remove that derive, and reduce with `all_reduce_deep`, or derive serde's traits and use `all_merge` or `migrate`",
    note = "only if the field is meant to stay on its rank, unsent and unreduced, add `#[mpi(skip)]`",
    note = "for another crate's type, turn on our feature for it (`nalgebra`, `half`, `uom`, `complex`), or mark the field `#[mpi(pod)]` if it is `bytemuck::Pod`, or `#[mpi(unsafe(bytes))]` if it is `Copy` and holds no pointer",
    note = "a type inside an `Option` may skip nothing"
)]
pub unsafe trait Foreign<M> {
    /// The description of `Self`.
    const SHAPE: Shape;
}

// SAFETY: rsmpi's `receive` makes a value from the datatype alone, so `Equivalence` promises that the type is whole
// (I1).
#[diagnostic::do_not_recommend]
unsafe impl<T: Equivalence> Foreign<()> for T {
    const SHAPE: Shape = Shape::foreign::<T>();
}

macro_rules! foreign_inside {
    ($([$($params:tt)*] $ty:ty => $shape:expr;)+) => {$(
        // SAFETY: the shape is that of `T`, at the places where `Self` holds one.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Foreign<M>, M, $($params)*> Foreign<(M,)> for $ty {
            const SHAPE: Shape = $shape;
        }
    )+};
}

foreign_inside! {
    [const N: usize] [T; N] => Shape::array::<Self>(&T::SHAPE);
    [] MaybeUninit<T> => T::SHAPE.wrapped::<Self>();
    [] Wrapping<T> => T::SHAPE.wrapped::<Self>();
    [] Range<T> => Shape::structure::<Self>(const { &range_members::<T>(T::SHAPE) });
    [] Option<T> => Shape::variants::<Self>(&[T::SHAPE]);
}

/// The bound on a field `Inner<T>` of a struct that says `T: Equivalence`: a type with rsmpi's
/// `Equivalence` from any source, or a derived one that skips a field.
///
/// # Safety
///
/// As for [`Wire`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `Equivalence`",
    note = "if it is an alias or holds a partial type, write `where {Self}: Wire` on the struct that holds it"
)]
pub unsafe trait Part {
    /// The description of `Self`.
    #[doc(hidden)]
    const SHAPE: Shape;
}

// SAFETY: as for `Foreign`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Equivalence> Part for T {
    const SHAPE: Shape = Shape::foreign::<T>();
}

/// Not known to be on the heap.
pub struct Unknown;

impl Unknown {
    /// Always compiles.
    pub const fn check<T: ?Sized>(self) {}
}

/// Known to be on the heap. If the derive only added the bound `Wire` for a field `Vec<T>`, the error would come
/// where the struct is used, and not at the field.
pub struct Heap;

impl Heap {
    /// Never compiles, and so gives the advice of [`Foreign`].
    pub const fn check<T: Foreign<Self>>(self) {}
}

macro_rules! on_heap {
    ($([$($params:tt)*] $ty:ty),+) => {$(
        impl<$($params)*> Probe<$ty> {
            /// The type keeps its data on the heap.
            pub const STORAGE: Heap = Heap;
        }
    )+};
}

on_heap! {
    [T] Vec<T>, [T] VecDeque<T>, [T: ?Sized] Box<T>, [T: ?Sized] std::rc::Rc<T>,
    [T: ?Sized] std::sync::Arc<T>, [T] BTreeSet<T>, [T, S] HashSet<T, S>, [K, V] BTreeMap<K, V>,
    [K, V, S] HashMap<K, V, S>
}

/// Any type with `bytemuck::Pod`. It is the bound of a field with `#[mpi(pod)]`, and only exists to give a better error.
///
/// # Safety
///
/// As for `bytemuck::Pod`.
#[diagnostic::on_unimplemented(
    message = "`#[mpi(pod)]` needs `{Self}` to be `bytemuck::Pod`",
    label = "not `Pod`",
    note = "turn on the `bytemuck` feature of the crate that defines it, or use `#[mpi(unsafe(bytes))]` if it is `Copy` and holds no pointer"
)]
pub unsafe trait Pod {}

// SAFETY: `T` is `bytemuck::Pod`.
#[diagnostic::do_not_recommend]
unsafe impl<T: bytemuck::Pod> Pod for T {}

/// [`Whole`], with advice for the fields of a `#[mpi(bytes)]` struct.
///
/// # Safety
///
/// As for [`Whole`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be a field of a `#[mpi(bytes)]` struct",
    label = "is partial, or does not have this crate's `Equivalence`",
    note = "`bytes` sends every byte, so each field must be `Whole`; remove `bytes` to send field by field"
)]
pub unsafe trait InBytes {
    /// The description of `Self`.
    const SHAPE: Shape;
}

// SAFETY: `T` is `Whole`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Whole> InBytes for T {
    const SHAPE: Shape = T::__SHAPE;
}

impl Shape {
    /// A field with `#[mpi(pod)]`.
    pub const fn pod<T: Pod>() -> Self {
        Self::basic::<T>(Basic::BYTE).meaning(Meaning::Raw)
    }

    /// A field that must leave nothing out.
    pub const fn whole<T: Whole>() -> Self {
        T::__SHAPE
    }

    /// A field of a struct with `#[mpi(bytes)]`.
    pub const fn in_bytes<T: InBytes>() -> Self {
        T::SHAPE
    }
}

/// Turns a constant into a condition for a `where` clause.
pub struct Fact<const HOLDS: bool>;

/// Holds for `Fact<true>`: `T` skips no field, and none of its concrete fields is partial.
///
/// # Safety
///
/// A derived type is [`Whole`] wherever this holds, so it must not hold for `Fact<false>`.
#[diagnostic::on_unimplemented(
    message = "`{T}` leaves a field out, or holds a type that does, so MPI can't build one from a message",
    label = "is partial",
    note = "to gather or move such values, derive serde's traits, and use `all_merge` or `merge_to` of `Concat(items)`, `migrate` or `broadcast_from`",
    note = "a type with `#[mpi(skip)]` at any depth goes to rsmpi as `view(&slice)`, and is received into existing values with `receive_into(&mut view_mut(&mut slice))`"
)]
pub unsafe trait NothingSkippedIn<T> {}

// SAFETY: this is `Fact<true>`.
#[diagnostic::do_not_recommend]
unsafe impl<T> NothingSkippedIn<T> for Fact<true> {}
