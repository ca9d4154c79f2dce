//! A rule's loops over slices and messages. They are all the code that is compiled for each reduced type.

use super::by::Rule;
use super::facts::{Float, Target};
use super::flat::vectorized;
use super::nested::{Own, Reduce, facts};
use super::packing::{Place, combine, copy, for_pairs};
use super::whole::Function;
use crate::layout::bytes::{Bytes, bytes_of_values};
use crate::layout::fingerprint::mix;
use crate::layout::plain::Plain;
use crate::layout::wire::Wire;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

/// What the algorithms need to know of a value in a message.
#[derive(Clone, Copy)]
pub(crate) struct PackedFacts {
    pub(crate) size: usize,
    /// A digest of the type's shape and rules.
    pub(crate) shape: u64,
    pub(crate) commutative: bool,
    /// Set if it is nothing but floats to sum. Of MPI's built-in operations only this one is right
    /// everywhere, so it is the only one that we use.
    pub(crate) summed: Option<Float>,
    pub(crate) type_name: fn() -> &'static str,
}

/// Combines buffers of values of one type and form, element by element.
pub(crate) trait Combiner: Sync {
    /// Leaves the results in `later`, as MPI's callback must.
    ///
    /// # Safety
    ///
    /// Both must hold the same number of this combiner's values, from any rank.
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes);

    /// Leaves the results in `earlier`.
    ///
    /// # Safety
    ///
    /// As for [`Self::prepend`].
    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes);
}

/// The rule `R`, and the proof that its leaves in a `T` are plain data.
pub(crate) struct Reducer<T, R = Own> {
    /// For packed values.
    pub(crate) packed: Loops<T, R, true>,
    /// For values as Rust lays them out.
    pub(crate) native: Loops<T, R, false>,
    shape: u64,
}

impl<T: Reduce + Wire> Reducer<T> {
    /// Fails to compile unless the reduced fields can travel as bytes. Named in the method that the
    /// user calls, it makes that error point at the call.
    pub(crate) const OWN: Self = {
        <Own as Rule<T>>::FACTS.require_plain_in(&T::__SHAPE);
        // SAFETY: that has just been checked.
        unsafe { Self::new(Own, mix(T::__SHAPE.digest(), facts::<T>().digest)) }
    };
}

impl<'f, T, F: Fn(&mut T, &T) + Sync> Reducer<T, Function<&'f F, false>> {
    /// A closure is one leaf, which is applied in rank order.
    #[inline]
    pub(crate) fn closure(plain: Plain<T>, combine: &'f F) -> Self {
        // SAFETY: the only leaf is the value, for which `plain` vouches.
        unsafe { Self::new(Function(combine), plain.shape) }
    }
}

impl<T, R: Rule<T>> Reducer<T, R> {
    /// # Safety
    ///
    /// The rule's leaves must be plain data.
    #[inline]
    pub(super) const unsafe fn new(rule: R, shape: u64) -> Self {
        Self {
            packed: Loops(rule, PhantomData),
            native: Loops(rule, PhantomData),
            shape,
        }
    }

    #[inline]
    pub(crate) const fn facts(&self) -> PackedFacts {
        PackedFacts {
            size: const { R::FACTS.packed },
            shape: self.shape,
            commutative: const { R::FACTS.commutative },
            summed: const { R::FACTS.summed() },
            type_name: std::any::type_name::<T>,
        }
    }

    /// How many values `packed` holds.
    #[inline]
    pub(crate) fn how_many(&self, packed: &Bytes) -> usize {
        packed
            .len()
            .checked_div(const { R::FACTS.packed })
            .unwrap_or(0)
    }

    /// Writes `values`, packed, to the start of `out`.
    #[inline]
    pub(crate) fn pack(&self, values: &[T], out: &mut Bytes) {
        let size = const { R::FACTS.packed };
        let out = out[..values.len() * size].as_mut_ptr();
        // SAFETY: the slicing has checked that there is room, and `self` proves that the leaves are plain.
        unsafe {
            if const { R::FACTS.is_dense() } {
                return ptr::copy_nonoverlapping(values.as_ptr().cast(), out, size_of_val(values));
            }
            let (from, to) = (Place::native(values.as_ptr()), Place::packed(out));
            for_pairs::<T, R>(
                values.len(),
                from,
                to,
                #[inline(always)]
                |from, to| copy(self.packed.0, from, to),
            );
        }
    }

    /// Overwrites the reduced fields of `values`.
    ///
    /// # Safety
    ///
    /// `packed` must start with that many packed `T`s, from any rank.
    #[inline]
    pub(crate) unsafe fn unpack(&self, packed: &Bytes, values: &mut [T]) {
        let (size, len, values) = (const { R::FACTS.packed }, values.len(), values.as_mut_ptr());
        let packed = packed[..len * size].as_ptr();
        // SAFETY: both have `len` values, the slice is borrowed mutably, and `self` proves that the leaves are plain.
        unsafe {
            if const { R::FACTS.is_dense() } {
                return ptr::copy_nonoverlapping(packed, values.cast(), len * size);
            }
            let (from, to) = (Place::packed(packed), Place::native(values));
            for_pairs::<T, R>(
                len,
                from,
                to,
                #[inline(always)]
                |from, to| copy(self.packed.0, from, to),
            );
        }
    }

    /// Combines `values` with the `other` ones. The results replace those, and the values too if it `keeps` them.
    ///
    /// # Safety
    ///
    /// `other` must hold that many packed `T`s, from any rank.
    #[inline]
    pub(crate) unsafe fn combine_with(
        &self,
        values: &mut [T],
        other: &mut Bytes,
        own_first: bool,
        keeps: bool,
    ) {
        let rule = self.packed.0;
        // SAFETY: only results are written to the values, both buffers are borrowed mutably, and they hold as many.
        unsafe {
            let (own, other) = (bytes_of_values(values), other.as_mut_ptr());
            match (own_first, keeps) {
                (true, true) => all::<T, R, false, true, true, true>(rule, own, other),
                (true, false) => all::<T, R, false, true, true, false>(rule, own, other),
                (false, true) => all::<T, R, false, true, false, true>(rule, own, other),
                (false, false) => all::<T, R, false, true, false, false>(rule, own, other),
            }
        }
    }
}

/// The combiner of a [`Reducer`] for one form.
pub(crate) struct Loops<T, R, const IS_PACKED: bool>(R, PhantomData<fn(T) -> T>);

impl<T, R: Rule<T>, const IS_PACKED: bool> Combiner for Loops<T, R, IS_PACKED> {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: both hold as many values in this form, and the target is borrowed mutably.
        unsafe { all::<T, R, IS_PACKED, IS_PACKED, false, true>(self.0, later, earlier.as_ptr()) }
    }

    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        // SAFETY: as in `prepend`.
        unsafe { all::<T, R, IS_PACKED, IS_PACKED, true, true>(self.0, earlier, later.as_ptr()) }
    }
}

/// Combines two buffers value by value, and leaves the results in `own` if it `KEEPS` them. If that is
/// native and `other` is packed, they go to `other` in any case.
///
/// # Safety
///
/// The leaves must be plain, `other` be another buffer of as many `T`s, and it be allowed to write the results.
#[inline]
unsafe fn all<
    T,
    R: Rule<T>,
    const OWN_PACKED: bool,
    const OTHER_PACKED: bool,
    const OWN_FIRST: bool,
    const KEEPS: bool,
>(
    rule: R,
    own: &mut Bytes,
    other: *const MaybeUninit<u8>,
) {
    // As a closure, it is still a constant inside the vectorised loop.
    let target = || match (OWN_PACKED == OTHER_PACKED, OWN_FIRST) {
        (false, _) if KEEPS => Target::Both,
        (true, true) | (false, false) => Target::Earlier,
        (true, false) | (false, true) => Target::Later,
    };
    let bytes = own.len();
    let in_order = move |own: &mut Bytes| {
        let own = Place::new(own.as_mut_ptr().cast(), OWN_PACKED);
        let other = Place::new(other.cast(), OTHER_PACKED);
        if OWN_FIRST {
            (own, other)
        } else {
            (other, own)
        }
    };
    if let Some(flat) = const {
        if OWN_PACKED {
            R::FACTS.flat
        } else {
            R::FACTS.dense_flat()
        }
    } {
        let (earlier, later) = in_order(own);
        // SAFETY: in these forms the buffers are equal rows of the numbers.
        return unsafe { (flat.combine)(target(), earlier.start, later.start, bytes) };
    }
    vectorized(
        own,
        #[inline(always)]
        move |own| {
            let (earlier, later) = in_order(own);
            let stride = const {
                if OWN_PACKED {
                    R::FACTS.packed
                } else {
                    size_of::<T>()
                }
            };
            let len = bytes.checked_div(stride).unwrap_or(0);
            for_pairs::<T, R>(
                len,
                earlier,
                later,
                #[inline(always)]
                move |earlier, later| {
                    // SAFETY: both buffers have that many values.
                    unsafe { combine(rule, target(), earlier, later) }
                },
            );
        },
    );
}
