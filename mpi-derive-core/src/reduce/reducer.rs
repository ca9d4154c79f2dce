//! A way to combine values of a fixed size, as a value: a type's derived rules, or a closure.

use super::by::Nested;
use super::nested::Reduce;
use super::plan::{Flat, Float, Leaf, Target};
use super::walk::{Offsets, Visitor, walk};
use crate::layout::bytes::with_room_for_two;
use crate::layout::plain::Plain;
use crate::layout::runs::{AllFields, Copier};
use crate::layout::wire::{Whole, Wire};
use std::marker::PhantomData;
use std::ptr;

/// What the algorithms need to know of a reducer.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    /// The bytes of one packed value.
    pub(crate) size: usize,
    /// A digest of the type's shape.
    pub(crate) shape: u64,
    pub(crate) commutative: bool,
    /// Set if a packed value is nothing but floats to sum. Of MPI's built-in operations only this
    /// one is right everywhere, so it is the only one that we use.
    pub(crate) summed: Option<Float>,
    pub(crate) type_name: fn() -> &'static str,
}

/// How a value lies at an address, which need not be aligned. Only its reduced fields need be there.
pub(crate) trait Form: Copy + 'static {
    /// `false` if each field is where Rust puts it, and `true` if they follow one another.
    const IS_PACKED: bool;
}

#[derive(Clone, Copy)]
pub(crate) struct Native;

impl Form for Native {
    const IS_PACKED: bool = false;
}

#[derive(Clone, Copy)]
pub(crate) struct Packed;

impl Form for Packed {
    const IS_PACKED: bool = true;
}

/// Packs, combines and unpacks single values of `T`.
///
/// # Safety
///
/// The constants must be true, and the functions may only touch the reduced fields.
pub(crate) unsafe trait Reducer<T>: Sync {
    /// Fails to compile unless the reduced fields of a `T` can travel as bytes.
    const FACTS: Facts;
    /// Whether a packed value is the same as a native one.
    const IS_DENSE: bool;
    /// The loop for packed values, if they are nothing but a row of numbers.
    const FLAT: Option<&'static Flat> = None;
    /// Whether every field is reduced.
    const IS_COMPLETE: bool;
    /// Whether [`Self::combine`] may write its result over any value, without [`Self::unpack`].
    const WRITES_ONLY_RESULTS: bool;

    /// # Safety
    ///
    /// `value` must be a `T`, and `out` other room for a packed one.
    unsafe fn pack(value: *const T, out: *mut u8);

    /// # Safety
    ///
    /// `packed` must hold a packed `T`, from any rank, and `value` be another `T` that may be written.
    unsafe fn unpack(packed: *const u8, value: *mut T);

    /// Writes the combination of `earlier` and `later` to `out`.
    ///
    /// # Safety
    ///
    /// Each must be a `T` of its form, from any rank, or room for one in `out`. That may be one of the
    /// other two, in the same form.
    unsafe fn combine<O: Form, E: Form, L: Form>(
        &self,
        out: *mut u8,
        earlier: *const u8,
        later: *const u8,
    );

    /// Writes the combination of `earlier` and `later` over both.
    ///
    /// # Safety
    ///
    /// As for [`Self::combine`]. One form must be native and the other packed, and
    /// [`Self::WRITES_ONLY_RESULTS`] be set.
    #[inline(always)]
    unsafe fn combine_into_both<E: Form, L: Form>(&self, earlier: *mut u8, later: *mut u8) {
        let (native, packed) = if L::IS_PACKED {
            (earlier, later)
        } else {
            (later, earlier)
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.combine::<Native, E, L>(native, earlier, later);
            Self::pack(native.cast(), packed);
        }
    }
}

/// The rules that `T` derives, or its hand-written `combine`.
pub(crate) struct Rules;

impl Rules {
    /// The rules of `T`. In a `const` block, this makes the error for a type that has no fixed size
    /// point at the user's call, rather than at its first use in here.
    pub(crate) const fn of<T: Reduce + Wire>() -> &'static Self {
        _ = <Self as Reducer<T>>::FACTS;
        &Self
    }
}

// SAFETY: the constants are those of the plan, whose leaves are the reduced fields. `fixed_size`
// has checked that they may be duplicated.
unsafe impl<T: Reduce + Wire> Reducer<T> for Rules {
    const FACTS: Facts = Facts {
        size: T::__PLAN.node.fixed_size(&T::__SHAPE),
        shape: T::__SHAPE.digest(),
        commutative: T::COMMUTATIVE,
        summed: T::__PLAN.node.summed(),
        type_name: std::any::type_name::<T>,
    };
    const IS_DENSE: bool = T::__PLAN.node.is_dense();
    const FLAT: Option<&'static Flat> = T::__PLAN.node.flat;
    const IS_COMPLETE: bool = T::__PLAN.node.complete;
    const WRITES_ONLY_RESULTS: bool = !T::__PLAN.node.skips_in_leaf;

    #[inline(always)]
    unsafe fn pack(value: *const T, out: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { <Self as Reducer<T>>::IS_DENSE } {
                ptr::copy_nonoverlapping(value.cast(), out, size_of::<T>());
            } else {
                walk::<T, Nested, _>(Pack(value.cast(), out));
            }
        }
    }

    #[inline(always)]
    unsafe fn unpack(packed: *const u8, value: *mut T) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { <Self as Reducer<T>>::IS_DENSE } {
                ptr::copy_nonoverlapping(packed, value.cast(), size_of::<T>());
            } else {
                walk::<T, Nested, _>(Unpack(packed, value.cast()));
            }
        }
    }

    #[inline(always)]
    unsafe fn combine<O: Form, E: Form, L: Form>(
        &self,
        out: *mut u8,
        earlier: *const u8,
        later: *const u8,
    ) {
        // SAFETY: the caller's promise. A dense value is packed by copying it as it is.
        unsafe {
            if const { <Self as Reducer<T>>::IS_DENSE } {
                let forms = PhantomData::<(Native, Native, Native)>;
                walk::<T, Nested, _>(Fold(out, earlier, later, forms));
            } else {
                walk::<T, Nested, _>(Fold(out, earlier, later, PhantomData::<(O, E, L)>));
            }
        }
    }
}

/// A native value, and room for a packed one.
#[derive(Clone, Copy)]
struct Pack(*const u8, *mut u8);

impl Visitor for Pack {
    #[inline(always)]
    unsafe fn visit(self, leaf: &Leaf, at: Offsets) {
        // SAFETY: the leaf has its size in both forms.
        unsafe { ptr::copy_nonoverlapping(self.0.add(at.native), self.1.add(at.packed), leaf.size) }
    }
}

/// A packed value, and a native one.
#[derive(Clone, Copy)]
struct Unpack(*const u8, *mut u8);

impl Visitor for Unpack {
    #[inline(always)]
    unsafe fn visit(self, leaf: &Leaf, at: Offsets) {
        // SAFETY: both hold the leaf, which may be duplicated.
        unsafe { (leaf.take_result_bytes)(self.1.add(at.native), self.0.add(at.packed)) }
    }
}

/// The addresses of [`Reducer::combine`], and their forms.
#[derive(Clone, Copy)]
struct Fold<Forms>(*mut u8, *const u8, *const u8, PhantomData<Forms>);

impl<O: Form, E: Form, L: Form> Fold<(O, E, L)> {
    /// A buffer of MPI's may start after the value's first padding, which `wrapping_add` allows for.
    #[inline(always)]
    fn addresses(self, at: Offsets) -> (*mut u8, *const u8, *const u8) {
        let offset = |is_packed: bool| if is_packed { at.packed } else { at.native };
        (
            self.0.wrapping_add(offset(O::IS_PACKED)),
            self.1.wrapping_add(offset(E::IS_PACKED)),
            self.2.wrapping_add(offset(L::IS_PACKED)),
        )
    }
}

impl<O: Form, E: Form, L: Form> Visitor for Fold<(O, E, L)> {
    #[inline(always)]
    unsafe fn visit(self, leaf: &Leaf, at: Offsets) {
        let (out, earlier, later) = self.addresses(at);
        // SAFETY: each has the leaf at its offset.
        unsafe { (leaf.combine_bytes)(out, earlier, later, 1) }
    }

    #[inline(always)]
    fn operands(self, at: Offsets) -> Option<(Target, *mut u8, *mut u8)> {
        let (out, earlier, later) = self.addresses(at);
        if ptr::eq(out, earlier) {
            Some((Target::Earlier, out, later.cast_mut()))
        } else {
            ptr::eq(out, later).then_some((Target::Later, earlier.cast_mut(), out))
        }
    }
}

/// A function on whole values, which is applied in rank order.
pub(crate) struct Closure<F>(F);

impl<F> Closure<F> {
    pub(crate) fn new<T>(_: Plain<T>, combine: F) -> Self {
        Self(combine)
    }
}

type Fields<T> = Copier<T, AllFields>;

// SAFETY: the fields of a `Whole` type are all of it but padding, and `Copier` refuses an owner.
unsafe impl<T: Whole, F: Fn(&mut T, &T) + Sync> Reducer<T> for Closure<F> {
    const FACTS: Facts = Facts {
        size: Fields::<T>::SIZE,
        shape: T::__SHAPE.digest(),
        commutative: false,
        summed: None,
        type_name: std::any::type_name::<T>,
    };
    const IS_DENSE: bool = Fields::<T>::IS_DENSE;
    const IS_COMPLETE: bool = true;
    const WRITES_ONLY_RESULTS: bool = true;

    #[inline(always)]
    unsafe fn pack(value: *const T, out: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { Fields::pack(value, out) }
    }

    #[inline(always)]
    unsafe fn unpack(packed: *const u8, value: *mut T) {
        // SAFETY: the caller's promise.
        unsafe { Fields::unpack(packed, value) }
    }

    #[inline(always)]
    unsafe fn combine<O: Form, E: Form, L: Form>(
        &self,
        out: *mut u8,
        earlier: *const u8,
        later: *const u8,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.apply::<T, E, L>(earlier, later, |result| write::<T, O>(result, out)) }
    }

    #[inline(always)]
    unsafe fn combine_into_both<E: Form, L: Form>(&self, earlier: *mut u8, later: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            self.apply::<T, E, L>(earlier, later, |result| {
                write::<T, E>(result, earlier);
                write::<T, L>(result, later);
            });
        }
    }
}

impl<F> Closure<F> {
    /// Calls the function on aligned copies, and lends `finish` the result.
    ///
    /// # Safety
    ///
    /// Each address must hold a `T` of its form.
    #[inline(always)]
    unsafe fn apply<T: Whole, E: Form, L: Form>(
        &self,
        earlier: *const u8,
        later: *const u8,
        finish: impl FnOnce(*const T),
    ) where
        F: Fn(&mut T, &T),
    {
        // SAFETY: the caller's promise. The room gets every field before the call.
        with_room_for_two(|a: *mut T, b: *mut T| unsafe {
            read::<T, E>(earlier, a);
            read::<T, L>(later, b);
            self.0(&mut *a, &*b);
            finish(a);
        });
    }
}

/// # Safety
///
/// `from` must hold a `T` in the form `F`, and `to` be other room for a native one.
#[inline(always)]
unsafe fn read<T: Whole, F: Form>(from: *const u8, to: *mut T) {
    // SAFETY: the caller's promise.
    unsafe {
        if F::IS_PACKED {
            Fields::unpack(from, to)
        } else {
            Fields::copy(from.cast(), to)
        }
    }
}

/// # Safety
///
/// `from` must hold a native `T`, and `to` be other room for one in the form `F`.
#[inline(always)]
unsafe fn write<T: Whole, F: Form>(from: *const T, to: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        if F::IS_PACKED {
            Fields::pack(from, to)
        } else {
            Fields::copy(from, to.cast())
        }
    }
}
