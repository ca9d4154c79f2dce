//! Counts of items per rank: what can be wrong with them, and how they travel with the check.

use super::agreement::Agreed;
use super::call::Call;
use super::error::{Error, ErrorKind, Problem};
use super::payload::{COUNT, Count, Payload};
use crate::packed::bytes::bytes_of;
use mpi::Rank;

/// The most bytes of items that are gathered along with the check, from all ranks together and from each rank.
const MOST_GATHERED: usize = 64 << 10;
const MOST_FROM_EACH: usize = 1 << 10;

/// The reason why `counts` can't split `len` values among the ranks, if there is one.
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

pub(crate) fn counts_problem(counts: &[usize], ranks: usize, len: usize) -> Option<Problem> {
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

/// The number of items that a rank receives, by these `counts`. Only items of size 0 can be too many for a `usize`.
#[inline]
pub(crate) fn arrivals(counts: &[usize]) -> Result<usize, Problem> {
    let total = total(counts);
    usize::try_from(total).map_err(|_| {
        let text = format!("would receive {total} items, more than a `Vec` holds");
        Problem::new(ErrorKind::TooManyItems, text)
    })
}

/// The problem with sending an item to `rank`, if there is no such rank.
#[inline]
pub(crate) fn destination_problem(item: usize, rank: Rank, ranks: usize) -> Option<Problem> {
    (rank as u32 as usize >= ranks).then(|| {
        let text =
            format!("sends item {item} to rank {rank}, which is out of range for {ranks} ranks");
        Problem::new(ErrorKind::RankOutOfRange, text)
    })
}

/// Checks the call, and sends each rank its entry of `numbers`. Gives the number that each rank has sent to this
/// one. A rank with a `problem` may pass any number of entries.
#[inline]
pub(crate) fn swap_counts<'a, T>(
    call: Call<'a, T>,
    numbers: &[usize],
    problem: Option<Problem>,
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let for_ranks = &numbers[..call.comm.len().min(numbers.len())];
    let mut agreed = call.check(call.open()?, problem, Payload::Counts(for_ranks))?;
    let comm = call.comm;
    let Some(list) = agreed.payload() else {
        // SAFETY: every rank has passed this function's check, and has no payload either (I9).
        let received = unsafe { agreed.access.channel() }.swap_numbers(numbers);
        return Ok((agreed, received));
    };
    let mut received = vec![0; comm.len()];
    // SAFETY: every rank has passed this function's check, so the payload is a list of counts (I9).
    let counts =
        unsafe { Count::all_in(list) }.filter(|count| count.destination == comm.rank as u32);
    counts.for_each(|count| received[count.source as usize] = count.number as usize);
    received[comm.index()] = numbers[comm.index()];
    Ok((agreed, received))
}

/// The result of [`gather_lens`]: every rank's number of items. The items themselves have come too if every rank
/// had few.
pub(crate) struct Gathered<'a, T> {
    pub(crate) agreed: Agreed<'a, T>,
    pub(crate) lens: Vec<usize>,
    /// Where the items of each rank start in the payload. Empty if the items have not come.
    pub(crate) starts: Vec<usize>,
}

/// Checks the call, and gathers every rank's `len`. If the ranks pass their `items` and each has few, the items
/// travel along.
#[inline]
pub(crate) fn gather_lens<'a, T>(
    call: Call<'a, T>,
    len: usize,
    items: Option<&[T]>,
) -> Result<Gathered<'a, T>, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let comm = call.comm;
    let room = (MOST_GATHERED / comm.len()).min(MOST_FROM_EACH);
    let carried =
        |len: usize| Some(len * size_of::<T>()).filter(|bytes| items.is_some() && *bytes <= room);
    let own = [Count::new(comm.index(), 0, len)];
    let parts = [
        bytes_of(&own),
        &bytes_of(items.unwrap_or_default())[..carried(len).unwrap_or(0)],
    ];
    let mut agreed = call.check(call.open()?, None, Payload::ForAll(&parts))?;
    let Some(list) = agreed.payload() else {
        // SAFETY: every rank has passed this function's check, and has no payload either (I9).
        let lens = unsafe { agreed.access.channel() }.all_gather(len);
        return Ok(Gathered {
            agreed,
            lens,
            starts: Vec::new(),
        });
    };

    let (mut lens, mut starts, mut end) = (vec![0; comm.len()], vec![0; comm.len()], 0);
    // SAFETY: every rank has passed this function's check on one type (I9, I10), so each has added a count and the
    // items that it carries.
    while let Some(count) = unsafe { Count::all_in(&list[end..]) }.next() {
        let (source, len) = (count.source as usize, count.number as usize);
        (lens[source], starts[source]) = (len, end + COUNT);
        end += COUNT + carried(len).unwrap_or(0);
    }
    if lens.iter().any(|len| carried(*len).is_none()) {
        starts.clear();
    }
    Ok(Gathered {
        agreed,
        lens,
        starts,
    })
}
