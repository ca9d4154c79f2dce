//! A reduction whose results are dealt out to the ranks. They must agree on the type, the length and the counts.

use super::between_nodes::CHUNK;
use super::halving::{Folding, Spread};
use super::shares::in_bytes;
use super::short::combine_slots;
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::counts::invalid_counts;
use crate::check::error::{Error, ErrorKind};
use crate::layout::bytes::Bytes;
use crate::packed::buffer::with_scratch;
use crate::packed::reducer::Reducer;
use crate::reduce::by::Rule;
use crate::runtime::context::Resources;
use crate::runtime::shared_memory::slots::{BODY, HEAD};
use crate::sys::abort::combining;

pub(crate) fn reduce_scatter<'a, T: Clone, R: Rule<T>>(
    call: Call<'a, T>,
    reducer: &Reducer<T, R>,
    values: &[T],
    counts: &'a [usize],
) -> Result<Vec<T>, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let (rank, problem) = (
        call.comm.index(),
        invalid_counts(counts, call.comm.len(), values.len()),
    );
    // `Clone` is the user's code, so it runs before the call takes the communicator.
    let mut result = match problem {
        None => call.guard(|| values[counts[..rank].iter().sum()..][..counts[rank]].to_vec()),
        Some(_) => Vec::new(),
    };
    let call = call
        .with_counts(counts)
        .with_len(values.len())
        .with_shape(reducer.facts().shape);
    let mut agreed = call.agree(None)?;
    // The ranks agree on the arguments, so they all fail alike.
    if let Some(problem) = problem {
        return Err(call.error(ErrorKind::InvalidCounts, problem));
    }
    call.guard(|| reduce_shares(&mut agreed, reducer, values, &mut result));
    Ok(result)
}

/// Overwrites the reduced fields of `result` with this rank's share of the reduced `values`. The
/// shares are the call's counts, which must be one per rank and add up to the values.
fn reduce_shares<T, R: Rule<T>>(
    agreed: &mut Agreed<T>,
    reducer: &Reducer<T, R>,
    mut values: &[T],
    mut result: &mut [T],
) {
    let (size, rank, ranks) = (
        reducer.facts().size,
        agreed.call.comm.index(),
        agreed.call.comm.len(),
    );
    let mut shares: Vec<&[T]> = agreed
        .call
        .counts
        .iter()
        .filter_map(|count| values.split_off(..*count))
        .collect();
    assert!(shares.len() == ranks && agreed.call.counts.len() == ranks);
    agreed
        .call
        .comm
        .active
        .count_bytes(shares.iter().map(|share| share.len() * size).sum());
    if size == 0 || ranks == 1 {
        return;
    }

    // Each round takes a piece of every share, so that all ranks work and the buffers stay small.
    let in_slots = agreed.access.slots().is_some() && size <= BODY / ranks;
    while let active @ 1.. = shares.iter().filter(|share| !share.is_empty()).count() {
        let most = (if in_slots { BODY } else { CHUNK } / size / active).max(1);
        let pieces: Vec<&[T]> = shares
            .iter_mut()
            .filter_map(|share| share.split_off(..most.min(share.len())))
            .collect();
        let own;
        (own, result) = result.split_at_mut(pieces[rank].len());
        reduce_pieces(agreed, in_slots, reducer, &pieces, own);
    }
}

/// One round, which reduces one piece of each rank's share. The pieces follow from the counts that the ranks agree
/// on.
fn reduce_pieces<T, R: Rule<T>>(
    agreed: &mut Agreed<T>,
    in_slots: bool,
    reducer: &Reducer<T, R>,
    pieces: &[&[T]],
    own: &mut [T],
) {
    let (comm, facts, combiner) = (agreed.call.comm, reducer.facts(), &reducer.packed);
    let before = |rank: usize| {
        pieces[..rank]
            .iter()
            .map(|piece| piece.len())
            .sum::<usize>()
    };
    let (len, wanted) = (
        before(comm.len()),
        before(comm.index())..before(comm.index() + 1),
    );
    let place = in_bytes(&wanted, facts.size);
    let pack_all = |mut out: &mut Bytes| {
        for piece in pieces {
            reducer.pack(
                piece,
                out.split_off_mut(..piece.len() * facts.size)
                    .unwrap_or_default(),
            );
        }
    };
    with_scratch(place.len(), |result| {
        if in_slots && let Some(slots) = agreed.access.slots() {
            pack_all(&mut slots.outgoing()[HEAD..]);
            // SAFETY: the ranks agree on the counts, so all take one step for each round (I9).
            unsafe { slots.step(comm.active) };
            let (posted, place) = (slots.posted(), HEAD + place.start..HEAD + place.end);
            // SAFETY: the ranks agree on `T` and the counts (I10), so all have packed the same pieces.
            combining(facts.type_name, || unsafe {
                combine_slots(posted, comm.len(), place, combiner, result)
            });
        } else {
            with_scratch(len * facts.size, |all| {
                pack_all(all);
                // SAFETY: the ranks agree on the counts, so all take the steps below (I9).
                let (comm, Resources { team, .. }) =
                    unsafe { agreed.access.channel_and_resources() };
                let spread = Spread {
                    team,
                    len,
                    size: facts.size,
                };
                let folding = Folding {
                    comm,
                    facts,
                    combiner,
                };
                // SAFETY: the ranks agree on `T` and the counts (I10), so all have packed the same pieces.
                unsafe { spread.combine(&folding, all) };

                let (had, mut end, mut rest) =
                    (spread.own_share(team.rounds.len()), 0, &mut *result);
                let sent = pieces.iter().map(|piece| {
                    let start = end;
                    end += piece.len();
                    let common = start.clamp(had.start, had.end)..end.clamp(had.start, had.end);
                    &all[in_bytes(&common, facts.size)]
                });
                let sources = spread.holders(&(0..team.len), &wanted);
                let received = sources
                    .map_while(|(rank, part)| Some((rank, rest.split_off_mut(..part.len())?)));
                // SAFETY: the ranks have one spread, by which both ends cut each piece alike (I9).
                unsafe { comm.exchange((0..).zip(sent), received) };
            });
        }
        // SAFETY: either way, `result` now holds the packed results of this rank's piece.
        unsafe { reducer.unpack(result, own) };
    });
}
