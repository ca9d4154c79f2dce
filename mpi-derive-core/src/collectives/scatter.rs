//! `reduce_scatter`, on `MPI_Reduce_scatter`. The ranks must agree on the type, length and counts.

use super::call::Call;
use super::error::{Error, ErrorKind};
use super::fixed::CHUNK;
use crate::runtime::kernel::{Fixed, Packings};
use crate::runtime::scratch::with_scratch;

pub(super) fn reduce_scatter<'a, T: Fixed + Clone>(
    call: Call<'a>,
    values: &[T],
    counts: &'a [usize],
) -> Result<Vec<T>, Error> {
    let call = Call {
        counts,
        len: values.len(),
        ..call
    };
    call.agree()?;
    let mut shares = split(&call, values)?;
    let rank = call.comm.rank as usize;
    let mut result = shares[rank].to_vec();
    if T::PACKED == 0 {
        return Ok(result);
    }

    // Each round takes a piece of every share, so that all ranks work and the buffers stay small.
    let mut unfinished = &mut result[..];
    while let active @ 1.. = shares.iter().filter(|share| !share.is_empty()).count() {
        let most = (CHUNK / T::PACKED / active).max(1);
        let pieces: Vec<&[T]> = shares
            .iter_mut()
            .filter_map(|share| share.split_off(..most.min(share.len())))
            .collect();
        let lens: Vec<usize> = pieces.iter().map(|piece| piece.len()).collect();
        let total: usize = lens.iter().sum();
        let own;
        (own, unfinished) = unfinished.split_at_mut(pieces[rank].len());
        with_scratch((total + own.len()) * T::PACKED, |scratch| {
            let (send, receive) = scratch.split_at_mut(total * T::PACKED);
            let mut place = 0;
            for piece in &pieces {
                T::pack(piece, &mut send[place * T::PACKED..]);
                place += piece.len();
            }
            // SAFETY: the ranks agree on `T` and the counts, from which this round's follow.
            unsafe {
                call.comm
                    .reduce_scatter::<Packings<T>>(send, &lens, receive);
                T::unpack(receive, own);
            }
        });
    }
    Ok(result)
}

/// Each rank's share of `values`. The ranks agree on the arguments, so they all fail alike.
fn split<'v, T>(call: &Call, mut values: &'v [T]) -> Result<Vec<&'v [T]>, Error> {
    let (counts, ranks) = (call.counts, call.comm.len());
    let total: u128 = counts.iter().map(|count| *count as u128).sum();
    let problem = if counts.len() != ranks {
        format!(
            "there are {} counts for {ranks} ranks; pass one count per rank",
            counts.len()
        )
    } else if total != values.len() as u128 {
        format!(
            "the counts add up to {total}, but the slice has {} values",
            values.len()
        )
    } else {
        return Ok(counts
            .iter()
            .filter_map(|count| values.split_off(..*count))
            .collect());
    };
    Err(call.error(ErrorKind::InvalidCounts, problem))
}
