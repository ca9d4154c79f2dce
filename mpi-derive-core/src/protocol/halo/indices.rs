//! Which items of a slice a halo's message is about, and the loops between the two.

use super::item_codec::{Cargo, Read, Write};
use crate::layout::bytes::{Bytes, prefetch};
use std::ops::Range;

/// From this many scattered items on, they are unlikely to be in the cache.
const MANY: usize = 4096;
/// How many items ahead those are fetched, as the processor can't foresee them.
const AHEAD: usize = 16;

/// Indices, in the order of the message.
pub(crate) enum Places {
    Run(Range<usize>),
    Scattered(Vec<usize>),
}

impl FromIterator<usize> for Places {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let indices = Vec::from_iter(indices);
        let first = indices.first().copied().unwrap_or(0);
        match indices.is_sorted_by(|index, next| index + 1 == *next) {
            true => Self::Run(first..first + indices.len()),
            false => Self::Scattered(indices),
        }
    }
}

impl Places {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::Scattered(indices) => indices.len(),
        }
    }

    /// Writes these of the `items` to the start of `out`.
    #[inline(never)]
    pub(in crate::protocol) fn write<S, C: Write<S>>(
        &self,
        items: &[S],
        cargo: &mut C,
        out: &mut Bytes,
    ) {
        let mut out = out[..self.len() * C::SIZE].as_mut_ptr().cast::<u8>();
        // SAFETY: the slicing checks that there is room for them all.
        let mut write = |item: &S| unsafe {
            cargo.write(item, out);
            out = out.add(C::SIZE);
        };
        match self {
            Self::Run(run) => items[run.clone()].iter().for_each(write),
            Self::Scattered(indices) => {
                scattered::<S, C>(indices, items.as_ptr(), |index| write(&items[index]))
            }
        }
    }

    /// Applies the start of `message` to these of the `items`.
    ///
    /// # Safety
    ///
    /// A cargo with this label must have written that many there.
    #[inline(never)]
    pub(in crate::protocol) unsafe fn read<D, C: Read<D>>(
        &self,
        message: &Bytes,
        cargo: &mut C,
        items: &mut [D],
    ) {
        let mut next = message[..self.len() * C::SIZE].as_ptr().cast::<u8>();
        // SAFETY: the caller's promise.
        let mut read = |item: &mut D| unsafe {
            cargo.read(next, item);
            next = next.add(C::SIZE);
        };
        match self {
            Self::Run(run) => items[run.clone()].iter_mut().for_each(read),
            Self::Scattered(indices) => {
                scattered::<D, C>(indices, items.as_ptr(), |index| read(&mut items[index]))
            }
        }
    }
}

#[inline(always)]
fn scattered<T, C: Cargo>(indices: &[usize], items: *const T, mut visit: impl FnMut(usize)) {
    let later = if indices.len() > MANY {
        &indices[AHEAD..]
    } else {
        &[]
    };
    for (index, later) in indices.iter().zip(later) {
        let item = items.wrapping_add(*later);
        let Range { start, end } = C::TOUCHED;
        let end = end.min(start + 128).min(size_of::<T>());
        prefetch(item.wrapping_byte_add(start));
        prefetch(item.wrapping_byte_add(end.saturating_sub(1)));
        visit(*index);
    }
    indices[later.len()..].iter().copied().for_each(visit);
}
