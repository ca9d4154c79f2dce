//! `scatter_from`. The ranks must agree on the type and the root.

use super::parts::{collect, parts};
use crate::check::call::Call;
use crate::check::counts::counts_problem;
use crate::check::error::Error;
use crate::check::payload::Payload;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::{WORD, bytes_of, read_word};
use crate::packed::proofs::Plain;

/// The most bytes that are scattered along with the check. The root of `MPI_Scatterv` does not wait for
/// the others, so after a check of its own, a short scatter would take two to three times as long.
const MOST_CARRIED: usize = 4 << 10;

/// Gives each rank its count of the root's `values`.
pub(crate) fn scatter<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Vec<T>, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let (call, comm) = (call.with_shape(plain.shape), call.comm);
    let root = call.root.unwrap_or(0);
    let problem = (call.gets_result())
        .then(|| counts_problem(counts, comm.len(), values.len()))
        .flatten();
    let (all, counts) = if call.gets_result() && problem.is_none() {
        (bytes_of(values), counts)
    } else {
        (&[][..], &[][..])
    };
    comm.active.count_bytes(all.len());
    let mut words = Vec::from_iter(counts.iter().map(|count| *count as u64));
    let carried = if all.len() <= MOST_CARRIED { all } else { &[] };
    let mut agreed = call.check(
        call.open()?,
        problem,
        Payload::ForAll(&[bytes_of(&words), carried]),
    )?;

    let matched = agreed.matched();
    if agreed.payload().is_none() {
        // SAFETY: every rank has passed this function's check, and has no payload either (I9).
        unsafe { agreed.access.channel() }.broadcast(root, &mut words);
    }
    let payload = (agreed.payload()).map(|payload| payload.split_at(comm.len() * WORD));
    let count = |rank: usize| match payload {
        // SAFETY: the root has passed this function's check without a problem (I9), so its payload starts with a
        // count for each rank.
        Some((counts, _)) => unsafe { read_word(counts, rank) as usize },
        None => words[rank] as usize,
    };
    let (len, before) = (
        count(comm.index()),
        (0..comm.index()).map(count).sum::<usize>(),
    );
    // SAFETY: the ranks agree on `T` and the root (I10). The root sends as many items as it has said, so both
    // callers fill the room.
    let result =
        |receive: &mut dyn FnMut(&mut Bytes)| unsafe { collect(plain, matched, len, receive) };
    Ok(match payload.filter(|(_, carried)| !carried.is_empty()) {
        Some((_, carried)) => {
            result(&mut |own| own.copy_from_slice(&carried[before * size_of::<T>()..][..own.len()]))
        }
        None => result(&mut |own| {
            let sent = parts::<T>(all, counts, root);
            // SAFETY: the root's items have not come with the check, so every rank comes to this exchange (I9).
            let channel = unsafe { agreed.access.channel() };
            // SAFETY: this rank's room is the count that the root has sent for it.
            unsafe { channel.exchange(sent, [(root, own)]) };
        }),
    })
}
