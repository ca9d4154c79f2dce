//! A long operand through a node's slots. It goes *by shares*, a chunk at a time, on any number of ranks:
//!
//! 1. Each rank packs the others' shares into its slot.
//! 2. It combines its own share, from its values and the other slots, and leaves the results in one of those.
//! 3. It unpacks the others' results from where they were left.
//!
//! The results overwrite the values that they were made from. A cache line then moves to one rank and back. That
//! takes half as long as having a rank read the line, and then taking it away from that reader.

use super::between_nodes::CHUNK;
use super::flow::Flow;
use super::halving::{Folding, all_reduce};
use super::shares::{Shares, chunks, in_bytes};
use crate::packed::buffer::Buffer;
use crate::packed::bytes::prefetch_start;
use crate::packed::operand::Erased;
use crate::packed::proofs::Matched;
use crate::runtime::comm::Comm;
use crate::runtime::shared_memory::slots::{BODY, Claimed, HEAD, Slots};
use crate::runtime::team::Team;
use crate::sys::abort::combining;
use std::ops::Range;

/// The most values in one chunk. `None` if a value is larger than a slot.
pub(super) fn values_per_chunk(operand: &Erased) -> Option<usize> {
    // A chunk of sparse fields should still be in the cache when its results are written.
    let cached = (CHUNK / operand.stride).max(1);
    Some((BODY / operand.facts.size).min(cached)).filter(|most| *most > 0)
}

/// Whether this rank packs its own share into its slot too. A scan does, as it leaves results there. So does a sum
/// of floats in a debug build, which MPI adds.
fn packs_own_share(flow: Flow, operand: &Erased) -> bool {
    let goes_to_mpi = cfg!(debug_assertions) && operand.facts.summed.is_some();
    flow.is_scan() || !operand.combines_directly || goes_to_mpi
}

/// The rank in whose slot `rank` leaves the results of its share. It is the rank before, or rank 1 for rank 0,
/// which spreads the results evenly.
fn holder(rank: usize) -> usize {
    rank.checked_sub(1).unwrap_or(1)
}

/// Where these `values` of a chunk are in a slot.
fn place(values: &Range<usize>, operand: &Erased) -> Range<usize> {
    let bytes = in_bytes(values, operand.facts.size);
    HEAD + bytes.start..HEAD + bytes.end
}

/// Packs a chunk into this rank's slot, leaving out the share that it combines straight from its values.
fn write(slots: &mut Slots, flow: Flow, operand: &mut Erased, chunk: &Range<usize>) {
    let left_out = if packs_own_share(flow, operand) {
        0..0
    } else {
        Shares::of(chunk, slots.len()).of_rank(slots.rank())
    };
    for values in [0..left_out.start, left_out.end..chunk.len()] {
        let place = place(&values, operand);
        operand.pack(chunk.start + values.start, &mut slots.outgoing()[place]);
    }
}

/// Combines this rank's share of a chunk in rank order, and leaves the results in its [`holder`]'s slot. A scan
/// leaves in each rank's slot the results up to that rank. If `keeps` is set, this rank's results also replace its
/// values.
///
/// # Safety
///
/// Every rank must have posted the chunk. Until the next step or meeting, each may only touch its own share.
unsafe fn combine_share<'s>(
    matched: Matched,
    slots: &'s mut Slots,
    folding: &Folding,
    flow: Flow,
    operand: &mut Erased,
    chunk: &Range<usize>,
    keeps: bool,
) -> Claimed<'s> {
    let (rank, ranks) = (slots.rank(), slots.len());
    let share = Shares::of(chunk, ranks).of_rank(rank);
    let (start, is_packed) = (chunk.start + share.start, packs_own_share(flow, operand));
    // An exclusive scan has no use for the results of all ranks, which could overflow.
    let last = ranks - 1 - usize::from(flow == Flow::ExclusiveScan);
    // SAFETY: the ranks' shares don't overlap, and the caller has promised that none reads another's yet (I11).
    let mut parts = unsafe { slots.claim(place(&share, operand)) };
    let store = operand.store(matched);
    // The rank whose part has the results so far.
    let (mut at, mut is_kept) = (0, false);
    // Each part is prefetched while the one before it is combined.
    let mut others = (0..=last).filter(|other| *other != rank);
    let mut prefetch_next = |parts: &mut Claimed| {
        if let Some(other) = others.next() {
            prefetch_start(parts.of(other));
        }
    };
    prefetch_next(&mut parts);
    for next in 1..=last {
        prefetch_next(&mut parts);
        if !is_packed && (rank == at || rank == next) {
            (at, is_kept) = (holder(rank), keeps && next == last);
            // SAFETY: the part holds packed values of this share, and `packs_own_share` has asked if the store can do this.
            combining(folding.facts.type_name, || unsafe {
                store.combine_with(start, parts.of(at), rank == 0, is_kept)
            });
        } else if flow.is_scan() || next == holder(rank) {
            let (earlier, later) = parts.pair(at, next);
            // SAFETY: the caller has promised that each rank has posted the chunk, so both parts hold this share.
            unsafe { folding.fold(later, earlier, true) };
            at = next;
        } else {
            let (later, earlier) = parts.pair(next, at);
            // SAFETY: likewise.
            unsafe { folding.fold(earlier, later, false) };
        }
    }
    if keeps && !is_kept {
        let results = parts.of(slot_with_results(flow, &folding.comm, rank));
        // SAFETY: the loop above has left this rank's packed results there.
        unsafe { store.unpack(start, results) };
    }
    parts
}

/// The rank in whose slot this rank finds its results for the share of the rank `share`. This rank must get
/// results.
fn slot_with_results(flow: Flow, comm: &Comm, share: usize) -> usize {
    if flow.is_scan() {
        flow.sources(comm) - 1
    } else {
        holder(share)
    }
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
    let (rank, ranks) = (slots.rank(), slots.len());
    let folding = Folding {
        comm,
        facts: operand.facts,
        combiner: operand.combiner(matched),
    };
    let keeps = flow.reaches(&comm);
    for chunk in chunks(operand.len, most) {
        if chunk.start > 0 {
            write(slots, flow, operand, &chunk);
            // SAFETY: the caller has promised one type and length on all ranks, so they cut the same chunks (I9).
            unsafe { slots.step(comm.active) };
        }
        let shares = Shares::of(&chunk, ranks);
        // SAFETY: every rank has posted this chunk, and reads only its own share until they meet (I11).
        unsafe { combine_share(matched, slots, &folding, flow, operand, &chunk, keeps) };
        // SAFETY: every rank meets once for each chunk.
        unsafe { slots.meet(comm.active) };
        if !keeps {
            continue;
        }
        for other in (rank + 1..ranks).chain(0..rank) {
            let share = shares.of_rank(other);
            let results = slots.posted().by(
                slot_with_results(flow, &comm, other),
                place(&share, operand),
            );
            prefetch_start(results);
            // SAFETY: the other rank has left its packed results there before the meeting.
            unsafe {
                operand
                    .store(matched)
                    .unpack(chunk.start + share.start, results)
            };
        }
    }
}

/// A whole reduction on several nodes of one size, in chunks of at `most` this many values. Each rank combines its
/// share of its node's values, and then all-reduces that share with the ranks of its `lane` on the other nodes.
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
    let folding = Folding {
        comm,
        facts: operand.facts,
        combiner: operand.combiner(matched),
    };
    let mut results = Buffer::default();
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
            write(slots, flow, operand, &chunk);
            // SAFETY: the caller has promised one type and length on all ranks, so they cut the same chunks (I9).
            unsafe { slots.step(comm.active) };
            // SAFETY: every rank of the node has posted this chunk, and reads no part but its own (I11).
            let mut parts =
                unsafe { combine_share(matched, slots, &folding, flow, operand, &chunk, false) };
            let own = parts.of(holder(rank));
            let out;
            (out, unwritten) = unwritten.split_at_mut(own.len());
            out.copy_from_slice(own);
        }
        // SAFETY: the ranks of a lane have the same shares, as their nodes are of one size.
        unsafe { all_reduce(&folding, lane, results.get_mut()) };
        let mut unread = results.get();
        for chunk in all {
            let own;
            (own, unread) = unread.split_at(share(&chunk, rank).len() * size);
            slots.outgoing()[HEAD..][..own.len()].copy_from_slice(own);
            // SAFETY: the caller has promised one type and length on all ranks, so they cut the same chunks (I9).
            unsafe { slots.step(comm.active) };
            if !flow.reaches(&comm) {
                continue;
            }
            for other in 0..ranks {
                let theirs = share(&chunk, other);
                let results = slots.posted().by(other, place(&(0..theirs.len()), operand));
                prefetch_start(results);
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
