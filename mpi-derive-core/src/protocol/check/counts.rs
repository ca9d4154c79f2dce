//! Counts of items per rank: what can be wrong with them, and how they travel with the check.

use super::agreement::{Agreed, Open};
use super::call::Call;
use super::error::{Error, ErrorKind, Problem};
use super::payload::{Count, Payload};
use crate::layout::bytes::bytes_of;
use mpi::Rank;

/// Why `counts` can't split `len` values among the ranks.
pub(crate) fn invalid_counts(counts: &[usize], ranks: usize, len: usize) -> Option<String> {
    if counts.len() != ranks {
        Some(format!(
            "there are {} counts for {ranks} ranks; pass one count per rank",
            counts.len()
        ))
    } else if total(counts) != len as u128 {
        Some(format!(
            "the counts add up to {}, but the slice has {len} values",
            total(counts)
        ))
    } else {
        None
    }
}

pub(in crate::protocol) fn counts_problem(
    counts: &[usize],
    ranks: usize,
    len: usize,
) -> Option<Problem> {
    let text = invalid_counts(counts, ranks, len)?;
    Some(Problem::new(
        ErrorKind::InvalidCounts,
        format_args!("passes counts that don't fit: {text}"),
    ))
}

#[inline]
pub(crate) fn total(counts: &[usize]) -> u128 {
    counts.iter().map(|count| *count as u128).sum()
}

/// The problem with sending an item to `rank`, if there is no such rank.
#[inline]
pub(in crate::protocol) fn stray(item: usize, rank: Rank, ranks: usize) -> Option<Problem> {
    (rank as u32 as usize >= ranks).then(|| {
        let text =
            format!("sends item {item} to rank {rank}, which is out of range for {ranks} ranks");
        Problem::new(ErrorKind::RankOutOfRange, text)
    })
}

/// The number from each rank, if they came with the check.
///
/// # Safety
///
/// Its payload must have been counts.
#[inline]
unsafe fn arrived<T>(
    agreed: &mut Agreed<T>,
    own: usize,
    is_wanted: impl Fn(&Count) -> bool,
) -> Option<Vec<usize>> {
    let comm = agreed.comm;
    // SAFETY: the caller's promise.
    let counts = unsafe { Count::all_in(agreed.payload()?) };
    let mut numbers = vec![0; comm.len()];
    counts
        .filter(is_wanted)
        .for_each(|count| numbers[count.source] = count.number);
    numbers[comm.index()] = own;
    Some(numbers)
}

/// Checks the call, and gives what each rank has in its `numbers` for this one. A rank with a problem
/// need not have one number per rank.
#[inline]
pub(in crate::protocol) fn swap_numbers<'a, T>(
    open: Open<'a, T>,
    ranks: usize,
    numbers: &[usize],
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    let mut agreed = open.check(Payload::Counts(&numbers[..ranks.min(numbers.len())]))?;
    let comm = agreed.comm;
    // SAFETY: the ranks agree on the kind of payload.
    let received = unsafe {
        arrived(&mut agreed, numbers[comm.index()], |count| {
            count.destination == comm.index()
        })
    };
    Ok((
        agreed,
        received.unwrap_or_else(|| comm.swap_numbers(numbers)),
    ))
}

/// Checks the call, and gives what each rank has in its `counts` for this one.
pub(crate) fn swap_counts<'a, T>(
    call: &'a Call<'a, T>,
    counts: &[usize],
    problem: Option<Problem>,
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    swap_numbers(call.open(problem), call.comm.len(), counts)
}

/// Checks the call, and gives every rank's `number`.
#[inline]
pub(crate) fn gather_numbers<'a, T>(
    call: &'a Call<'a, T>,
    number: usize,
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    let own = Count {
        source: call.comm.index(),
        destination: 0,
        number,
    }
    .words();
    let mut agreed = call.open(None).check(Payload::ForAll(&[bytes_of(&own)]))?;
    // SAFETY: the ranks agree on the method, so each has added a count.
    let all = unsafe { arrived(&mut agreed, number, |_| true) };
    Ok((agreed, all.unwrap_or_else(|| call.comm.all_gather(number))))
}
