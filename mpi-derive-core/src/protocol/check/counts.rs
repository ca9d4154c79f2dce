//! Counts of items per rank: what can be wrong with them, and how they travel with the check.

use super::agreement::{Agreed, Open, in_slot, slots_of_all};
use super::call::Call;
use super::error::{Error, ErrorKind, Problem};
use super::header::{self, Envelope};
use crate::layout::bytes::{WORD, read_word, write_word};
use crate::reduce::packing::Loops;
use crate::reduce::reducer::{Packed, Rules};
use crate::reducers::wrappers::Or;
use crate::sys::shared_memory::slots::ROOM;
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
pub(in crate::protocol) fn total(counts: &[usize]) -> u128 {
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

/// Posts `numbers` with the check, if all ranks are on one node. It says whether it did.
#[inline]
pub(in crate::protocol) fn post<T>(open: &mut Open<T>, room_for: usize, numbers: &[usize]) -> bool {
    let Some(slots) = open.slots().filter(|_| room_for * WORD <= ROOM) else {
        return false;
    };
    let out = &mut slots.open().1[in_slot(room_for * WORD)];
    numbers
        .iter()
        .enumerate()
        .for_each(|(index, number)| write_word(out, index, *number as u64));
    true
}

/// Gives the number at an index that a rank posted.
///
/// # Safety
///
/// It must only be asked for numbers that were posted, with the same `room_for`.
#[inline]
pub(in crate::protocol) unsafe fn posted<'s, T>(
    agreed: &'s mut Agreed<T>,
    room_for: usize,
) -> impl Fn(usize, usize) -> usize + 's {
    let posted = slots_of_all(&mut agreed.access)
        .expect("the slots stay")
        .open()
        .0;
    // SAFETY: the caller's promise.
    move |rank, index| unsafe {
        read_word(posted.by(rank, in_slot(room_for * WORD)), index) as usize
    }
}

/// Checks the call, and gives what each rank has in its `numbers` for this one. A rank with a problem
/// need not have one number per rank.
pub(in crate::protocol) fn swap_numbers<'a, T>(
    mut open: Open<'a, T>,
    ranks: usize,
    numbers: &[usize],
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    let is_posted = post(&mut open, ranks, &numbers[..ranks.min(numbers.len())]);
    let mut agreed = open.check()?;
    let (comm, mut received) = (agreed.comm, numbers.to_vec());
    assert_eq!(numbers.len(), ranks);
    if is_posted {
        // SAFETY: every rank posted a number for each, or else it panics above.
        let posted = unsafe { posted(&mut agreed, ranks) };
        let others = received
            .iter_mut()
            .enumerate()
            .filter(|(rank, _)| *rank != comm.index());
        others.for_each(|(rank, number)| *number = posted(rank, comm.index()));
    } else if ranks > 1 {
        comm.swap_numbers(numbers, &mut received);
    }
    Ok((agreed, received))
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
pub(in crate::protocol) fn gather_numbers<'a, T>(
    call: &'a Call<'a, T>,
    number: usize,
) -> Result<(Agreed<'a, T>, Vec<usize>), Error> {
    let (comm, mut open) = (call.comm, call.open(None));
    let (ranks, bytes) = (0..comm.len(), comm.len() * WORD);
    if post(&mut open, 1, &[number]) {
        let mut agreed = open.check()?;
        // SAFETY: every rank posted one number.
        let posted = unsafe { posted(&mut agreed, 1) };
        let all = ranks
            .map(move |rank| {
                if rank == comm.index() {
                    number
                } else {
                    posted(rank, 0)
                }
            })
            .collect();
        Ok((agreed, all))
    } else if bytes <= header::ROOM {
        let mut envelope = Envelope::new();
        write_word(envelope.values(bytes), comm.index(), number as u64);
        let carried = (bytes, Loops::<Rules, Or<u64>, Packed>::of(&Rules) as _);
        // SAFETY: the envelope has a word for each rank, which is 0 on all the others.
        unsafe {
            let agreed = open.check_carrying(Some((&mut envelope, carried)))?;
            Ok((
                agreed,
                ranks
                    .map(|rank| read_word(envelope.values(bytes), rank) as usize)
                    .collect(),
            ))
        }
    } else {
        let agreed = open.check()?;
        let all = comm.all_gather([number as u64]);
        Ok((
            agreed,
            all.iter().map(|[number]| *number as usize).collect(),
        ))
    }
}
