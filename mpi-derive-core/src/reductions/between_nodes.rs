//! Reductions in which each rank counts as a node, a chunk at a time.

use super::flow::Flow;
use super::halving::{Folding, all_reduce};
use super::scan::scan;
use super::shares::{chunks, in_bytes};
use crate::layout::bytes::with_scratch;
use crate::layout::plain::Matched;
use crate::reduce::operand::Erased;
use crate::sys::comm::Comm;
use crate::sys::team::Team;

/// The bytes of a slice that one call covers. It bounds our buffers.
pub(super) const CHUNK: usize = 2 << 20;
/// Packing passes over a chunk twice, so it takes less, to find it in the cache the second time.
const PACKED_CHUNK: usize = 256 << 10;
/// With many ranks a chunk grows, up to twice [`CHUNK`], so that its rounds take little of the time.
const BYTES_PER_RANK: usize = 32 << 10;

/// Reduces a whole operand. One to a root is an all-reduce whose result the other ranks leave packed.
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
        if let Some((bytes, facts, combiner)) = store.in_place().filter(|_| flow == Flow::All) {
            let folding = Folding {
                comm,
                facts,
                combiner,
            };
            for chunk in chunks(len, for_ranks(CHUNK) / facts.size) {
                all_reduce(&folding, team, &mut bytes[in_bytes(&chunk, facts.size)]);
            }
            return;
        }
        // A scan holds several copies of its chunk, and sends it whole.
        let cached = PACKED_CHUNK.min(CHUNK / stride * size);
        let most = (if flow.is_scan() {
            cached
        } else {
            for_ranks(cached)
        } / size)
            .max(1);
        with_scratch(len.min(most) * size, |scratch| {
            for chunk in chunks(len, most) {
                let packed = &mut scratch[..chunk.len() * size];
                store.pack(chunk.start, packed);
                match flow.is_scan() {
                    true => scan(&folding, team, flow == Flow::Scan, packed),
                    false => all_reduce(&folding, team, packed),
                }
                if flow.reaches(&comm) {
                    store.unpack(chunk.start, packed);
                }
            }
        });
    }
}
