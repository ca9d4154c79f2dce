//! A short operand among a few ranks of one node. It goes *whole*, in the check's one step, after which
//! every rank combines all the slots.

use crate::check::header::HEADER;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::prefetch_start;
use crate::packed::operand::Erased;
use crate::packed::proofs::Matched;
use crate::packed::reducer::Combiner;
use crate::runtime::shared_memory::slots::{HEAD, Posted, Slots};
use crate::sys::abort::combining;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The most bytes of a short operand. All ranks' operands together may have twice as many.
pub(super) const SHORT: usize = 2 << 10;

#[inline]
pub(super) fn is_short(slots: &Slots, bytes: usize) -> bool {
    slots.is_flat() && bytes <= SHORT && bytes * slots.len() <= 2 * SHORT
}

/// Where a short operand goes in a side: in the cache line of the flag and the header, if it fits.
#[inline]
fn in_slot(len: usize) -> Range<usize> {
    let start = if len <= HEAD - HEADER { HEADER } else { HEAD };
    start..start + len
}

/// Packs a short operand into `own`, and copies it to the slot for the check to post. Other ranks may be polling
/// the slot's first cache line, so that line is written in one go and never read back.
#[inline]
pub(super) fn write_whole(
    slots: &mut Slots,
    operand: &mut Erased,
    own: &mut [MaybeUninit<u8>; SHORT],
) {
    let place = in_slot(operand.len * operand.facts.size);
    operand.pack(0, &mut own[..place.len()]);
    match place.start {
        HEADER => slots.outgoing()[HEADER..HEAD].copy_from_slice(&own[..HEAD - HEADER]),
        _ => slots.outgoing()[place.clone()].copy_from_slice(&own[..place.len()]),
    }
}

/// Gives this rank the combination of a short operand from the first `sources` ranks.
///
/// # Safety
///
/// Every rank must have posted its operand, and `own` must be this rank's packed copy.
#[inline]
pub(super) unsafe fn combine_whole(
    matched: Matched,
    slots: &mut Slots,
    sources: usize,
    operand: &mut Erased,
    own: &mut Bytes,
) {
    let (rank, place, combiner) = (slots.rank(), in_slot(own.len()), operand.combiner(matched));
    let (posted, mut scratch) = (slots.posted(), [MaybeUninit::uninit(); SHORT]);
    let of = |rank: usize| posted.by(rank, place.clone());
    if place.start == HEAD {
        for other in (0..sources).filter(|other| *other != rank) {
            prefetch_start(of(other));
        }
    }
    // Room for the combination of the ranks before this one.
    let earlier = &mut scratch[..own.len()];
    // Every rank combines in the same order, from the left.
    let results = combining(operand.facts.type_name, || {
        let before = match rank.min(sources) {
            0 => None,
            1 => Some(of(0)),
            count => {
                // SAFETY: the caller has promised that every rank has posted its operand.
                unsafe { combine_slots(posted, count, place.clone(), combiner, earlier) };
                Some(&*earlier)
            }
        };
        if sources <= rank {
            return before;
        }
        if let Some(before) = before {
            // SAFETY: both are packed operands of one length.
            unsafe { combiner.prepend(before, own) };
        }
        for later in rank + 1..sources {
            // SAFETY: likewise.
            unsafe { combiner.append(own, of(later)) };
        }
        Some(&*own)
    });
    if let Some(results) = results {
        // SAFETY: the results are a packed operand of this rank's type and length.
        unsafe { operand.store(matched).unpack(0, results) };
    }
}

/// Combines the values at `place` in the slots of the first `ranks`, in rank order.
///
/// # Safety
///
/// Those ranks must have posted packed values of the combiner's type at `place`.
#[inline]
pub(super) unsafe fn combine_slots(
    posted: Posted,
    ranks: usize,
    place: Range<usize>,
    combiner: &dyn Combiner,
    out: &mut Bytes,
) {
    out.copy_from_slice(posted.by(0, place.clone()));
    // SAFETY: the caller has promised that each rank has posted the combiner's values at this place.
    (1..ranks).for_each(|rank| unsafe { combiner.append(out, posted.by(rank, place.clone())) });
}
