//! Reductions through a node's slots.

use super::agreement::in_slot;
use super::between_nodes::{self, CHUNK};
use super::shares::{Shares, chunks, in_bytes};
use crate::layout::bytes::{Buffer, Bytes};
use crate::reduce::operand::Erased;
use crate::reduce::packing::Combiner;
use crate::sys::abort::combining;
use crate::sys::comm::Comm;
use crate::sys::reductions::Flow;
use crate::sys::slots::{HEAD, Posted, ROOM, Slots};
use std::ops::Range;

/// Up to this many bytes in all the slots together, every rank combines them all.
const SHORT: usize = 8 << 10;

/// How an operand goes through the slots.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    /// The most values in a chunk.
    most: usize,
    /// Whether each rank only combines its own share.
    by_shares: bool,
}

impl Passage {
    /// `None` if MPI does better, or a value is larger than a slot.
    #[inline]
    pub(super) fn of(slots: &Slots, flow: Flow, operand: &Erased) -> Option<Self> {
        let (size, len) = (operand.facts.size, operand.len);
        let is_short = slots.len().saturating_mul(len * size) <= SHORT;
        // Two ranks would save half the combining by shares, but pay a second step and a copy.
        let by_shares = !is_short && slots.len() > 2;
        if size > ROOM || (by_shares && flow.is_scan()) {
            return None;
        }
        // A chunk of sparse fields should still be in the cache when its results are written.
        let most = if is_short {
            len
        } else {
            (ROOM / size).min(CHUNK / operand.stride).max(1)
        };
        Some(Self { most, by_shares })
    }

    /// Writes the first chunk, for the check to post.
    #[inline]
    pub(super) fn begin(self, slots: &mut Slots, operand: &mut Erased) {
        if let Some(first) = chunks(operand.len, self.most).next() {
            write(slots, operand, &first);
        }
    }

    /// Does the rest of a reduction on one node.
    ///
    /// # Safety
    ///
    /// Every rank must have begun it, with the same flow and an operand of the same type and length.
    #[inline]
    pub(super) unsafe fn finish(
        self,
        slots: &mut Slots,
        comm: &Comm,
        flow: Flow,
        operand: &mut Erased,
    ) {
        for chunk in chunks(operand.len, self.most) {
            if chunk.start > 0 {
                write(slots, operand, &chunk);
                slots.step(comm);
            }
            // SAFETY: every rank has posted this chunk, and then its share of the results.
            unsafe {
                if self.by_shares {
                    let (own, ranks) = (own_share(slots, operand, &chunk), slots.len());
                    let (posted, outgoing) = slots.open();
                    combine_posted(
                        posted,
                        ranks,
                        own.clone(),
                        operand,
                        &mut outgoing[HEAD..][..own.len()],
                    );
                    slots.step(comm);
                    read_shares(slots, flow.reaches(comm), operand, &chunk);
                } else {
                    combine_all(slots, flow.sources(comm), operand, &chunk);
                }
            }
        }
    }

    /// A whole reduction on several nodes of one size. Each rank combines its share of its node's
    /// values, and all-reduces that along its `lane`.
    ///
    /// # Safety
    ///
    /// Every rank must pass the same flow, which is no scan, and an operand of the same type and length.
    pub(super) unsafe fn across(
        self,
        slots: &mut Slots,
        comm: &Comm,
        lane: &Comm,
        flow: Flow,
        operand: &mut Erased,
    ) {
        let (size, ranks) = (operand.facts.size, slots.len());
        let mut results = Buffer::default();
        // A rank's shares of many chunks travel together, so that its messages stay long.
        for span in chunks(operand.len, ranks * (CHUNK / size)) {
            let all = chunks(span.len(), self.most)
                .map(|chunk| chunk.start + span.start..chunk.end + span.start);
            results.reset(
                all.clone()
                    .map(|chunk| own_share(slots, operand, &chunk).len())
                    .sum(),
            );

            let mut unwritten = results.get_mut();
            for chunk in all.clone() {
                write(slots, operand, &chunk);
                slots.step(comm);
                let (own, out);
                own = own_share(slots, operand, &chunk);
                (out, unwritten) = unwritten.split_at_mut(own.len());
                // SAFETY: every rank of the node has posted this chunk.
                unsafe { combine_posted(slots.open().0, ranks, own, operand, out) };
            }
            let values = 0..results.get().len() / size;
            if !values.is_empty() {
                // SAFETY: the ranks of a lane have the same shares, as their nodes are of one size.
                unsafe {
                    between_nodes::reduce_chunk(
                        lane,
                        Flow::All,
                        &operand.facts,
                        operand.combiner,
                        &values,
                        results.get_mut(),
                    )
                };
            }
            let mut unread = results.get();
            for chunk in all {
                let own;
                (own, unread) = unread.split_at(own_share(slots, operand, &chunk).len());
                slots.open().1[HEAD..][..own.len()].copy_from_slice(own);
                slots.step(comm);
                // SAFETY: every rank of the node has posted its share of the results.
                unsafe { read_shares(slots, flow.reaches(comm), operand, &chunk) };
            }
        }
    }
}

#[inline]
fn write(slots: &mut Slots, operand: &mut Erased, chunk: &Range<usize>) {
    let place = in_slot(chunk.len() * operand.facts.size);
    operand.store.pack(chunk.start, &mut slots.open().1[place]);
}

/// Where this rank's share of a chunk is in each slot.
fn own_share(slots: &Slots, operand: &Erased, chunk: &Range<usize>) -> Range<usize> {
    let size = operand.facts.size;
    let share = in_bytes(&Shares::of(chunk, slots.len()).of_rank(slots.rank()), size);
    let start = in_slot(chunk.len() * size).start;
    start + share.start..start + share.end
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
    out.copy_from_slice(&posted.by(0)[place.clone()]);
    for rank in 1..ranks {
        // SAFETY: the caller's promise.
        unsafe { combiner.append(out, &posted.by(rank)[place.clone()]) };
    }
}

/// # Safety
///
/// As for [`combine_slots`], with the operand's combiner.
#[inline]
unsafe fn combine_posted(
    posted: Posted,
    ranks: usize,
    place: Range<usize>,
    operand: &Erased,
    out: &mut Bytes,
) {
    // SAFETY: the caller's promise.
    combining(operand.facts.type_name, || unsafe {
        combine_slots(posted, ranks, place, operand.combiner, out)
    });
}

/// Gives this rank the combination of a chunk from the first `sources` ranks.
///
/// # Safety
///
/// Every rank must have posted this chunk of the operand.
#[inline]
unsafe fn combine_all(
    slots: &mut Slots,
    sources: usize,
    operand: &mut Erased,
    chunk: &Range<usize>,
) {
    let Some(last) = sources.checked_sub(1) else {
        return;
    };
    let place = in_slot(chunk.len() * operand.facts.size);
    // This rank's next side is free until its next step.
    let (posted, scratch) = slots.open();
    let (of, scratch) = (
        |rank: usize| &posted.by(rank)[place.clone()],
        &mut scratch[HEAD..][..place.len()],
    );
    // SAFETY: the caller's promise.
    unsafe {
        if last == 0 {
            return operand.store.unpack(chunk.start, of(0));
        }
        let store = &mut *operand.store;
        if last == 1
            && combining(operand.facts.type_name, || {
                store.unpack_combined(chunk.start, of(0), of(1))
            })
        {
            return;
        }
        combine_posted(posted, sources, place.clone(), operand, scratch);
        operand.store.unpack(chunk.start, scratch);
    }
}

/// Unpacks every rank's share of the results, if this rank `wants` them.
///
/// # Safety
///
/// Every rank must have posted its share of this chunk of the operand.
unsafe fn read_shares(slots: &mut Slots, wants: bool, operand: &mut Erased, chunk: &Range<usize>) {
    let (ranks, posted) = (slots.len(), slots.open().0);
    let shares = Shares::of(chunk, ranks);
    for rank in (0..ranks).filter(|_| wants) {
        let share = shares.of_rank(rank);
        let results = &posted.by(rank)[HEAD..][..share.len() * operand.facts.size];
        // SAFETY: the caller's promise.
        unsafe { operand.store.unpack(chunk.start + share.start, results) };
    }
}
