//! The typed and safe input of the reduction algorithms: some values, and a way to combine them.
//!
//! An operand erases the values' type, so that the algorithms are compiled once.

use super::bytes::bytes_of_values;
use super::proofs::Matched;
use super::reducer::{Combiner, PackedFacts, Reducer};
use crate::layout::bytes::Bytes;
use crate::reduce::by::Rule;
use std::marker::PhantomData;
use std::slice;

/// Holds the values of a reduction. Each method works on the values from index `start` on, as many as its buffer
/// has room for.
pub(crate) trait Store {
    fn pack(&mut self, start: usize, out: &mut Bytes);

    /// # Safety
    ///
    /// `packed` must hold values of this store's type, packed on any rank.
    unsafe fn unpack(&mut self, start: usize, packed: &Bytes);

    /// Combines the values with the `other` ones. The results replace the `other` values, and also the store's if
    /// `keeps` is set. `own_first` says that the store's values are from the earlier ranks.
    ///
    /// # Safety
    ///
    /// As for [`Self::unpack`], and the operand must say that it [can](Erased::combines_directly).
    unsafe fn combine_with(
        &mut self,
        _start: usize,
        _other: &mut Bytes,
        _own_first: bool,
        _keeps: bool,
    ) {
        unreachable!("this store only packs and unpacks");
    }

    /// The values' own memory, if sending that beats packing it.
    ///
    /// # Safety
    ///
    /// Only results of the combiner may be written there.
    unsafe fn in_place(&mut self) -> Option<(&mut Bytes, PackedFacts, &dyn Combiner)> {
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
    /// Combines packed values.
    pub(super) combiner: &'a dyn Combiner,
    pub(crate) facts: PackedFacts,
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
    pub(super) fn new<R: Rule<T>>(
        store: &'a mut dyn Store,
        reducer: &'a Reducer<T, R>,
        len: usize,
        stride: usize,
        has_combine_with: bool,
    ) -> Self
    where
        T: 'a,
    {
        let erased = Erased {
            store,
            combiner: &reducer.packed,
            facts: reducer.facts(),
            len,
            stride,
            // Combining such a leaf directly would copy the other rank's skipped fields into this rank's values.
            combines_directly: has_combine_with && const { !R::FACTS.skips_in_leaf },
        };
        Self::of(erased)
    }

    /// An operand that is a part of a `T`. On ranks that agree on the call, `erased` must be the same part.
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
    pub(crate) reducer: &'a Reducer<T, R>,
}

impl<T, R: Rule<T>> Slice<'_, T, R> {
    #[inline]
    pub(crate) fn operand(&mut self) -> Operand<'_, T> {
        let (reducer, len) = (self.reducer, self.values.len());
        Operand::new(self, reducer, len, size_of::<T>(), true)
    }

    #[inline]
    fn part(&mut self, start: usize, packed: &Bytes) -> &mut [T] {
        &mut self.values[start..][..self.reducer.how_many(packed)]
    }
}

impl<T, R: Rule<T>> Store for Slice<'_, T, R> {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        self.reducer.pack(self.part(start, out), out);
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        // SAFETY: the bytes are packed `T`s, and the part has as many.
        unsafe { self.reducer.unpack(packed, self.part(start, packed)) }
    }

    unsafe fn combine_with(
        &mut self,
        start: usize,
        other: &mut Bytes,
        own_first: bool,
        keeps: bool,
    ) {
        let reducer = self.reducer;
        // SAFETY: the caller has promised that the bytes are packed `T`s, and the part has as many.
        unsafe { reducer.combine_with(self.part(start, other), other, own_first, keeps) }
    }

    unsafe fn in_place(&mut self) -> Option<(&mut Bytes, PackedFacts, &dyn Combiner)> {
        // Sending some padding along is cheaper than two more passes over the data.
        if const { !R::FACTS.complete || size_of::<T>() > 2 * R::FACTS.packed } {
            return None;
        }
        let (mut facts, is_dense) = (self.reducer.facts(), const { R::FACTS.is_dense() });
        facts.size = size_of::<T>();
        // MPI's sum takes nothing but aligned floats.
        facts
            .summed
            .take_if(|float| !is_dense || align_of::<T>() < *float as usize);
        let combiner: &dyn Combiner = if const { R::FACTS.is_dense() } {
            &self.reducer.packed
        } else {
            &self.reducer.native
        };
        // SAFETY: every field is reduced, so each result is a whole value.
        Some((unsafe { bytes_of_values(self.values) }, facts, combiner))
    }
}

/// One field of each element of a slice.
pub(crate) struct Column<'a, E, F, T, R> {
    pub(crate) elements: &'a mut [E],
    pub(crate) field: F,
    pub(crate) reducer: &'a Reducer<T, R>,
}

impl<E, T, F: FnMut(&mut E) -> &mut T, R: Rule<T>> Column<'_, E, F, T, R> {
    pub(crate) fn operand<'a>(&'a mut self) -> Operand<'a, T>
    where
        T: 'a,
    {
        let (reducer, len) = (self.reducer, self.elements.len());
        // An element may have no bytes, and its field lie elsewhere.
        let stride = size_of::<E>().max(size_of::<T>());
        Operand::new(self, reducer, len, stride, false)
    }
}

impl<E, T, F: FnMut(&mut E) -> &mut T, R: Rule<T>> Store for Column<'_, E, F, T, R> {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        let rooms = out.chunks_exact_mut(const { R::FACTS.packed }.max(1));
        for (room, element) in rooms.zip(&mut self.elements[start..]) {
            self.reducer
                .pack(slice::from_ref((self.field)(element)), room);
        }
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        let results = packed.chunks_exact(const { R::FACTS.packed }.max(1));
        for (result, element) in results.zip(&mut self.elements[start..]) {
            // SAFETY: the bytes are packed `T`s, and the chunk is one of them.
            unsafe {
                self.reducer
                    .unpack(result, slice::from_mut((self.field)(element)))
            }
        }
    }
}
