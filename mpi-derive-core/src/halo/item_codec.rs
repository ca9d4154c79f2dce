//! What a halo's message holds for each link.

use crate::layout::fingerprint::fingerprint;
use crate::layout::wire::{Whole, Wire};
use crate::packed::copier::{AllFields, Choice, Copier};
use crate::packed::proofs::Plain;
use crate::packed::reducer::Reducer;
use crate::reduce::facts::Target;
use crate::reduce::nested::{Own, Reduce, facts};
use crate::reduce::packing::{Place, combine, copy};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

/// Says what a message holds for each item.
///
/// # Safety
///
/// `write` and `read` must stay within `SIZE` bytes of the message, and the other constants must be true.
pub(crate) unsafe trait Codec {
    /// The type that is sent. With the `View`, which is `()` if there is none, and the method, it says what the
    /// bytes mean.
    type Item: Wire;
    type View;
    /// Whether an item is the same in a message as in memory, and reading only copies it.
    const IS_DENSE: bool = false;
    const SIZE: usize;
    /// A digest of the item's type, by which neighbours notice different builds.
    const DIGEST: u64 = Self::Item::__SHAPE.digest();
    /// The offsets within an item that the codec reads or writes, as far as they are known. They are only used to
    /// prefetch.
    const TOUCHED: Range<usize> = 0..usize::MAX;

    /// The fingerprint of the user's closure that picks what is sent, or 0.
    #[inline]
    fn closure() -> u64 {
        0
    }
}

/// A codec that writes a message's item from an `S`.
pub(crate) trait Write<S>: Codec {
    /// # Safety
    ///
    /// `out` must be room for `SIZE` bytes.
    unsafe fn write(&mut self, item: &S, out: *mut u8);
}

/// A codec that applies a message's item to a `D`.
pub(crate) trait Read<D>: Codec {
    /// # Safety
    ///
    /// `bytes` must be what a codec of this method, item and view wrote, on any rank.
    unsafe fn read(&mut self, bytes: *const u8, item: &mut D);
}

/// The fields of a `T` that `C` chooses, which overwrite those at the other end.
pub(crate) struct Fields<T, C>(PhantomData<(T, C)>);

impl<T: Wire, C: Choice<T>> Fields<T, C> {
    /// Fails to compile if a field may own memory.
    pub(crate) const NEW: Self = {
        _ = Self::SIZE;
        Self(PhantomData)
    };
}

// SAFETY: `Copier` stays within its size.
unsafe impl<T: Wire, C: Choice<T>> Codec for Fields<T, C> {
    type Item = T;
    type View = C::View;
    const IS_DENSE: bool = Copier::<T, C>::IS_DENSE;
    const SIZE: usize = Copier::<T, C>::SIZE;
    const TOUCHED: Range<usize> = Copier::<T, C>::SPAN;
}

impl<T: Wire, C: Choice<T>> Write<T> for Fields<T, C> {
    #[inline(always)]
    unsafe fn write(&mut self, item: &T, out: *mut u8) {
        // SAFETY: the item is a `T`, and the caller has promised room for `SIZE` bytes, which is the copier's size.
        unsafe { Copier::<T, C>::pack(item, out) }
    }
}

impl<T: Wire, C: Choice<T>> Read<T> for Fields<T, C> {
    #[inline(always)]
    unsafe fn read(&mut self, bytes: *const u8, item: &mut T) {
        // SAFETY: the caller has promised that this copier has packed the bytes, and the item is borrowed mutably.
        unsafe { Copier::<T, C>::unpack(bytes, item) }
    }
}

/// A whole `T` with its padding, which fills uninitialised room at the other end. Such items are dense, so long
/// runs need no unpacking.
pub(crate) struct Copies<T>(PhantomData<T>);

impl<T: Whole> Copies<T> {
    /// Fails to compile if a field may own memory.
    pub(crate) const NEW: Self = {
        _ = Plain::<T>::WHOLE;
        Self(PhantomData)
    };
}

// SAFETY: both directions copy the bytes of one `T`, and do nothing else.
unsafe impl<T: Whole> Codec for Copies<T> {
    type Item = T;
    type View = ();
    const IS_DENSE: bool = true;
    const SIZE: usize = size_of::<T>();
}

impl<T: Whole> Write<T> for Copies<T> {
    #[inline(always)]
    unsafe fn write(&mut self, item: &T, out: *mut u8) {
        // SAFETY: the item has `SIZE` bytes, for which the caller has promised room.
        unsafe { out.copy_from_nonoverlapping(ptr::from_ref(item).cast(), Self::SIZE) }
    }
}

impl<T: Whole> Read<MaybeUninit<T>> for Copies<T> {
    #[inline(always)]
    unsafe fn read(&mut self, bytes: *const u8, room: &mut MaybeUninit<T>) {
        // SAFETY: `write` has put `SIZE` bytes there, and the room takes any.
        unsafe { bytes.copy_to_nonoverlapping(room.as_mut_ptr().cast(), Self::SIZE) }
    }
}

/// The reduced fields of a `T`, which are combined into those at the other end.
pub(crate) struct Reduced<T>(PhantomData<T>);

impl<T: Reduce + Wire> Reduced<T> {
    /// Fails to compile unless the reduced fields have a fixed size.
    pub(crate) const NEW: Self = {
        _ = Self::SIZE;
        Self(PhantomData)
    };
}

// SAFETY: a reducer stays within its size.
unsafe impl<T: Reduce + Wire> Codec for Reduced<T> {
    type Item = T;
    type View = ();
    const SIZE: usize = Reducer::<T>::OWN.facts().size;
    const DIGEST: u64 = Reducer::<T>::OWN.facts().shape;
    const TOUCHED: Range<usize> = facts::<T>().span(&T::__SHAPE);
}

impl<T: Reduce + Wire> Write<T> for Reduced<T> {
    #[inline(always)]
    unsafe fn write(&mut self, item: &T, out: *mut u8) {
        // SAFETY: `out` is room for a packed value, and `NEW` has checked that its leaves are plain (I3).
        unsafe { copy::<T>(Own, Place::native(item), Place::packed(out)) }
    }
}

impl<T: Reduce + Wire> Read<T> for Reduced<T> {
    #[inline(always)]
    unsafe fn read(&mut self, bytes: *const u8, item: &mut T) {
        let (item, later) = (Place::native(ptr::from_mut(item)), Place::packed(bytes));
        // SAFETY: the bytes are a packed value with plain leaves, and the item is borrowed mutably.
        unsafe { combine::<T, _>(Own, Target::Earlier, item, later) }
    }
}

/// A `P` that the closure `F` makes or takes.
pub(crate) struct ByClosure<P, F>(pub(crate) F, pub(crate) PhantomData<P>);

// SAFETY: `Copier` stays within its size.
unsafe impl<P: Whole, F> Codec for ByClosure<P, F> {
    type Item = P;
    type View = ();
    const SIZE: usize = Copier::<P, AllFields>::SIZE;

    #[inline]
    fn closure() -> u64 {
        fingerprint::<F>()
    }
}

impl<S, P: Whole, F: FnMut(&S) -> P> Write<S> for ByClosure<P, F> {
    #[inline(always)]
    unsafe fn write(&mut self, item: &S, out: *mut u8) {
        // The value moves to the other end, which drops it.
        let part = MaybeUninit::new(self.0(item));
        // SAFETY: `part` holds a `P`, and the caller has promised room for `SIZE` bytes, which is the copier's
        // size.
        unsafe { Copier::<P, AllFields>::pack(part.as_ptr(), out) }
    }
}

impl<D, P: Whole, F: FnMut(&mut D, P)> Read<D> for ByClosure<P, F> {
    #[inline(always)]
    unsafe fn read(&mut self, bytes: *const u8, item: &mut D) {
        let mut part = MaybeUninit::uninit();
        // SAFETY: the caller has promised that the bytes are what `write` packed, and `part` is room for a `P`.
        unsafe { Copier::<P, AllFields>::unpack(bytes, part.as_mut_ptr()) };
        // SAFETY: the fields of a `Whole` type are all of it but padding (I1).
        let part = unsafe { part.assume_init() };
        self.0(item, part);
    }
}
