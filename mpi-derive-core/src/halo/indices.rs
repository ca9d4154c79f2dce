//! The indices of the items that a halo's message is about, and the loops that copy them to and from the message.

use super::item_codec::{Codec, Read, Write};
use super::subarray::Subarray;
use crate::layout::bytes::{Bytes, LINE, prefetch};
use crate::packed::proofs::Matched;
use std::ops::Range;
use std::ptr;

/// From this many scattered items on, the items are unlikely to be in the cache.
const MANY: usize = 4096;
/// How far ahead such items are prefetched, as the processor can't foresee their addresses.
const AHEAD: usize = 16;
/// Runs that are shorter than this on average take less memory and time as single indices.
const SHORTEST_RUN: usize = 4;

/// Indices, in the order of the message. They are held as `runs`, as `subarrays` or as `scattered` indices, and
/// the other two lists are empty.
#[derive(Default)]
pub(crate) struct Indices {
    pub(super) runs: Vec<Range<usize>>,
    subarrays: Vec<Subarray>,
    scattered: Vec<u32>,
    pub(crate) len: usize,
    /// One past the highest index.
    end: usize,
}

fn is_scattered(runs: usize, len: usize, end: usize) -> bool {
    runs > (len / SHORTEST_RUN).max(1) && u32::try_from(end).is_ok()
}

impl FromIterator<Range<usize>> for Indices {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(runs: I) -> Self {
        let mut all = Self::default();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            (all.len, all.end) = (all.len.saturating_add(run.len()), all.end.max(run.end));
            match all.runs.last_mut() {
                Some(last) if last.end == run.start => last.end = run.end,
                _ => all.runs.push(run),
            }
        }
        if is_scattered(all.runs.len(), all.len, all.end) {
            all.scattered.reserve_exact(all.len);
            std::mem::take(&mut all.runs)
                .into_iter()
                .flatten()
                .for_each(|index| all.scattered.push(index as u32));
        }
        all
    }
}

impl Indices {
    /// Collects single indices. Each must be a valid index of some slice, so that adding 1 can't overflow.
    pub(crate) fn of_items(indices: impl ExactSizeIterator<Item = usize> + Clone) -> Self {
        let (len, mut runs, mut next, mut end) = (indices.len(), 0, usize::MAX, 0);
        let scattered = Vec::from_iter(indices.clone().map(|index| {
            (runs, next, end) = (
                runs + usize::from(index != next),
                index + 1,
                end.max(index + 1),
            );
            index as u32
        }));
        if is_scattered(runs, len, end) {
            Self {
                scattered,
                len,
                end,
                ..Self::default()
            }
        } else {
            indices.map(|index| index..index + 1).collect()
        }
    }

    pub(crate) fn of_subarrays(subarrays: Vec<Subarray>) -> Self {
        let lens = subarrays.iter().map(|subarray| subarray.len);
        let ends = subarrays.iter().map(|subarray| subarray.end);
        Self {
            len: lens.fold(0, usize::saturating_add),
            end: ends.max().unwrap_or(0),
            subarrays,
            ..Self::default()
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        let rows = self.subarrays.iter().flat_map(Subarray::runs);
        let scattered = self.scattered.iter().map(|index| *index as usize);
        (self.runs.iter().cloned().chain(rows).flatten()).chain(scattered)
    }

    /// Writes the `items` at these indices to the start of `out`.
    #[inline(never)]
    pub(crate) fn write<S, C: Write<S>>(&self, items: &[S], codec: &mut C, out: &mut Bytes) {
        let (items, out) = (
            items[..self.end].as_ptr(),
            out[..self.len.saturating_mul(C::SIZE)]
                .as_mut_ptr()
                .cast::<u8>(),
        );
        self.visit::<S, C>(items, |index, offset, len| {
            // SAFETY: the slicing has checked that every index is in range.
            let item = unsafe { items.add(index) };
            // SAFETY: the slicing has checked that there is room for all the items.
            let room = unsafe { out.add(offset) };
            if len == 1 {
                // SAFETY: the item is in the borrowed slice.
                let item = unsafe { &*item };
                // SAFETY: the room has `SIZE` bytes.
                unsafe { codec.write(item, room) }
            } else {
                // SAFETY: only a dense codec gets a run, and its items are the same in a message as in memory.
                unsafe { ptr::copy_nonoverlapping(item.cast(), room, len * C::SIZE) }
            }
        });
    }

    /// Applies the start of `message` to the `items` at these indices.
    ///
    /// # Safety
    ///
    /// The sender's codec must have written one item there for each index.
    #[inline(never)]
    pub(crate) unsafe fn read<D, C: Read<D>>(
        &self,
        _: Matched,
        message: &Bytes,
        codec: &mut C,
        items: &mut [D],
    ) {
        let (items, message) = (
            items[..self.end].as_mut_ptr(),
            message[..self.len.saturating_mul(C::SIZE)]
                .as_ptr()
                .cast::<u8>(),
        );
        self.visit::<D, C>(items, |index, offset, len| {
            // SAFETY: the slicing has checked that every index is in range.
            let item = unsafe { items.add(index) };
            // SAFETY: the slicing has checked that the message is long enough for all the items.
            let bytes = unsafe { message.add(offset) };
            if len == 1 {
                // SAFETY: the item is in the slice, which is borrowed mutably.
                let item = unsafe { &mut *item };
                // SAFETY: the caller has promised that the sender's codec wrote these bytes.
                unsafe { codec.read(bytes, item) }
            } else {
                // SAFETY: only a dense codec gets a run, and reading its items only copies them.
                unsafe { ptr::copy_nonoverlapping(bytes, item.cast(), len * C::SIZE) }
            }
        });
    }

    /// Whether both lists are boxes, and each box of `other` is the same box of this list in another place.
    #[inline]
    pub(super) fn has_same_boxes(&self, other: &Self) -> bool {
        let mut pairs = self.subarrays.iter().zip(&other.subarrays);
        !self.subarrays.is_empty()
            && self.subarrays.len() == other.subarrays.len()
            && pairs.all(|(own, theirs)| own.is_like(theirs))
    }

    /// Copies the `items` at these indices to those at the indices `to`, which must have the
    /// [same boxes](Self::has_same_boxes). The codec must be dense.
    #[inline(never)]
    pub(super) fn copy_within<T, C: Write<T> + Read<T>>(&self, to: &Self, items: &mut [T]) {
        assert!(C::IS_DENSE && self.has_same_boxes(to));
        let items = items[..self.end.max(to.end)].as_mut_ptr();
        for (from, to) in self.subarrays.iter().zip(&to.subarrays) {
            from.visit::<C>(|index, len| {
                let source = items.wrapping_add(index);
                let target = items.wrapping_add(index - from.start + to.start);
                // SAFETY: the slicing has checked that both boxes are in range, and a copy of a dense item's bytes is
                // a value of its own (I3).
                unsafe { source.copy_to(target, len) }
            });
        }
    }

    /// Whether the first scattered indices ascend by at most a cache line of `T`s each, as a route's do among a few
    /// ranks. The processor foresees such addresses, and prefetching them only takes time.
    #[inline]
    fn are_close<T>(&self) -> bool {
        let span = self.scattered[AHEAD].checked_sub(self.scattered[0]);
        span.is_some_and(|span| (span as usize).saturating_mul(size_of::<T>()) <= AHEAD * LINE)
    }

    /// Calls `each` with an index, that item's offset in the message, and the number of items to take from there.
    /// The number is 1 unless the codec is dense.
    #[inline(always)]
    fn visit<T, C: Codec>(&self, items: *const T, mut each: impl FnMut(usize, usize, usize)) {
        let mut offset = 0;
        let mut take = |index: usize, len: usize| {
            each(index, offset, len);
            offset += len * C::SIZE;
        };
        for run in &self.runs {
            if C::IS_DENSE {
                take(run.start, run.len())
            } else {
                run.clone().for_each(|index| take(index, 1))
            }
        }
        for subarray in &self.subarrays {
            subarray.visit::<C>(&mut take);
        }
        let later = if self.scattered.len() > MANY && !self.are_close::<T>() {
            &self.scattered[AHEAD..]
        } else {
            &[]
        };
        for (index, later) in self.scattered.iter().zip(later) {
            let (item, Range { start, end }) = (items.wrapping_add(*later as usize), C::TOUCHED);
            prefetch(item.wrapping_byte_add(start));
            prefetch(
                item.wrapping_byte_add(end.min(start + 128).min(size_of::<T>()).saturating_sub(1)),
            );
            take(*index as usize, 1);
        }
        // The loop is unrolled by hand. The compiler does not do it, although the body may be a single move.
        let (fours, rest) = self.scattered[later.len()..].as_chunks::<4>();
        for four in fours {
            four.iter().for_each(|index| take(*index as usize, 1));
        }
        rest.iter().for_each(|index| take(*index as usize, 1));
    }
}
