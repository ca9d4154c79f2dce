//! Copying and combining one value's leaves where they lie, in memory or in a message.
//!
//! A *packed* value has its reduced fields one after another, and nothing else. A dense one, at any
//! depth, is packed as it is. Messages may be unaligned, so a rule only ever gets copies of a leaf.

use super::by::{Rule, Visitor};
use super::facts::{Facts, Target};
use crate::layout::bytes::{AHEAD, LINE, prefetch, with_room_for_two};
use std::ptr;

/// Where a value is. It need not be aligned, and only its reduced fields need be there.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(super) start: *mut u8,
    is_packed: bool,
}

impl Place {
    /// A value as Rust lays it out.
    #[inline(always)]
    pub(crate) fn native<T>(value: *const T) -> Self {
        Self::new(value.cast(), false)
    }

    #[inline(always)]
    pub(crate) fn packed<Byte>(start: *const Byte) -> Self {
        Self::new(start.cast(), true)
    }

    #[inline(always)]
    fn new(start: *const u8, is_packed: bool) -> Self {
        Self {
            start: start.cast_mut(),
            is_packed,
        }
    }

    /// Moves on by `native` or by `packed` bytes, whichever form the value has. This uses `wrapping_add`, as one of
    /// MPI's buffers may start after the padding at the start of its first value.
    #[inline(always)]
    pub(super) fn plus(mut self, native: usize, packed: usize) -> Self {
        let distance = if self.is_packed { packed } else { native };
        self.start = self.start.wrapping_add(distance);
        self
    }
}

/// Calls `visit` on each pair of values in two rows of `len`.
#[inline(always)]
pub(crate) fn for_pairs<T, R: Rule<T>>(
    len: usize,
    a: Place,
    b: Place,
    visit: impl Fn(Place, Place),
) {
    let at = |row: Place, index: usize| {
        row.plus(index * size_of::<T>(), index * const { R::FACTS.packed })
    };
    let mut done = 0;
    // Between a packed and a native row, the fields move one by one, and the processor fetches too few cache lines
    // ahead. So we prefetch.
    if const { !cfg!(debug_assertions) && !R::FACTS.is_dense() && size_of::<T>() <= LINE }
        && a.is_packed != b.is_packed
    {
        let per_line = const {
            if size_of::<T>() <= LINE / 4 {
                4
            } else if size_of::<T>() <= LINE / 2 {
                2
            } else {
                1
            }
        };
        // Prefetching stops short of the end, as another rank may be writing just past it.
        while (len - done) * const { R::FACTS.packed } >= AHEAD + LINE {
            prefetch(at(a, done).start.wrapping_add(AHEAD));
            prefetch(at(b, done).start.wrapping_add(AHEAD));
            for index in 0..per_line {
                visit(at(a, done + index), at(b, done + index));
            }
            done += per_line;
        }
    }
    for index in done..len {
        visit(at(a, index), at(b, index));
    }
}

/// Overwrites the reduced fields at `to` with those at `from`.
///
/// # Safety
///
/// The leaves of `T` must be plain data. `from` must hold a `T`, from any rank. `to` must be another that
/// may be written, or room for a packed one.
#[inline(always)]
pub(crate) unsafe fn copy<T>(rule: impl Rule<T>, from: Place, to: Place) {
    let pair = Pair::<false> {
        target: Target::Earlier,
        earlier: to,
        later: from,
    };
    // SAFETY: `value` demands what this function does.
    unsafe { pair.value(rule) }
}

/// Writes the combination of two values over the reduced fields of the `target`.
///
/// # Safety
///
/// The leaves of `T` must be plain data, and the places hold two different `T`s, from any rank. It must be
/// allowed to write the target.
#[inline(always)]
pub(crate) unsafe fn combine<T, R: Rule<T>>(rule: R, target: Target, earlier: Place, later: Place) {
    let pair = |target: Target| Pair::<true> {
        target,
        earlier,
        later,
    };
    // Writing many leaves to both at once takes half as long again as copying them afterwards.
    if const { R::FACTS.is_leaf() } || target != Target::Both {
        // SAFETY: `value` demands what this function does.
        unsafe { pair(target).value(rule) };
    } else if earlier.is_packed {
        // SAFETY: as above, and the caller allows writing both places.
        unsafe { pair(Target::Later).value(rule) };
        // SAFETY: the later place now holds the result, which is a `T`.
        unsafe { copy(rule, later, earlier) };
    } else {
        // SAFETY: as above, and the caller allows writing both places.
        unsafe { pair(Target::Earlier).value(rule) };
        // SAFETY: the earlier place now holds the result, which is a `T`.
        unsafe { copy(rule, earlier, later) };
    }
}

/// Two places that go through a value's leaves together. With `COMBINES` each pair of leaves is combined, and
/// without it the later overwrites the earlier. Once the walk is inlined, the forms, the target and every offset
/// are constants.
#[derive(Clone, Copy)]
struct Pair<const COMBINES: bool> {
    target: Target,
    earlier: Place,
    later: Place,
}

impl<const COMBINES: bool> Pair<COMBINES> {
    #[inline(always)]
    fn plus(mut self, native: usize, packed: usize) -> Self {
        self.earlier = self.earlier.plus(native, packed);
        self.later = self.later.plus(native, packed);
        self
    }

    /// # Safety
    ///
    /// As for [`copy`] or [`combine`].
    // In a debug build, inlining would add up the stack of all the leaves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn value<T, R: Rule<T>>(mut self, rule: R) {
        let (earlier, later) = (self.earlier.start, self.later.start);
        if const { !COMBINES && R::FACTS.is_dense() } {
            // SAFETY: a dense value is all its bytes in either form, and the two don't overlap (I2).
            unsafe { ptr::copy_nonoverlapping(later, earlier, size_of::<T>()) }
        } else if const { R::FACTS.is_leaf() } {
            // SAFETY: the value is a leaf.
            unsafe { self.leaf(rule) }
        } else {
            if const { R::FACTS.is_dense() } {
                (self.earlier.is_packed, self.later.is_packed) = (false, false);
            }
            // SAFETY: the caller has promised that both places are at a `T`.
            unsafe { rule.walk(&mut self) }
        }
    }

    /// Copies or combines one leaf. This is the only place where a function runs on bytes, and it gets aligned
    /// copies, which are never dropped.
    ///
    /// # Safety
    ///
    /// As for [`Self::value`]. The value must be a leaf, which has all its bytes in both forms.
    #[inline(always)]
    unsafe fn leaf<T>(self, rule: impl Rule<T>) {
        let (earlier, later) = (self.earlier.start, self.later.start);
        with_room_for_two(
            #[inline(always)]
            |a: *mut T, b: *mut T| {
                let copy = |from: *mut u8, to: *mut u8| {
                    // SAFETY: the two places and the two rooms are apart, and each has a leaf's bytes. Only the rooms and
                    // the target are written.
                    unsafe { ptr::copy_nonoverlapping(from, to, size_of::<T>()) }
                };
                if !COMBINES && self.earlier.is_packed {
                    return copy(later, earlier);
                }
                copy(earlier, a.cast());
                copy(later, b.cast());
                // SAFETY: the room is aligned, and a copy of a plain leaf is a value (I3).
                let earlier_copy = unsafe { &mut *a };
                // SAFETY: likewise.
                let later_copy = unsafe { &mut *b };
                if !COMBINES {
                    // A leaf that is not dense holds skipped fields, which stay as they are.
                    rule.keep_skipped(earlier_copy, later_copy);
                    return copy(b.cast(), earlier);
                }
                rule.combine_owned(earlier_copy, later_copy);
                if self.target != Target::Later {
                    copy(a.cast(), earlier);
                }
                if self.target != Target::Earlier {
                    copy(a.cast(), later);
                }
            },
        );
    }
}

impl<const COMBINES: bool> Visitor for Pair<COMBINES> {
    #[inline(always)]
    unsafe fn field<F, R: Rule<F>>(&mut self, rule: R, _: &'static str, offset: usize) {
        // SAFETY: a native value has the field at its offset (I2), and a packed one has it after the previous
        // field.
        unsafe { self.plus(offset, 0).value(rule) };
        *self = self.plus(0, const { R::FACTS.packed });
    }

    #[inline(always)]
    unsafe fn elements<E, R: Rule<E>, const N: usize>(&mut self, rule: R) {
        if COMBINES && let Some(flat) = const { Facts::array(&R::FACTS, N).flat_of_array() } {
            let (earlier, later) = (self.earlier.start, self.later.start);
            // SAFETY: a dense array is the same row of numbers in both forms.
            return unsafe { (flat.combine)(self.target, earlier, later, size_of::<[E; N]>()) };
        }
        for index in 0..N {
            let element = self.plus(index * size_of::<E>(), index * const { R::FACTS.packed });
            // SAFETY: an array, native or packed, is its elements one after another.
            unsafe { element.value(rule) }
        }
    }
}
