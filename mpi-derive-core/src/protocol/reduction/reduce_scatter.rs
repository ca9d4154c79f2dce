//! A reduction whose results are dealt out to the ranks.

use super::between_nodes::CHUNK;
use super::on_node::combine_slots;
use crate::layout::bytes::{Bytes, with_scratch};
use crate::protocol::check::agreement::{Agreed, slots_of_all};
use crate::reduce::packing::{self, Loops, Prepend};
use crate::reduce::reducer::{Packed, Reducer};
use crate::sys::handles::callback::Kernel;
use crate::sys::shared_memory::slots::{HEAD, ROOM};

/// Overwrites the reduced fields of `result` with this rank's share of the reduced `values`. The
/// shares are the call's counts, which must be one per rank and add up to the values.
pub(crate) fn reduce_shares<T, R: Reducer<T>>(
    agreed: &mut Agreed<T>,
    reducer: &R,
    mut values: &[T],
    mut result: &mut [T],
) {
    let (size, rank, ranks) = (R::FACTS.size, agreed.comm.index(), agreed.comm.len());
    let mut shares: Vec<&[T]> = agreed
        .counts
        .iter()
        .filter_map(|count| values.split_off(..*count))
        .collect();
    assert!(shares.len() == ranks && agreed.counts.len() == ranks);
    if size == 0 || ranks == 1 {
        return;
    }

    // Each round takes a piece of every share, so that all ranks work and the buffers stay small.
    let in_slots = slots_of_all(&mut agreed.access).is_some() && size <= ROOM / ranks;
    while let active @ 1.. = shares.iter().filter(|share| !share.is_empty()).count() {
        let most = (if in_slots { ROOM } else { CHUNK } / size / active).max(1);
        let pieces: Vec<&[T]> = shares
            .iter_mut()
            .filter_map(|share| share.split_off(..most.min(share.len())))
            .collect();
        let own;
        (own, result) = result.split_at_mut(pieces[rank].len());
        reduce_pieces(agreed, in_slots, reducer, &pieces, own);
    }
}

/// One round, whose pieces follow from the counts that the ranks agree on.
fn reduce_pieces<T, R: Reducer<T>>(
    agreed: &mut Agreed<T>,
    in_slots: bool,
    reducer: &R,
    pieces: &[&[T]],
    own: &mut [T],
) {
    let (comm, combiner) = (agreed.comm, Loops::<R, T, Packed>::of(reducer));
    let lens = || pieces.iter().map(|piece| piece.len() * R::FACTS.size);
    let (before, len): (usize, usize) =
        (lens().take(comm.index()).sum(), own.len() * R::FACTS.size);
    let pack_all = |out: &mut Bytes| {
        let mut place = 0;
        for (piece, len) in pieces.iter().zip(lens()) {
            packing::pack::<R, T>(piece, &mut out[place..]);
            place += len;
        }
    };
    // SAFETY: the ranks agree on `T`, and all pack the same pieces.
    with_scratch(len, |result| unsafe {
        if let Some(slots) = slots_of_all(&mut agreed.access).filter(|_| in_slots) {
            pack_all(&mut slots.open().1[HEAD..]);
            slots.step(&comm);
            let (posted, place) = (slots.open().0, HEAD + before..HEAD + before + len);
            combine_slots(posted, comm.len(), place, &R::FACTS, combiner, result);
        } else {
            let prepend = |earlier: &Bytes, later: &mut Bytes| combiner.prepend(earlier, later);
            with_scratch(lens().sum(), |all| {
                pack_all(all);
                comm.reduce_scatter(&Kernel::new(&R::FACTS, &prepend), all, lens(), result);
            });
        }
        packing::unpack::<R, T>(result, own);
    });
}
