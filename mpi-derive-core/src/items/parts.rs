//! Items as bytes, in one part for each rank.

use crate::layout::bytes::Bytes;
use crate::packed::bytes::bytes_of_room;
use crate::packed::proofs::{Matched, Plain};
use mpi::Rank;

/// Items in rank order, and how many came from each rank.
pub(crate) type Counted<T> = (Vec<T>, Vec<usize>);

/// The `len` items whose bytes `receive` writes.
///
/// # Safety
///
/// `receive` must write all the bytes that it is given, with those of `T`s from any rank.
#[inline]
pub(crate) unsafe fn collect<T>(
    _: Plain<T>,
    _: Matched,
    len: usize,
    receive: impl FnOnce(&mut Bytes),
) -> Vec<T> {
    let mut items = Vec::with_capacity(len);
    receive(bytes_of_room(&mut items.spare_capacity_mut()[..len]));
    // SAFETY: the caller has promised that `receive` writes that many, and a copy of a plain value is a value (I3).
    unsafe { items.set_len(len) };
    items
}

/// The bytes of each count of `T`s.
#[inline]
pub(super) fn in_bytes<T>(counts: &[usize]) -> impl Iterator<Item = usize> + Clone {
    counts.iter().map(|count| count * size_of::<T>())
}

/// Cuts `bytes` into each rank's count of `T`s. The parts start with that of the rank `own` and wrap round, so that
/// the ranks don't all send to the same rank at once.
pub(super) fn parts<'b, T>(
    mut bytes: &'b Bytes,
    counts: &[usize],
    own: Rank,
) -> impl Iterator<Item = (Rank, &'b Bytes)> {
    let all = (0..).zip(in_bytes::<T>(counts).map_while(move |len| bytes.split_off(..len)));
    (all.clone().skip(own as usize)).chain(all.take(own as usize))
}

/// Cuts `bytes` into the room for each rank's count of `T`s, in rank order.
pub(super) fn parts_mut<'b, T>(
    mut bytes: &'b mut Bytes,
    counts: &[usize],
) -> impl Iterator<Item = (Rank, &'b mut Bytes)> {
    (0..).zip(in_bytes::<T>(counts).map_while(move |len| bytes.split_off_mut(..len)))
}

/// Where each of the parts with these `counts` starts.
pub(crate) fn starts(counts: &[usize]) -> Vec<usize> {
    let starts = counts
        .iter()
        .scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
    starts.collect()
}
