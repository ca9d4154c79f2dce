//! Copying the fields of a value to and from a message.

use super::proofs::require_no_owner;
use crate::layout::runs::{Selection, for_each_run, is_one_run};
use crate::layout::shape::{Kind, Shape};
use crate::layout::wire::Wire;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

/// Which fields of a `T` are copied.
pub(crate) trait Choice<T> {
    /// The view, or `()`.
    type View;
    /// The chosen fields' places in the declaration. `None` chooses every field that is not skipped.
    const MEMBERS: Option<&'static [usize]>;
}

pub(crate) struct AllFields;

impl<T> Choice<T> for AllFields {
    type View = ();
    const MEMBERS: Option<&'static [usize]> = None;
}

pub(crate) struct Selected<S>(PhantomData<S>);

impl<T, S: Selection<T>> Choice<T> for Selected<S> {
    type View = S;
    const MEMBERS: Option<&'static [usize]> = Some(S::MEMBERS);
}

/// The shortest range that holds both.
pub(crate) const fn spanning(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    let start = if a.start < b.start { a.start } else { b.start };
    start..if a.end > b.end { a.end } else { b.end }
}

/// The most runs that are copied by straight-line code.
const MOST_LISTED: usize = 8;

/// What [`for_each_run`] visits, worked out at compile time, with neighbours joined.
#[derive(Clone, Copy)]
struct Runs {
    /// Offsets and lengths.
    list: [(usize, usize); MOST_LISTED],
    /// Set if there are more runs than `list` holds.
    has_more: bool,
    total: usize,
}

impl Runs {
    const NONE: Self = Self {
        list: [(0, 0); MOST_LISTED],
        has_more: false,
        total: 0,
    };

    const fn of(shape: &Shape, chosen: Option<&[usize]>) -> Self {
        let mut runs = Self::NONE;
        match (shape.kind, chosen) {
            (Kind::Struct { members, .. }, Some(mut chosen)) => {
                while let [index, later @ ..] = chosen {
                    runs.add(&members[*index].shape, members[*index].offset);
                    chosen = later;
                }
            }
            _ => runs.add(shape, 0),
        }
        // With this many holes, sending the padding along is quicker than a loop over the runs.
        if runs.has_more && chosen.is_none() && !shape.holds.skipped {
            runs = Self::NONE;
            runs.push(0, shape.size);
        }
        runs
    }

    const fn add(&mut self, shape: &Shape, offset: usize) {
        match shape.kind {
            _ if shape.payload == 0 => {}
            _ if is_one_run(shape) => self.push(offset, shape.size),
            Kind::Struct { mut members, .. } => {
                while let [member, later @ ..] = members {
                    self.add(&member.shape, offset + member.offset);
                    members = later;
                }
            }
            Kind::Array { len, element } => {
                self.has_more = true;
                let mut one = Self::NONE;
                one.add(element, 0);
                self.total += len * one.total;
            }
            _ => {}
        }
    }

    const fn push(&mut self, offset: usize, len: usize) {
        self.total += len;
        let mut index = 0;
        while index < MOST_LISTED {
            let (start, known) = self.list[index];
            if known == 0 || offset + len == start {
                self.list[index] = (offset, known + len);
                return;
            } else if start + known == offset {
                self.list[index].1 += len;
                return;
            }
            index += 1;
        }
        self.has_more = true;
    }
}

/// Copies the fields of a `T` that `C` chooses, which lie one after another in a message.
pub(crate) struct Copier<T, C>(PhantomData<(T, C)>);

impl<T: Wire, C: Choice<T>> Copier<T, C> {
    const RUNS: Runs = {
        require_no_owner::<T>();
        Runs::of(&T::__SHAPE, C::MEMBERS)
    };

    /// The bytes of one value in a message. Fails to compile if a field may own memory.
    pub(crate) const SIZE: usize = Self::RUNS.total;

    /// The offsets from the start of the first listed run to the end of the last.
    pub(crate) const SPAN: Range<usize> = {
        let (mut span, mut runs) = (Self::RUNS.list[0].0..0, Self::RUNS.list.as_slice());
        while let [(start, len @ 1..), later @ ..] = runs {
            span = spanning(span, *start..*start + *len);
            runs = later;
        }
        span
    };

    /// Whether a value is the same in a message as in memory.
    pub(crate) const IS_DENSE: bool =
        !Self::RUNS.has_more && Self::RUNS.list[0].1 == size_of::<T>();

    /// # Safety
    ///
    /// `value` must hold a `T`, and `out` must be separate room for `SIZE` bytes. Neither need be aligned.
    #[inline(always)]
    pub(crate) unsafe fn pack(value: *const T, out: *mut u8) {
        Self::each(|in_value, in_message, len| {
            // SAFETY: each run is within the value (I1).
            let from = unsafe { value.cast::<u8>().add(in_value) };
            // SAFETY: the runs add up to `SIZE`, for which `out` has room.
            let to = unsafe { out.add(in_message) };
            // SAFETY: both have the `len` bytes of the run, and the caller has promised that they are apart.
            unsafe { ptr::copy_nonoverlapping(from, to, len) }
        });
    }

    /// # Safety
    ///
    /// `packed` must hold what [`Self::pack`] wrote on any rank, and `value` must be separate room for a `T`.
    #[inline(always)]
    pub(crate) unsafe fn unpack(packed: *const u8, value: *mut T) {
        Self::each(|in_value, in_message, len| {
            // SAFETY: the runs add up to the `SIZE` bytes that `pack` has written.
            let from = unsafe { packed.add(in_message) };
            // SAFETY: each run is within the value (I1).
            let to = unsafe { value.cast::<u8>().add(in_value) };
            // SAFETY: both have the `len` bytes of the run, and the caller has promised that they are apart.
            unsafe { ptr::copy_nonoverlapping(from, to, len) }
        });
    }

    /// Copies the chosen fields from one value to another, with no message between them.
    ///
    /// # Safety
    ///
    /// Each chosen field must have a valid value in `source`, and `target` must be separate room for a `T`.
    #[cfg(feature = "npy")]
    #[inline(always)]
    pub(crate) unsafe fn copy(source: *const T, target: *mut T) {
        Self::each(|in_value, _, len| {
            let from = source.cast::<u8>().wrapping_add(in_value);
            let to = target.cast::<u8>().wrapping_add(in_value);
            // SAFETY: each run is within the values (I1), and the caller has promised that they are apart.
            unsafe { ptr::copy_nonoverlapping(from, to, len) }
        });
    }

    /// Calls `copy` with each run's offset in the value, its offset in the message, and its length.
    #[inline(always)]
    fn each(mut copy: impl FnMut(usize, usize, usize)) {
        let mut packed = 0;
        let mut visit = |native: usize, len: usize| {
            copy(native, packed, len);
            packed += len;
        };
        if const { !Self::RUNS.has_more } {
            macro_rules! unrolled {
                ($($index:literal)+) => {$(
                    if const { Self::RUNS.list[$index].1 > 0 } {
                        visit(const { Self::RUNS.list[$index].0 }, const { Self::RUNS.list[$index].1 });
                    }
                )+};
            }
            unrolled!(0 1 2 3 4 5 6 7);
            return;
        }
        let shape = const { &T::__SHAPE };
        match (shape.kind, C::MEMBERS) {
            (Kind::Struct { members, .. }, Some(chosen)) => chosen.iter().for_each(|index| {
                for_each_run(&members[*index].shape, members[*index].offset, &mut visit)
            }),
            _ => for_each_run(shape, 0, &mut visit),
        }
    }
}
