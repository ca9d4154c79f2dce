//! A rule's loops over slices and messages. They are all the code that is compiled for each reduced type.

use super::bytes::bytes_of_values;
use super::copier::spanning;
use super::proofs::Plain;
use crate::layout::bytes::Bytes;
use crate::layout::fingerprint::mix;
use crate::layout::shape::{Kind, Shape};
use crate::layout::wire::Wire;
use crate::reduce::by::Rule;
use crate::reduce::facts::{Facts, Float, Parts, Target};
use crate::reduce::loops::{IntoLater, Mode, combine_buffers};
use crate::reduce::nested::{Own, Reduce, facts};
use crate::reduce::packing::{Place, copy, for_pairs};
use crate::reduce::whole::Function;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

/// What the algorithms need to know of a packed value.
#[derive(Clone, Copy)]
pub(crate) struct PackedFacts {
    pub(crate) size: usize,
    /// A digest of the type's shape and rules.
    pub(crate) shape: u64,
    pub(crate) commutative: bool,
    /// Set if the value is nothing but floats to sum. `MPI_SUM` on floats is the only built-in operation that every
    /// library gets right, so it is the only one that we use.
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
    /// The loops for packed values.
    pub(crate) packed: Loops<T, R, true>,
    /// The loops for values as Rust lays them out.
    pub(crate) native: Loops<T, R, false>,
    shape: u64,
}

impl<T: Reduce + Wire> Reducer<T> {
    /// The type's own rule. Fails to compile unless the reduced fields can travel as bytes. The method that the
    /// user calls names this constant itself, so that the error points at the user's call.
    pub(crate) const OWN: Self = {
        <Own as Rule<T>>::FACTS.require_plain_in(&T::__SHAPE);
        // SAFETY: the line above only compiles if the leaves are plain (I3).
        unsafe { Self::new(Own, mix(T::__SHAPE.digest(), facts::<T>().digest)) }
    };
}

impl<'f, T, F: Fn(&mut T, &T) + Sync> Reducer<T, Function<&'f F, false>> {
    /// A closure is one leaf, which is applied in rank order.
    #[inline]
    pub(crate) fn closure(plain: Plain<T>, combine: &'f F) -> Self {
        // SAFETY: the only leaf is the whole value, and `plain` proves that it is plain (I3).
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
        if const { R::FACTS.is_dense() } {
            // SAFETY: a dense value is packed as it is, and the slicing has checked that there is room.
            return unsafe {
                ptr::copy_nonoverlapping(values.as_ptr().cast(), out, size_of_val(values))
            };
        }
        let (from, to) = (Place::native(values.as_ptr()), Place::packed(out));
        for_pairs::<T, R>(
            values.len(),
            from,
            to,
            #[inline(always)]
            // SAFETY: `self` proves that the leaves are plain (I3), and the slicing has checked that there is room.
            |from, to| unsafe { copy(self.packed.0, from, to) },
        );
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
        if const { R::FACTS.is_dense() } {
            // SAFETY: a dense value is packed as it is, and the caller has promised `len` of them.
            return unsafe { ptr::copy_nonoverlapping(packed, values.cast(), len * size) };
        }
        let (from, to) = (Place::packed(packed), Place::native(values));
        for_pairs::<T, R>(
            len,
            from,
            to,
            #[inline(always)]
            // SAFETY: `self` proves that the leaves are plain (I3). Both rows have `len` values, and the slice is borrowed mutably.
            |from, to| unsafe { copy(self.packed.0, from, to) },
        );
    }

    /// Combines `values` with the `other` ones. The results replace the `other` values, and also `values` if
    /// `keeps` is set. `own_first` says that `values` are from the earlier ranks.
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
        // SAFETY: the modes below only write results to the values, and those are `T`s.
        let own = unsafe { bytes_of_values(values) };
        let other = other.as_mut_ptr();
        macro_rules! in_mode {
            ($mode:ty) => {
                // SAFETY: `self` proves that the leaves are plain. The caller has promised that `other` has as many
                // packed values as `own` has native ones, and both are borrowed mutably.
                unsafe { combine_buffers::<T, R, $mode>(rule, own, other) }
            };
        }
        match (own_first, keeps) {
            (true, true) => in_mode!(ValuesFirstIntoBoth),
            (true, false) => in_mode!(ValuesFirstIntoMessage),
            (false, true) => in_mode!(MessageFirstIntoBoth),
            (false, false) => in_mode!(MessageFirstIntoMessage),
        }
    }
}

/// Defines modes in which the own buffer is the user's values, and the other is a message.
macro_rules! with_message {
    ($($name:ident { values_are_earlier: $is_earlier:literal, target: $target:ident })+) => {$(
        struct $name;

        impl Mode for $name {
            const OWN_IS_PACKED: bool = false;
            const OTHER_IS_PACKED: bool = true;
            const OWN_IS_EARLIER: bool = $is_earlier;
            const TARGET: Target = Target::$target;
        }
    )+};
}

with_message! {
    ValuesFirstIntoBoth { values_are_earlier: true, target: Both }
    ValuesFirstIntoMessage { values_are_earlier: true, target: Later }
    MessageFirstIntoBoth { values_are_earlier: false, target: Both }
    MessageFirstIntoMessage { values_are_earlier: false, target: Earlier }
}

/// Both buffers have one form. The own one has the earlier values, and gets the results.
struct IntoEarlier<const IS_PACKED: bool>;

impl<const IS_PACKED: bool> Mode for IntoEarlier<IS_PACKED> {
    const OWN_IS_PACKED: bool = IS_PACKED;
    const OTHER_IS_PACKED: bool = IS_PACKED;
    const OWN_IS_EARLIER: bool = true;
    const TARGET: Target = Target::Earlier;
}

/// The combiner of a [`Reducer`] for one form.
pub(crate) struct Loops<T, R, const IS_PACKED: bool>(R, PhantomData<fn(T) -> T>);

impl<T, R: Rule<T>, const IS_PACKED: bool> Combiner for Loops<T, R, IS_PACKED> {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: the caller has promised equally many values in this form. Only a `Reducer` has loops, so the
        // leaves are plain (I3).
        unsafe { combine_buffers::<T, R, IntoLater<IS_PACKED>>(self.0, later, earlier.as_ptr()) }
    }

    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        // SAFETY: the caller has promised equally many values in this form. Only a `Reducer` has loops, so the
        // leaves are plain (I3).
        unsafe { combine_buffers::<T, R, IntoEarlier<IS_PACKED>>(self.0, earlier, later.as_ptr()) }
    }
}

impl Facts {
    /// The offsets from the start of the first reduced field to the end of the last, in a type of this `shape`.
    pub(crate) const fn span(&self, shape: &Shape) -> Range<usize> {
        let (Parts::Fields(mut fields @ [first, ..]), Kind::Struct { members, .. }) =
            (self.parts, shape.kind)
        else {
            return 0..self.size;
        };
        let mut span = first.among(members).offset..0;
        while let [field, later @ ..] = fields {
            let start = field.among(members).offset;
            span = spanning(span, start..start + field.facts.size);
            fields = later;
        }
        span
    }
}
