//! Reductions through a node's slots.
//!
//! Among a few ranks, a short operand goes *whole*, in one step, after which every rank combines all the slots. A long one
//! goes *by shares*: each rank combines its share of a chunk in all the slots, and leaves the results
//! there. A cache line then goes to one rank and back, which takes half as long as having it read and
//! then taking it away from its reader.

use super::between_nodes::CHUNK;
use super::flow::Flow;
use super::halving::{Folding, all_reduce};
use super::shares::{Shares, chunks, in_bytes};
use crate::check::header::HEADER;
use crate::layout::bytes::{Buffer, Bytes};
use crate::layout::plain::Matched;
use crate::reduce::operand::Erased;
use crate::reduce::reducer::Combiner;
use crate::sys::abort::combining;
use crate::sys::comm::Comm;
use crate::sys::shared_memory::slots::{BODY, HEAD, Posted, Slots};
use crate::sys::team::Team;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Up to this many bytes in all the slots together, every rank combines them all.
pub(super) const SHORT: usize = 2 << 10;

#[inline]
pub(super) fn is_short(slots: &Slots, bytes: usize) -> bool {
    slots.is_flat() && bytes <= SHORT && bytes * slots.len() <= SHORT
}

/// Where a short operand goes in a side: in the cache line of the flag and the header, if it fits.
#[inline]
fn in_slot(len: usize) -> Range<usize> {
    let start = if len <= HEAD - HEADER { HEADER } else { HEAD };
    start..start + len
}

/// Packs a short operand into `own`, and copies that for the check to post. Other ranks may be
/// watching the slot's first line, so it is written in one go and never read back.
#[inline]
pub(super) fn write_whole(
    slots: &mut Slots,
    operand: &mut Erased,
    own: &mut [MaybeUninit<u8>; SHORT],
) {
    let place = in_slot(operand.len * operand.facts.size);
    operand.pack(0, &mut own[..place.len()]);
    match place.start {
        HEADER => slots.open().1[HEADER..HEAD].copy_from_slice(&own[..HEAD - HEADER]),
        _ => slots.open().1[place.clone()].copy_from_slice(&own[..place.len()]),
    }
}

/// Gives this rank the combination of a short operand from the first `sources` ranks.
///
/// # Safety
///
/// Every rank must have posted it, and `own` be this rank's copy.
#[inline]
pub(super) unsafe fn combine_whole(
    matched: Matched,
    slots: &mut Slots,
    sources: usize,
    operand: &mut Erased,
    own: &mut Bytes,
) {
    let (rank, place, combiner) = (slots.rank(), in_slot(own.len()), operand.combiner(matched));
    let (posted, mut scratch) = (slots.open().0, [MaybeUninit::uninit(); SHORT]);
    let of = |rank: usize| posted.by(rank, place.clone());
    // The ranks before this one, if they need combining.
    let earlier = &mut scratch[..own.len()];
    // SAFETY: the caller's promise. Every rank combines in the same order, from the left.
    unsafe {
        let results = combining(operand.facts.type_name, || {
            let before = match rank.min(sources) {
                0 => None,
                1 => Some(of(0)),
                count => {
                    combine_slots(posted, count, place.clone(), combiner, earlier);
                    Some(&*earlier)
                }
            };
            if sources <= rank {
                return before;
            }
            before.inspect(|before| combiner.prepend(before, own));
            (rank + 1..sources).for_each(|later| combiner.append(own, of(later)));
            Some(&*own)
        });
        results.inspect(|results| operand.store(matched).unpack(0, results));
    }
}

/// `None` if a value is larger than a slot.
pub(super) fn values_per_chunk(operand: &Erased) -> Option<usize> {
    // A chunk of sparse fields should still be in the cache when its results are written.
    let cached = (CHUNK / operand.stride).max(1);
    Some((BODY / operand.facts.size).min(cached)).filter(|most| *most > 0)
}

/// Whether this is one of two ranks that combine their shares straight into their values.
fn is_direct(slots: &Slots, flow: Flow, operand: &Erased) -> bool {
    let goes_to_mpi = cfg!(debug_assertions) && operand.facts.summed.is_some();
    slots.len() == 2 && flow == Flow::All && operand.combines_directly && !goes_to_mpi
}

/// The values of a chunk that go through this rank's slot, counted from its start.
fn in_own_slot(slots: &Slots, flow: Flow, operand: &Erased, chunk: &Range<usize>) -> Range<usize> {
    match is_direct(slots, flow, operand) {
        true => Shares::of(chunk, 2).of_rank(1 - slots.rank()),
        false => 0..chunk.len(),
    }
}

/// Where these `values` of a chunk are in a slot.
fn place(values: &Range<usize>, operand: &Erased) -> Range<usize> {
    let bytes = in_bytes(values, operand.facts.size);
    HEAD + bytes.start..HEAD + bytes.end
}

fn write(slots: &mut Slots, flow: Flow, operand: &mut Erased, chunk: &Range<usize>) {
    let values = in_own_slot(slots, flow, operand, chunk);
    let place = place(&values, operand);
    operand.pack(chunk.start + values.start, &mut slots.open().1[place]);
}

/// Writes the first chunk of a long operand, for the check to post.
pub(super) fn write_first(slots: &mut Slots, flow: Flow, operand: &mut Erased, most: usize) {
    chunks(operand.len, most)
        .take(1)
        .for_each(|first| write(slots, flow, operand, &first));
}

/// Reduces a long operand on one node, in chunks of at `most` this many values.
///
/// # Safety
///
/// Every rank must have posted its first chunk, with the same flow and an operand of the same type
/// and length.
pub(super) unsafe fn by_shares(
    matched: Matched,
    slots: &mut Slots,
    comm: Comm,
    flow: Flow,
    operand: &mut Erased,
    most: usize,
) {
    let (rank, ranks, is_direct) = (slots.rank(), slots.len(), is_direct(slots, flow, operand));
    let folding = Folding {
        comm,
        facts: operand.facts,
        combiner: operand.combiner(matched),
    };
    for chunk in chunks(operand.len, most) {
        if chunk.start > 0 {
            write(slots, flow, operand, &chunk);
            slots.step(comm.active);
        }
        let share = Shares::of(&chunk, ranks).of_rank(rank);
        // SAFETY: every rank has posted this chunk, and their shares of it don't overlap.
        combining(operand.facts.type_name, || unsafe {
            let mut parts = slots.claim(place(&share, operand));
            if is_direct {
                return operand.store(matched).combine_with(
                    chunk.start + share.start,
                    parts.of(1 - rank),
                    rank == 0,
                );
            }
            // This leaves each slot with its result of a scan, and the last with that of all ranks. An
            // exclusive scan has no use for that, and it could overflow.
            for later in 1..ranks - usize::from(flow == Flow::ExclusiveScan) {
                let (earlier, later) = parts.pair(later - 1, later);
                folding.fold(later, earlier, true);
            }
            let mut copy = |source: usize, target: usize| {
                let (source, target) = parts.pair(source, target);
                target.copy_from_slice(source);
            };
            match flow {
                Flow::All => (0..ranks - 1).for_each(|target| copy(ranks - 1, target)),
                Flow::To(root) if (root as usize) < ranks - 1 => copy(ranks - 1, root as usize),
                Flow::ExclusiveScan => (1..ranks).rev().for_each(|target| copy(target - 1, target)),
                Flow::To(_) | Flow::Scan => {}
            }
        });
        slots.step(comm.active);
        if flow.reaches(&comm) {
            let values = in_own_slot(slots, flow, operand, &chunk);
            let results = &slots.open().1[place(&values, operand)];
            // SAFETY: every rank has left its share of our results here.
            unsafe {
                operand
                    .store(matched)
                    .unpack(chunk.start + values.start, results)
            };
        }
    }
}

/// A whole reduction on several nodes of one size, in chunks of at `most` this many values. Each rank
/// combines its share of its node's values, and all-reduces that along its `lane`.
///
/// # Safety
///
/// Every rank must pass the same flow, which is no scan, and an operand of the same type and length.
pub(super) unsafe fn across(
    matched: Matched,
    slots: &mut Slots,
    (comm, lane): (Comm, &Team),
    flow: Flow,
    operand: &mut Erased,
    most: usize,
) {
    let (size, rank, ranks) = (operand.facts.size, slots.rank(), slots.len());
    let share = |chunk: &Range<usize>, rank: usize| Shares::of(chunk, ranks).of_rank(rank);
    let (combiner, mut results) = (operand.combiner(matched), Buffer::default());
    // A rank's shares of many chunks travel together, so that its messages stay long.
    for span in chunks(operand.len, ranks * (CHUNK / size)) {
        let all =
            chunks(span.len(), most).map(|chunk| chunk.start + span.start..chunk.end + span.start);
        results.reset(
            all.clone()
                .map(|chunk| share(&chunk, rank).len() * size)
                .sum(),
        );

        let mut unwritten = results.get_mut();
        for chunk in all.clone() {
            operand.pack(
                chunk.start,
                &mut slots.open().1[HEAD..][..chunk.len() * size],
            );
            slots.step(comm.active);
            let (own, out);
            own = place(&share(&chunk, rank), operand);
            (out, unwritten) = unwritten.split_at_mut(own.len());
            // SAFETY: every rank of the node has posted this chunk.
            combining(operand.facts.type_name, || unsafe {
                combine_slots(slots.open().0, ranks, own, combiner, out)
            });
        }
        let folding = Folding {
            comm,
            facts: operand.facts,
            combiner,
        };
        // SAFETY: the ranks of a lane have the same shares, as their nodes are of one size.
        unsafe { all_reduce(&folding, lane, results.get_mut()) };
        let mut unread = results.get();
        for chunk in all {
            let own;
            (own, unread) = unread.split_at(share(&chunk, rank).len() * size);
            slots.open().1[HEAD..][..own.len()].copy_from_slice(own);
            slots.step(comm.active);
            for other in (0..ranks).filter(|_| flow.reaches(&comm)) {
                let theirs = share(&chunk, other);
                let results = slots.open().0.by(other, place(&(0..theirs.len()), operand));
                // SAFETY: every rank of the node has posted its share of the results.
                unsafe {
                    operand
                        .store(matched)
                        .unpack(chunk.start + theirs.start, results)
                };
            }
        }
    }
}

/// Combines the values at `place` in the slots of the first `ranks`, in rank order.
///
/// # Safety
///
/// They must have posted packed values of the combiner's there.
#[inline]
pub(super) unsafe fn combine_slots(
    posted: Posted,
    ranks: usize,
    place: Range<usize>,
    combiner: &dyn Combiner,
    out: &mut Bytes,
) {
    out.copy_from_slice(posted.by(0, place.clone()));
    // SAFETY: the caller's promise.
    (1..ranks).for_each(|rank| unsafe { combiner.append(out, posted.by(rank, place.clone())) });
}
