//! The typed, safe door to the reduction algorithms: some values, and a way to combine them.
//!
//! Behind it the types are erased, so the algorithms are compiled once.

use super::packing::{self, Combiner, Loops};
use super::reducer::{Facts, Native, Packed, Reducer};
use crate::layout::bytes::Bytes;
use crate::layout::plain::Matched;
use std::marker::PhantomData;
use std::slice;

/// Where the values of a reduction are. Each method takes those from `start` on, as many as the
/// buffers have room for.
pub(crate) trait Store {
    fn pack(&mut self, start: usize, out: &mut Bytes);

    /// # Safety
    ///
    /// `packed` must hold values of this store's type, packed on any rank.
    unsafe fn unpack(&mut self, start: usize, packed: &Bytes);

    /// Combines the values with the `other` ones, and leaves the results in both, in one pass.
    ///
    /// # Safety
    ///
    /// As for [`Self::unpack`], and the operand must say that it [can](Erased::combines_directly).
    unsafe fn combine_with(&mut self, _start: usize, _other: &mut Bytes, _own_first: bool) {
        unreachable!("this store only packs and unpacks");
    }

    /// The values' own memory, if sending that beats packing it.
    ///
    /// # Safety
    ///
    /// Only results of the combiner may be written there.
    unsafe fn in_place(&mut self) -> Option<(&mut Bytes, Facts, &dyn Combiner)> {
        None
    }
}

/// The values of a reduction of `T`s, on this rank.
pub(crate) struct Operand<'a, T: ?Sized> {
    pub(crate) erased: Erased<'a>,
    of: PhantomData<fn(&T) -> &T>,
}

/// An [`Operand`] of any type. Until the ranks are known to agree, it can only be packed.
pub(crate) struct Erased<'a> {
    pub(super) store: &'a mut dyn Store,
    /// For packed values.
    pub(super) combiner: &'a dyn Combiner,
    pub(crate) facts: Facts,
    pub(crate) len: usize,
    /// About how far apart the values are in memory.
    pub(crate) stride: usize,
    /// Whether the store has [`Store::combine_with`].
    pub(crate) combines_directly: bool,
}

impl<'a> Erased<'a> {
    /// Packs the values from `start` on, as many as `out` has room for.
    #[inline]
    pub(crate) fn pack(&mut self, start: usize, out: &mut Bytes) {
        self.store.pack(start, out);
    }

    #[inline]
    pub(crate) fn store(&mut self, _: Matched) -> &mut dyn Store {
        self.store
    }

    #[inline]
    pub(crate) fn combiner(&self, _: Matched) -> &'a dyn Combiner {
        self.combiner
    }
}

impl<'a, T> Operand<'a, T> {
    #[inline]
    fn new<R: Reducer<T>>(
        store: &'a mut dyn Store,
        reducer: &'a R,
        len: usize,
        stride: usize,
    ) -> Self
    where
        T: 'a,
    {
        let erased = Erased {
            store,
            combiner: Loops::<R, T, Packed>::of(reducer),
            facts: R::FACTS,
            len,
            stride,
            combines_directly: false,
        };
        Self::of(erased)
    }

    /// `erased` must be a part of a `T` that is the same on ranks that agree on the call.
    #[inline]
    pub(super) fn of(erased: Erased<'a>) -> Self {
        Self {
            erased,
            of: PhantomData,
        }
    }
}

/// Values that are next to each other.
pub(crate) struct Slice<'a, T, R> {
    pub(crate) values: &'a mut [T],
    pub(crate) reducer: &'a R,
}

impl<T, R: Reducer<T>> Slice<'_, T, R> {
    #[inline]
    pub(crate) fn operand(&mut self) -> Operand<'_, T> {
        let (reducer, len) = (self.reducer, self.values.len());
        let mut operand = Operand::new(self, reducer, len, size_of::<T>());
        operand.erased.combines_directly = R::WRITES_ONLY_RESULTS;
        operand
    }

    #[inline]
    fn part(&mut self, start: usize, packed: &Bytes) -> &mut [T] {
        &mut self.values[start..][..how_many::<R, T>(packed)]
    }
}

#[inline]
fn how_many<R: Reducer<T>, T>(packed: &Bytes) -> usize {
    packed.len().checked_div(R::FACTS.size).unwrap_or(0)
}

impl<T, R: Reducer<T>> Store for Slice<'_, T, R> {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        packing::pack::<R, T>(self.part(start, out), out);
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        // SAFETY: the caller's promise.
        unsafe { packing::unpack::<R, T>(packed, self.part(start, packed)) }
    }

    unsafe fn combine_with(&mut self, start: usize, other: &mut Bytes, own_first: bool) {
        let reducer = self.reducer;
        // SAFETY: the caller's promise.
        unsafe { packing::combine_with(reducer, self.part(start, other), other, own_first) }
    }

    unsafe fn in_place(&mut self) -> Option<(&mut Bytes, Facts, &dyn Combiner)> {
        // Sending some padding along is cheaper than two more passes over the data.
        if const { !R::IS_COMPLETE || size_of::<T>() > 2 * R::FACTS.size } {
            return None;
        }
        let facts = Facts {
            size: size_of::<T>(),
            // MPI's sum takes nothing but aligned floats.
            summed: R::FACTS
                .summed
                .filter(|float| R::IS_DENSE && align_of::<T>() >= *float as usize),
            ..R::FACTS
        };
        let combiner: &dyn Combiner = if const { R::IS_DENSE } {
            Loops::<R, T, Packed>::of(self.reducer)
        } else {
            Loops::<R, T, Native>::of(self.reducer)
        };
        // SAFETY: every field is reduced, so each result is a whole value.
        Some((unsafe { packing::native(self.values) }, facts, combiner))
    }
}

/// One field of each element of a slice.
pub(crate) struct Column<'a, E, F, R> {
    pub(crate) elements: &'a mut [E],
    pub(crate) field: F,
    pub(crate) reducer: &'a R,
}

impl<E, T, F: FnMut(&mut E) -> &mut T, R: Reducer<T>> Column<'_, E, F, R> {
    pub(crate) fn operand<'a>(&'a mut self) -> Operand<'a, T>
    where
        T: 'a,
    {
        let (reducer, len) = (self.reducer, self.elements.len());
        Operand::new(self, reducer, len, size_of::<E>())
    }
}

impl<E, T, F: FnMut(&mut E) -> &mut T, R: Reducer<T>> Store for Column<'_, E, F, R> {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        let rooms = out.chunks_exact_mut(R::FACTS.size.max(1));
        for (room, element) in rooms.zip(&mut self.elements[start..]) {
            packing::pack::<R, T>(slice::from_ref((self.field)(element)), room);
        }
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        let results = packed.chunks_exact(R::FACTS.size.max(1));
        for (result, element) in results.zip(&mut self.elements[start..]) {
            // SAFETY: the caller's promise.
            unsafe { packing::unpack::<R, T>(result, slice::from_mut((self.field)(element))) }
        }
    }
}
