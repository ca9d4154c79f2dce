//! What a rule implements, and the plan that it gets for that.

use super::flat::Arithmetic;
use super::plan::{Contents, Flat, Leaf, Listing, Node, Parts, Plan, Ruled, Strip};
use crate::layout::bytes::{ON_STACK, with_room_for_two};
use crate::layout::probe::Probe;
use crate::layout::wire::Whole;
use std::{mem, ptr, slice};

/// A rule for whole values of `T`.
pub(crate) trait Combine<T> {
    const COMMUTATIVE: bool;
    /// `false` if [`Self::take_result`] keeps something.
    const COMPLETE: bool = true;

    /// Folds `later` into `value`.
    fn combine(value: &mut T, later: &T);

    /// As [`Self::combine`], but may move parts out of `later`.
    #[inline]
    fn combine_owned(value: &mut T, later: &mut T) {
        Self::combine(value, later);
    }

    /// Moves the reduced parts of `result` into `value`, which keeps its skipped ones.
    #[inline]
    fn take_result(value: &mut T, result: &mut T) {
        swap(value, result);
    }
}

/// A container whose length is only known at run time.
///
/// # Safety
///
/// `list` must give `Element`s of `self` and nothing else, each once.
pub(super) unsafe trait Sequence {
    type Element;

    fn list(&mut self, out: &mut Listing);
}

impl Listing {
    /// Starts the next sequence.
    pub(super) fn add_shape(&mut self, shape: &[usize]) {
        self.shapes.push(shape.len());
        self.shapes.extend_from_slice(shape);
    }

    pub(super) fn add_elements<T>(&mut self, elements: &mut [T]) {
        self.strips.push(Strip {
            start: elements.as_mut_ptr().cast(),
            len: elements.len(),
            stride: size_of::<T>(),
        });
    }
}

/// As `mem::swap`, which in a debug build puts a whole `T` on the stack.
#[inline]
pub(crate) fn swap<T>(a: &mut T, b: &mut T) {
    if const { size_of::<T>() <= ON_STACK } {
        mem::swap(a, b);
    } else {
        slice::from_mut(a).swap_with_slice(slice::from_mut(b));
    }
}

impl<T> Plan<T> {
    pub(crate) const fn leaf<L: Combine<T>>() -> Self {
        let leaf = const {
            &Leaf {
                id: typeid::of::<(L, T)>,
                size: size_of::<T>(),
                combine: combine::<L, T>,
                combine_owned: combine_owned::<L, T>,
                take_result: take_result::<L, T>,
                combine_bytes: combine_bytes::<L, T>,
                take_result_bytes: take_result_bytes::<L, T>,
            }
        };
        let node = Node {
            size: size_of::<T>(),
            packed: size_of::<T>(),
            commutative: L::COMMUTATIVE,
            complete: L::COMPLETE,
            skips_in_leaf: !L::COMPLETE,
            flat: None,
            plain_inside: None,
            unserialized: None,
            parts: Parts::Leaf(leaf, Contents::Hidden),
        };
        // SAFETY: the functions are for `T`, and the other facts claim nothing.
        unsafe { Self::new(node) }
    }

    /// A leaf that is plain data.
    pub(crate) const fn plain<L: Combine<T>>() -> Self
    where
        T: Whole,
    {
        Self::leaf::<L>().knowing(Probe::<T>::AS_WHOLE)
    }

    /// A leaf that is a number, of which many in a row take one loop.
    pub(super) const fn number<L: Combine<T> + Arithmetic<T>>() -> Self
    where
        T: Whole + bytemuck::Pod,
    {
        let mut plan = Self::plain::<L>();
        plan.node.flat = Some(const { &Flat::of::<L, T>() });
        plan
    }

    /// A leaf that is a container of `E`s, to which `L` applies the rule `R`.
    pub(super) const fn container<L: Combine<T>, E: Ruled<R>, R>() -> Self {
        let mut plan = Self::leaf::<L>();
        plan.node.unserialized = E::PLAN.node.unserialized;
        plan
    }

    /// Marks a container as plain data if its `E`s are.
    ///
    /// # Safety
    ///
    /// A `T` must hold nothing else that is not plain.
    pub(super) const unsafe fn inline<E: Ruled<R>, R>(mut self) -> Self {
        if E::PLAN.node.is_plain() {
            self.node.plain_inside = Some(0);
        }
        self
    }

    /// A container whose elements `all_reduce_deep` can reach.
    pub(super) const fn sequence<L: Combine<T>, R>() -> Self
    where
        T: Sequence<Element: Ruled<R>>,
    {
        Self::container::<L, T::Element, R>().holding(Contents::Sequence {
            element: const { &<T::Element>::PLAN.node },
            list: list::<T>,
        })
    }

    /// A leaf that stands in for the plan of the rule `R`.
    pub(super) const fn recursive<L: Combine<T>, R>() -> Self
    where
        T: Ruled<R>,
    {
        fn node<T: Ruled<R>, R>() -> &'static Node {
            const { &T::PLAN.node }
        }
        Self::leaf::<L>().holding(Contents::Recursive(node::<T, R>))
    }

    const fn holding(mut self, contents: Contents) -> Self {
        if let Parts::Leaf(_, known) = &mut self.node.parts {
            *known = contents;
        }
        self
    }
}

/// # Safety
///
/// `value` must be an aligned `T` that may be written.
unsafe fn list<T: Sequence>(value: *mut u8, out: &mut Listing) {
    // SAFETY: the caller's promise.
    unsafe { (*value.cast::<T>()).list(out) }
}

/// # Safety
///
/// Both must be different values of `T`, aligned unless it is `Copy`, and the first may be written.
#[inline]
unsafe fn combine<L: Combine<T>, T>(value: *mut u8, later: *const u8) {
    // SAFETY: they can be borrowed if they are aligned, and copied if not.
    unsafe {
        if value.cast::<T>().is_aligned() && later.cast::<T>().is_aligned() {
            L::combine(&mut *value.cast(), &*later.cast());
        } else {
            on_copies(value, value, later, L::combine_owned);
        }
    }
}

/// # Safety
///
/// As for [`on_values`].
#[inline]
unsafe fn combine_owned<L: Combine<T>, T>(value: *mut u8, later: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { on_values(value, later, L::combine_owned) }
}

/// # Safety
///
/// As for [`on_values`].
#[inline]
unsafe fn take_result<L: Combine<T>, T>(value: *mut u8, result: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { on_values(value, result, L::take_result) }
}

/// Writes to `out` the `len` combinations of `earlier` and `later`.
///
/// # Safety
///
/// As for [`on_copies`], with `len` values at each address.
#[inline]
unsafe fn combine_bytes<L: Combine<T>, T>(
    out: *mut u8,
    earlier: *const u8,
    later: *const u8,
    len: usize,
) {
    for index in 0..len {
        let at = index * size_of::<T>();
        // SAFETY: the caller's promise.
        unsafe {
            on_copies(
                out.add(at),
                earlier.add(at),
                later.add(at),
                L::combine_owned,
            )
        }
    }
}

/// # Safety
///
/// Both must hold a `T` that may be duplicated, and must not overlap.
#[inline]
unsafe fn take_result_bytes<L: Combine<T>, T>(value: *mut u8, result: *const u8) {
    // SAFETY: the caller's promise.
    unsafe {
        if L::COMPLETE {
            ptr::copy_nonoverlapping(result, value, size_of::<T>());
        } else {
            on_copies(value, value, result, L::take_result);
        }
    }
}

/// # Safety
///
/// Both must be different values of `T` that may be written, aligned unless it is `Copy`.
#[inline]
unsafe fn on_values<T>(first: *mut u8, second: *mut u8, update: impl FnOnce(&mut T, &mut T)) {
    // SAFETY: they can be borrowed if they are aligned, and copied if not.
    unsafe {
        if first.cast::<T>().is_aligned() && second.cast::<T>().is_aligned() {
            update(&mut *first.cast(), &mut *second.cast());
        } else {
            on_copies(first, first, second, update);
        }
    }
}

/// Calls `update` on aligned copies of `first` and `second`, and writes the first copy to `out`.
/// Messages are not aligned, so they are never borrowed. No copy is dropped.
///
/// # Safety
///
/// `first` and `second` must each hold a `T` that may be duplicated, and `out` must have room for one.
#[inline(always)]
unsafe fn on_copies<T>(
    out: *mut u8,
    first: *const u8,
    second: *const u8,
    update: impl FnOnce(&mut T, &mut T),
) {
    // SAFETY: the caller's promise. The room is new, and the copies initialise it.
    with_room_for_two(|a: *mut T, b: *mut T| unsafe {
        ptr::copy_nonoverlapping(first, a.cast(), size_of::<T>());
        ptr::copy_nonoverlapping(second, b.cast(), size_of::<T>());
        update(&mut *a, &mut *b);
        ptr::copy_nonoverlapping(a.cast(), out, size_of::<T>());
    });
}
