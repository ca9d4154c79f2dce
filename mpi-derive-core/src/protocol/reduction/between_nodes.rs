//! Reductions through MPI's collectives.

use super::shares::{Shares, chunks, in_bytes};
use crate::layout::bytes::{Bytes, with_scratch};
use crate::reduce::operand::Erased;
use crate::reduce::packing::Prepend;
use crate::reduce::reducer::Facts;
use crate::sys::calls::collectives::Partition;
use crate::sys::calls::reductions::Flow;
use crate::sys::comm::communicator::Comm;
use crate::sys::handles::callback::Kernel;
use crate::sys::lifecycle::abort::combining;
use std::ops::Range;

/// The bytes of a slice that one call covers. It bounds our buffers and MPI's.
pub(in crate::protocol) const CHUNK: usize = 2 << 20;
/// Packing passes over a chunk twice, so it takes less, to find it in the cache the second time.
const PACKED_CHUNK: usize = 256 << 10;
/// With many ranks a chunk grows, up to twice [`CHUNK`], to keep each rank's share this long.
const WANTED_SHARE: usize = 16 << 10;
/// From this many bytes, an all-reduce is scattered, reduced and gathered.
const LONG: usize = 8 << 10;
/// Shorter shares than this don't repay a message to each rank.
const LEAST_SHARE: usize = 256;

/// Reduces a whole operand, with each rank counting as a node.
///
/// # Safety
///
/// Every rank must pass the same flow, and an operand of the same type and length, which is not empty.
pub(in crate::protocol) unsafe fn reduce(comm: &Comm, flow: Flow, operand: &mut Erased) {
    let for_ranks = |bytes: usize| bytes.max((comm.len() * WANTED_SHARE).min(2 * CHUNK));
    // SAFETY: the caller's promise, and only results come back.
    unsafe {
        if let Some((bytes, facts, combiner)) = operand.store.in_place() {
            for chunk in chunks(operand.len, for_ranks(CHUNK) / facts.size) {
                let values = &mut bytes[in_bytes(&chunk, facts.size)];
                reduce_chunk(comm, flow, &facts, combiner, &chunk, values);
            }
            return;
        }
    }
    let size = operand.facts.size;
    let cached = PACKED_CHUNK.min(CHUNK / operand.stride * size);
    let most = (for_ranks(cached) / size).max(1);
    with_scratch(operand.len.min(most) * size, |scratch| {
        for chunk in chunks(operand.len, most) {
            let packed = &mut scratch[..chunk.len() * size];
            operand.store.pack(chunk.start, packed);
            // SAFETY: every rank reduces as many packed values, and those are what comes back.
            unsafe {
                reduce_chunk(comm, flow, &operand.facts, operand.combiner, &chunk, packed);
                if flow.reaches(comm) {
                    operand.store.unpack(chunk.start, packed);
                }
            }
        }
    });
}

/// Reduces `values`, which are this `chunk` of some slice, in place.
///
/// # Safety
///
/// Every rank must pass the same flow, facts and chunk, with values of the combiner's.
pub(in crate::protocol) unsafe fn reduce_chunk(
    comm: &Comm,
    flow: Flow,
    facts: &Facts,
    combiner: &dyn Prepend,
    chunk: &Range<usize>,
    values: &mut Bytes,
) {
    // SAFETY: the caller's promise.
    let prepend = |earlier: &Bytes, later: &mut Bytes| unsafe { combiner.prepend(earlier, later) };
    let (ranks, size) = (comm.len(), facts.size);
    let received = chunk.len().div_ceil(ranks) * size * ranks;
    let has_long_shares = values.len() / ranks >= LEAST_SHARE && received <= 4 * CHUNK;
    // Given a user's operation, both libraries have every rank combine the whole slice at each level
    // of a tree. That does not happen to their own sum, and is little loss on two ranks, where only
    // Open MPI's way of keeping the rank order is slow.
    let is_scattered = flow == Flow::All
        && (ranks > 2 || (ranks == 2 && !facts.commutative && values.len() >= 8 * LONG))
        && facts.summed.is_none()
        && values.len() >= LONG
        && (has_long_shares || (facts.commutative && chunk.len() >= ranks));
    if !is_scattered {
        return comm.reduce(flow, &Kernel::new(facts, &prepend), values);
    }

    let shares = Shares::of(chunk, ranks);
    let lens = || (0..ranks).map(|rank| shares.of_rank(rank).len() * size);
    let (own, mut parts) = (
        shares.of_rank(comm.index()).len() * size,
        Partition::default(),
    );
    let parts = parts.set(lens());
    let operands = if has_long_shares { ranks } else { 1 };
    with_scratch(operands * own, |scratch| {
        if has_long_shares {
            comm.all_to_all(
                values,
                parts,
                scratch,
                Partition::default().set((0..ranks).map(|_| own)),
            );
        } else {
            comm.reduce_scatter(&Kernel::new(facts, &prepend), values, lens(), scratch);
        }
        let (earlier, result) = scratch.split_at_mut((operands - 1) * own);
        let earlier = earlier.rchunks(own.max(1));
        combining(facts.type_name, || {
            earlier.for_each(|share| prepend(share, result))
        });
        comm.gather(None, result, values, parts);
    });
}
