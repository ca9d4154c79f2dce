//! Reductions in which each rank counts as a node, a chunk at a time.

use super::halving::{Folding, Spread};
use super::shares::{chunks, in_bytes};
use crate::layout::bytes::{Bytes, with_scratch};
use crate::layout::plain::Matched;
use crate::reduce::operand::Erased;
use crate::reduce::reducer::Facts;
use crate::sys::comm::Comm;
use crate::sys::reductions::Flow;
use crate::sys::team::Team;

/// The bytes of a slice that one call covers. It bounds our buffers and MPI's.
pub(super) const CHUNK: usize = 2 << 20;
/// Packing passes over a chunk twice, so it takes less, to find it in the cache the second time.
const PACKED_CHUNK: usize = 256 << 10;
/// With many ranks a chunk grows, up to twice [`CHUNK`], so that its rounds take little of the time.
const BYTES_PER_RANK: usize = 32 << 10;

/// Reduces a whole operand. Without a `team`, `comm` is the user's own.
///
/// # Safety
///
/// Every rank must pass the same flow, and an operand of the same length, which is not empty.
pub(super) unsafe fn reduce(
    matched: Matched,
    comm: Comm,
    team: Option<&Team>,
    flow: Flow,
    operand: &mut Erased,
) {
    let for_ranks = |bytes: usize| bytes.max((comm.len() * BYTES_PER_RANK).min(2 * CHUNK));
    let folding = Folding {
        comm,
        facts: operand.facts,
        combiner: operand.combiner(matched),
    };
    let (len, size, stride, store) = (
        operand.len,
        operand.facts.size,
        operand.stride,
        operand.store(matched),
    );
    // SAFETY: the caller's promise, and only results come back.
    unsafe {
        if let Some((bytes, facts, combiner)) = store.in_place() {
            for chunk in chunks(len, for_ranks(CHUNK) / facts.size) {
                reduce_chunk(
                    &Folding {
                        comm,
                        facts,
                        combiner,
                    },
                    team,
                    flow,
                    &mut bytes[in_bytes(&chunk, facts.size)],
                );
            }
            return;
        }
        let most = (for_ranks(PACKED_CHUNK.min(CHUNK / stride * size)) / size).max(1);
        with_scratch(len.min(most) * size, |scratch| {
            for chunk in chunks(len, most) {
                let packed = &mut scratch[..chunk.len() * size];
                store.pack(chunk.start, packed);
                reduce_chunk(&folding, team, flow, packed);
                if flow.reaches(&comm) {
                    store.unpack(chunk.start, packed);
                }
            }
        });
    }
}

/// Reduces `values` in place: among the `team` if that is an all-reduce, and otherwise through MPI's collectives.
///
/// # Safety
///
/// Every rank must pass the same folding and flow, with the same number of its values.
pub(super) unsafe fn reduce_chunk(
    folding: &Folding,
    team: Option<&Team>,
    flow: Flow,
    values: &mut Bytes,
) {
    let Folding {
        comm,
        facts,
        combiner,
    } = folding;
    // SAFETY: the caller's promise.
    unsafe {
        if let (Some(team), Flow::All) = (team, flow) {
            let spread = Spread {
                team,
                len: values.len() / facts.size,
                size: facts.size,
            };
            spread.combine(folding, values);
            spread.pass_back(comm, values);
        } else if flow == Flow::ExclusiveScan && facts.summed.is_none() {
            exclusive_scan(folding, values);
        } else {
            comm.reduce(
                flow,
                facts,
                &|earlier, later| combiner.prepend(earlier, later),
                values,
            );
        }
    }
}

/// MPICH also forms the total of all ranks, which is in no result and could overflow. So a byte after
/// the values marks those that hold the last rank's, and they are not combined.
///
/// # Safety
///
/// As for [`reduce_chunk`].
unsafe fn exclusive_scan(folding: &Folding, values: &mut Bytes) {
    let Folding { comm, combiner, .. } = *folding;
    let len = values.len();
    let facts = Facts {
        size: len + 1,
        ..folding.facts
    };
    // SAFETY: MPI passes what the ranks have written below: their values, and a mark.
    let fold = |earlier: &Bytes, later: &mut Bytes| unsafe {
        match earlier[len].assume_init() | later[len].assume_init() {
            0 => combiner.prepend(&earlier[..len], &mut later[..len]),
            mark => _ = later[len].write(mark),
        }
    };
    with_scratch(len + 1, |marked| {
        marked[..len].copy_from_slice(values);
        marked[len].write(u8::from(comm.rank == comm.size - 1));
        comm.reduce(Flow::ExclusiveScan, &facts, &fold, marked);
        values.copy_from_slice(&marked[..len]);
    });
}
