//! Reductions in which each rank counts as a node, a chunk at a time.

use super::flow::Flow;
use super::halving::{Folding, all_reduce};
use super::scan::scan;
use super::shares::{chunks, in_bytes};
use crate::layout::bytes::Bytes;
use crate::packed::buffer::{Buffer, with_scratch};
use crate::packed::operand::Erased;
use crate::packed::proofs::Matched;
use crate::runtime::comm::Comm;
use crate::runtime::point_to_point::EAGER;
use crate::runtime::team::Team;

/// The most bytes of a slice that are reduced at once. It bounds our buffers.
pub(super) const CHUNK: usize = 2 << 20;
/// The chunk of values that need packing. It is smaller, so that the second pass over it finds it in the cache.
const PACKED_CHUNK: usize = 256 << 10;
/// With many ranks a chunk grows, up to twice [`CHUNK`], so that its rounds take little of the time.
const BYTES_PER_RANK: usize = 32 << 10;

/// Reduces a whole operand. A reduction to a root is an all-reduce whose results only the root unpacks.
///
/// # Safety
///
/// Every rank must pass the same flow, and an operand of the same length, which is not empty.
pub(super) unsafe fn reduce(
    matched: Matched,
    comm: Comm,
    team: &Team,
    flow: Flow,
    operand: &mut Erased,
) {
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
    // A scan takes small chunks, as it holds several copies of each and sends each whole.
    let chunk_bytes = |usual: usize| {
        if flow.is_scan() {
            usual.min(PACKED_CHUNK)
        } else {
            usual.max((comm.len() * BYTES_PER_RANK).min(2 * CHUNK))
        }
    };
    let mut scratch = Buffer::default();
    let mut reduce_chunk = |folding: &Folding, values: &mut Bytes| {
        if flow.is_scan() {
            // SAFETY: the caller has promised one flow and one length on all ranks, so they cut the same chunks.
            unsafe { scan(folding, team, flow == Flow::Scan, &mut scratch, values) }
        } else {
            // SAFETY: likewise.
            unsafe { all_reduce(folding, team, values) }
        }
    };

    // If only the packed values are short enough to need no handshake in the first round, packing them is quicker
    // than sending them with their padding.
    let is_eager = |size: usize| len * size <= EAGER * team.rounds[0].parts.len();
    // SAFETY: only results are written there, and with these flows every rank gets them.
    let in_place = unsafe { store.in_place() }.filter(|_| matches!(flow, Flow::All | Flow::Scan));
    if let Some((bytes, facts, combiner)) = in_place
        && is_eager(facts.size) == is_eager(size)
    {
        let folding = Folding {
            comm,
            facts,
            combiner,
        };
        for chunk in chunks(len, chunk_bytes(CHUNK) / facts.size) {
            reduce_chunk(&folding, &mut bytes[in_bytes(&chunk, facts.size)]);
        }
        return;
    }
    let most = (chunk_bytes(PACKED_CHUNK.min(CHUNK / stride * size)) / size).max(1);
    with_scratch(len.min(most) * size, |room| {
        for chunk in chunks(len, most) {
            let packed = &mut room[..chunk.len() * size];
            store.pack(chunk.start, packed);
            reduce_chunk(&folding, packed);
            if flow.reaches(&comm) {
                // SAFETY: the chunk now holds this rank's results.
                unsafe { store.unpack(chunk.start, packed) };
            }
        }
    });
}
