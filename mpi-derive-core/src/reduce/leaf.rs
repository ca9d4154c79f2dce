//! The plan of a value that one function combines whole.

use super::by;
use super::plan::{Float, Node, Parts, Plan};
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::{ptr, slice};

/// Larger values are copied to the heap, as an element can be bigger than the stack.
const LARGEST_ON_STACK: usize = 4096;

/// As `mem::swap`, which in a debug build puts a whole `T` on the stack.
#[inline]
pub(crate) fn swap<T>(a: &mut T, b: &mut T) {
    if const { size_of::<T>() <= LARGEST_ON_STACK } {
        mem::swap(a, b);
    } else {
        slice::from_mut(a).swap_with_slice(slice::from_mut(b));
    }
}

/// A rule for whole values of `T`. The methods are the first three of [`step`](super::plan::step).
pub(crate) trait Leaf<T> {
    const COMMUTATIVE: bool;
    /// `false` if `adopt` keeps something.
    const COMPLETE: bool = true;
    /// Only for `sum` on a float, which must be `T` itself.
    const SUMMED: Option<Float> = None;

    fn combine(value: &mut T, later: &T);

    #[inline]
    fn absorb(value: &mut T, later: &mut T) {
        Self::combine(value, later);
    }

    #[inline]
    fn adopt(value: &mut T, result: &mut T) {
        swap(value, result);
    }
}

impl<T> Plan<T> {
    pub(crate) const fn leaf<L: Leaf<T>>() -> Self {
        let node = Node {
            commutative: L::COMMUTATIVE,
            complete: L::COMPLETE,
            packed: size_of::<T>(),
            summed: L::SUMMED,
            parts: Parts::None,
            steps: [
                combine::<L, T>,
                absorb::<L, T>,
                adopt::<L, T>,
                pack::<T>,
                unpack::<L, T>,
                fold::<L, T>,
                fold::<L, T>,
            ],
        };
        // SAFETY: a leaf's image and packing are both the whole value, which is all that the
        // functions below touch.
        unsafe { Self::new(node) }
    }

    /// The rule `first`.
    pub const fn first() -> Self {
        Self::leaf::<by::First>()
    }
}

/// The rule `last`.
pub const fn last<T: Clone>() -> Plan<T> {
    Plan::leaf::<by::Last>()
}

#[inline]
unsafe fn combine<L: Leaf<T>, T>(to: *mut u8, from: *mut u8) {
    let (value, later) = (to.cast::<T>(), from.cast::<T>());
    // SAFETY: both are values, so they can be borrowed if aligned, and are `Copy` if not.
    unsafe {
        if value.is_aligned() && later.is_aligned() {
            L::combine(&mut *value, &*later);
        } else {
            on_copies(to, from, to, L::absorb);
        }
    }
}

#[inline]
unsafe fn absorb<L: Leaf<T>, T>(to: *mut u8, from: *mut u8) {
    // SAFETY: both are values, lent to us for writing.
    unsafe { on_values(to, from, L::absorb) }
}

#[inline]
unsafe fn adopt<L: Leaf<T>, T>(to: *mut u8, from: *mut u8) {
    // SAFETY: both are values, lent to us for writing.
    unsafe { on_values(to, from, L::adopt) }
}

#[inline]
unsafe fn pack<T>(to: *mut u8, from: *mut u8) {
    // SAFETY: both are `size_of::<T>()` bytes, in different buffers.
    unsafe { ptr::copy_nonoverlapping(from, to, size_of::<T>()) }
}

#[inline]
unsafe fn unpack<L: Leaf<T>, T>(to: *mut u8, from: *mut u8) {
    // SAFETY: both hold a `T` that may travel as bytes, and so may be copied.
    unsafe {
        if L::COMPLETE {
            pack::<T>(to, from)
        } else {
            on_copies(to, from, to, L::adopt)
        }
    }
}

#[inline]
unsafe fn fold<L: Leaf<T>, T>(to: *mut u8, from: *mut u8) {
    // SAFETY: as in `unpack`. Only the copy of `from` is written, as MPI requires.
    unsafe { on_copies(from, to, to, L::absorb) }
}

/// # Safety
///
/// Both must be values of `T` that may be written.
#[inline]
unsafe fn on_values<T>(to: *mut u8, from: *mut u8, update: impl FnOnce(&mut T, &mut T)) {
    let (value, other) = (to.cast::<T>(), from.cast::<T>());
    // SAFETY: values can be borrowed if aligned, and are `Copy` if not.
    unsafe {
        if value.is_aligned() && other.is_aligned() {
            update(&mut *value, &mut *other);
        } else {
            on_copies(to, from, to, update);
        }
    }
}

/// Calls `update` on aligned copies of `first` and `second`, and writes the first copy to `out`.
/// MPI's buffers are 16-aligned at best, so they are never borrowed. No copy is dropped.
///
/// # Safety
///
/// `first` and `second` must each hold a `T` that may be duplicated, and `out` must have room for one.
#[inline]
unsafe fn on_copies<T>(
    first: *const u8,
    second: *const u8,
    out: *mut u8,
    update: impl FnOnce(&mut T, &mut T),
) {
    #[inline]
    unsafe fn on_stack<T>(
        first: *const T,
        second: *const T,
        out: *mut T,
        update: impl FnOnce(&mut T, &mut T),
    ) {
        // SAFETY: the caller's promise; none of these accesses needs alignment.
        unsafe {
            let mut first = ManuallyDrop::new(first.read_unaligned());
            let mut second = ManuallyDrop::new(second.read_unaligned());
            update(&mut first, &mut second);
            out.write_unaligned(ManuallyDrop::into_inner(first));
        }
    }

    let boxed = |from: *const u8| {
        let mut copy: Box<MaybeUninit<T>> = Box::new_uninit();
        // SAFETY: `from` holds a `T`, and the box is new.
        unsafe { ptr::copy_nonoverlapping(from, copy.as_mut_ptr().cast(), size_of::<T>()) };
        copy
    };
    // SAFETY: the caller's promise. The boxes are initialised by the copy.
    unsafe {
        if const { size_of::<T>() <= LARGEST_ON_STACK } {
            on_stack(first.cast(), second.cast(), out.cast(), update);
        } else {
            let (mut first, mut second) = (boxed(first), boxed(second));
            update(first.assume_init_mut(), second.assume_init_mut());
            ptr::copy_nonoverlapping(first.as_ptr().cast(), out, size_of::<T>());
        }
    }
}

/// Names the `NUMBER`th `with` function of the implementing type, which combines values of `T`.
///
/// # Safety
///
/// Each of `KEPT` must be exactly a field of `T`.
pub unsafe trait With<T, const NUMBER: usize> {
    /// The user's function.
    const FUNCTION: fn(&mut T, &T);
    /// Whether the user wrote `commutative`.
    const IS_COMMUTATIVE: bool;
    /// The offset and size of each field that is marked as skipped.
    const KEPT: &'static [(usize, usize)] = &[];
}

impl<T, Owner: With<T, NUMBER>, const NUMBER: usize> Leaf<T> for by::Function<Owner, NUMBER> {
    const COMMUTATIVE: bool = Owner::IS_COMMUTATIVE;
    const COMPLETE: bool = Owner::KEPT.is_empty();

    #[inline]
    fn combine(value: &mut T, later: &T) {
        Owner::FUNCTION(value, later);
    }

    fn adopt(value: &mut T, result: &mut T) {
        swap(value, result);
        let bytes = |value: &mut T| ptr::from_mut(value).cast::<MaybeUninit<u8>>();
        for &(offset, size) in Owner::KEPT {
            // SAFETY: this swaps one field back, between two values that we may write.
            unsafe {
                ptr::swap_nonoverlapping(bytes(value).add(offset), bytes(result).add(offset), size)
            };
        }
    }
}
