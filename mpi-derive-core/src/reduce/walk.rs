//! The plans of structs and arrays, which hand each step on to their parts.
//!
//! Every function and offset is a constant, so a walk compiles to straight-line code.

use super::plan::{Field, Node, Parts, Plan, Ruled, StepFn, step};
use std::ptr;

macro_rules! steps {
    ($walk:ident::<$($argument:tt),+>) => {
        [
            $walk::<$($argument),+, { step::COMBINE }>,
            $walk::<$($argument),+, { step::ABSORB }>,
            $walk::<$($argument),+, { step::ADOPT }>,
            $walk::<$($argument),+, { step::PACK }>,
            $walk::<$($argument),+, { step::UNPACK }>,
            $walk::<$($argument),+, { step::FOLD }>,
            $walk::<$($argument),+, { step::FOLD_PACKED }>,
        ]
    };
}

impl<T> Plan<T> {
    /// The plan of a struct or a tuple. `skips` says that some field is not in `fields`.
    ///
    /// # Safety
    ///
    /// Each of `fields` must have the index, offset and type of a different field of `T`, and come
    /// from [`Field::packed`] if `T` is packed. The result must become `<T as Ruled<R>>::PLAN`.
    pub const unsafe fn fields<R>(fields: &'static [Field], skips: bool) -> Self
    where
        T: Ruled<R>,
    {
        let mut node = Node {
            commutative: true,
            complete: !skips,
            packed: 0,
            summed: match fields {
                [first, ..] => first.node.summed,
                [] => None,
            },
            parts: Parts::Fields(fields),
            steps: steps!(walk_fields::<T, R, ()>),
        };
        let mut rest = fields;
        while let [field, later @ ..] = rest {
            node.commutative &= field.node.commutative;
            node.complete &= field.node.complete;
            node.packed += field.node.packed;
            if !matches!((node.summed, field.node.summed), (Some(a), Some(b)) if a as u8 == b as u8)
            {
                node.summed = None;
            }
            rest = later;
        }
        // SAFETY: `walk_fields` does each step on exactly these fields.
        unsafe { Self::new(node) }
    }
}

impl<T, const N: usize> Plan<[T; N]> {
    pub(crate) const fn elements<R>() -> Self
    where
        T: Ruled<R>,
    {
        let element = const { &T::PLAN.node };
        let node = Node {
            packed: N * element.packed,
            parts: Parts::Elements(element),
            steps: steps!(walk_elements::<T, R, N>),
            ..*element
        };
        // SAFETY: `walk_elements` does each step on every element.
        unsafe { Self::new(node) }
    }
}

/// For `STEP`'s `to` and `from`: `packed` where it takes a packing, and `native` otherwise.
const fn sides(step: usize, native: usize, packed: usize) -> (usize, usize) {
    match step {
        step::PACK => (packed, native),
        step::UNPACK => (native, packed),
        step::FOLD_PACKED => (packed, packed),
        _ => (native, native),
    }
}

/// Does `STEP` on `len` consecutive pairs.
///
/// # Safety
///
/// `to` and `from` must each start `len` of what [`step`] asks for.
#[inline(always)]
pub(crate) unsafe fn run<T: Ruled<R>, R, const STEP: usize>(
    to: *mut u8,
    from: *const u8,
    len: usize,
) {
    let function: StepFn = const { T::PLAN.node.steps[STEP] };
    let (to_stride, from_stride) = const { sides(STEP, size_of::<T>(), T::PLAN.node.packed) };
    for index in 0..len {
        // SAFETY: the pair is within the caller's `len`. An image's padding may lie past its buffer,
        // which `wrapping_add` allows for.
        unsafe {
            function(
                to.wrapping_add(index * to_stride),
                from.cast_mut().wrapping_add(index * from_stride),
            )
        };
    }
}

#[inline(always)]
unsafe fn walk_elements<T: Ruled<R>, R, const N: usize, const STEP: usize>(
    to: *mut u8,
    from: *mut u8,
) {
    // SAFETY: an array's value, image or packing is `N` of its element's.
    unsafe { run::<T, R, STEP>(to, from, N) }
}

/// A number of fields, as a type.
trait Skip {
    const FIELDS: usize;
}

impl Skip for () {
    const FIELDS: usize = 0;
}

impl<S: Skip> Skip for (S,) {
    const FIELDS: usize = S::FIELDS + GROUP;
}

/// The fields that one call of [`walk_fields`] takes.
const GROUP: usize = 8;

/// A function, and the offsets to add to its `to` and `from`.
type Hop = (StepFn, (usize, usize));

/// The hops of `step` to a group of fields after the first `skip`, and then to `rest` if more follow.
const fn hops(node: &Node, step: usize, skip: usize, rest: StepFn) -> [Hop; GROUP + 1] {
    #[inline(always)]
    fn nothing(_: *mut u8, _: *mut u8) {}

    let mut hops: [Hop; GROUP + 1] = [(nothing, (0, 0)); GROUP + 1];
    let Parts::Fields(fields) = node.parts else {
        return hops;
    };
    let (mut index, mut packed) = (0, 0);
    while index < fields.len() && index < skip + GROUP {
        let field = &fields[index];
        if index >= skip {
            hops[index - skip] = (field.node.steps[step], sides(step, field.offset, packed));
        }
        (index, packed) = (index + 1, packed + field.node.packed);
    }
    if index < fields.len() {
        hops[GROUP].0 = rest;
    }
    hops
}

/// Does `STEP` on the fields after the first `S`. The calls are written out, as the optimiser does
/// not reliably inline through a loop over function pointers.
#[inline(always)]
unsafe fn walk_fields<T: Ruled<R>, R, S: Skip, const STEP: usize>(to: *mut u8, from: *mut u8) {
    let hops = const {
        &hops(
            &T::PLAN.node,
            STEP,
            S::FIELDS,
            walk_fields::<T, R, (S,), STEP>,
        )
    };
    macro_rules! take {
        ($($index:literal)+) => {$(
            let (function, offsets) = hops[$index];
            // SAFETY: `Plan::fields` was promised that the function fits the field there.
            unsafe { function(to.wrapping_add(offsets.0), from.wrapping_add(offsets.1)) };
        )+};
    }
    take!(0 1 2 3 4 5 6 7 8);
}

/// Folds `later` into `value` by the rule `R`.
#[inline]
pub fn combine<R, T: Ruled<R>>(value: &mut T, later: &T) {
    // SAFETY: two aligned values, of which `COMBINE` only reads the second.
    unsafe {
        run::<T, R, { step::COMBINE }>(ptr::from_mut(value).cast(), ptr::from_ref(later).cast(), 1)
    }
}

/// As [`combine`], moving what it can out of `later`.
#[inline]
pub(crate) fn absorb<R, T: Ruled<R>>(value: &mut T, later: &mut T) {
    // SAFETY: two aligned values, both writable.
    unsafe {
        run::<T, R, { step::ABSORB }>(ptr::from_mut(value).cast(), ptr::from_mut(later).cast(), 1)
    }
}

/// Moves the reduced fields of `result` into `value`, which keeps its skipped ones.
#[inline]
pub(crate) fn adopt<R, T: Ruled<R>>(value: &mut T, result: &mut T) {
    // SAFETY: two aligned values, both writable.
    unsafe {
        run::<T, R, { step::ADOPT }>(ptr::from_mut(value).cast(), ptr::from_mut(result).cast(), 1)
    }
}
