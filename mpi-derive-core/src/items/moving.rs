//! Moving plain items, with a count per rank: first the counts, with the check, and then the bytes.

use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::counts::{
    Gathered, counts_problem, gather_lens, swap_counts, swap_numbers, total,
};
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::payload::Payload;
use crate::layout::bytes::{Bytes, WORD, bytes_of, bytes_of_room, read_word};
use crate::layout::plain::{Matched, Plain};
use crate::sys::handles::datatype::MOST_COUNTED;
use crate::sys::point_to_point::IN_ORDER;
use mpi::Rank;
use std::iter;

/// The most bytes that are scattered along with the check. The root of `MPI_Scatterv` does not wait for
/// the others, so after a check of its own, a short scatter takes two to three times as long.
const SHORT: usize = 4 << 10;

/// Items in rank order, and how many came from each rank.
pub(crate) type Counted<T> = (Vec<T>, Vec<usize>);

/// The end of a sentence about more than `most` items.
pub(super) fn past_the_limit(items: u128, most: usize) -> String {
    format!(
        "{items} items, but this method stops at {most}; move them in several calls{}",
        if most == MOST_COUNTED {
            ", or with `all_gather` or `all_to_all`"
        } else {
            ""
        }
    )
}

/// The `len` items whose bytes `receive` writes.
///
/// # Safety
///
/// It must write them all, with the bytes of `T`s from any rank.
#[inline]
unsafe fn collect<T>(
    _: Plain<T>,
    _: Matched,
    len: usize,
    receive: impl FnOnce(&mut Bytes),
) -> Vec<T> {
    let mut items = Vec::with_capacity(len);
    receive(bytes_of_room(&mut items.spare_capacity_mut()[..len]));
    // SAFETY: the caller's promise, and a copy of a plain value is a value.
    unsafe { items.set_len(len) };
    items
}

/// The bytes of each count of `T`s.
#[inline]
fn in_bytes<T>(counts: &[usize]) -> impl Iterator<Item = usize> {
    counts.iter().map(|count| count * size_of::<T>())
}

fn parts<'b, T>(mut bytes: &'b Bytes, counts: &[usize]) -> impl Iterator<Item = (Rank, &'b Bytes)> {
    (0..).zip(in_bytes::<T>(counts).map_while(move |len| bytes.split_off(..len)))
}

fn parts_mut<'b, T>(
    mut bytes: &'b mut Bytes,
    counts: &[usize],
) -> impl Iterator<Item = (Rank, &'b mut Bytes)> {
    (0..).zip(in_bytes::<T>(counts).map_while(move |len| bytes.split_off_mut(..len)))
}

/// Gives the root, or every rank if there is none, all ranks' `values` and their lengths. Other
/// ranks get no items. More than `most` in all is an error.
pub(crate) fn gather<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    most: usize,
) -> Result<Counted<T>, Error> {
    let call = call.with_shape(plain.shape);
    call.comm.active.count_bytes(size_of_val(values));
    let Gathered {
        mut agreed,
        lens,
        starts,
    } = gather_lens(&call, values, true)?;
    let (comm, own, total) = (call.comm, bytes_of(values), total(&lens));
    if total > most as u128 {
        let problem = format!("the result would have {}", past_the_limit(total, most));
        return Err(call.error(ErrorKind::TooManyItems, problem));
    }
    let is_large = comm.size > 1 && total * size_of::<T>() as u128 > MOST_COUNTED as u128;
    let channel = is_large.then_some(());
    let gets = usize::from(call.gets_result());
    // SAFETY: the ranks agree on `T` and the root, and each sends as many items as it has said.
    let items = unsafe {
        collect(
            plain,
            agreed.matched(),
            total as usize * gets,
            |all| match &channel {
                _ if comm.size == 1 => all.copy_from_slice(own),
                None if !starts.is_empty() => {
                    let list = agreed.payload().unwrap_or_default();
                    for ((_, part), start) in parts_mut::<T>(all, &lens).zip(starts) {
                        part.copy_from_slice(&list[start..][..part.len()]);
                    }
                }
                None => comm.gather(
                    call.root,
                    own,
                    all,
                    agreed.access.parts().1.partitions[0]
                        .set(in_bytes::<T>(&lens).map(|len| len * gets)),
                ),
                // MPI's counts stop at 2 GiB, but one message need not.
                Some(()) => {
                    let takers =
                        (0..comm.size).filter(|rank| call.root.is_none_or(|root| root == *rank));
                    agreed.access.channel().exchange(
                        IN_ORDER,
                        takers.map(|rank| (rank, own)),
                        parts_mut::<T>(all, &lens),
                    );
                }
            },
        )
    };
    Ok((items, lens))
}

/// Gives each rank its count of the `values` of `root`, which must be the call's.
pub(crate) fn scatter<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Vec<T>, Error> {
    let (call, comm, root) = (
        call.with_shape(plain.shape),
        call.comm,
        call.root.unwrap_or(0),
    );
    let problem = call
        .gets_result()
        .then(|| counts_problem(counts, comm.len(), values.len()))
        .flatten();
    let (all, counts) = match call.gets_result() && problem.is_none() {
        true => (bytes_of(values), counts),
        false => (&[][..], &[][..]),
    };
    let mut open = call.open(problem)?;
    open.mark_if(comm.size > 1 && all.len() > MOST_COUNTED);
    comm.active.count_bytes(all.len());
    let mut words: Vec<u64> = counts.iter().map(|count| *count as u64).collect();
    let mut agreed = open.check(Payload::ForAll(&[
        bytes_of(&words),
        if all.len() <= SHORT { all } else { &[] },
    ]))?;

    let (matched, rank) = (agreed.matched(), comm.index());
    let channel = agreed.is_marked().then_some(());
    let carried = agreed
        .payload()
        .map(|payload| payload.split_at(comm.len() * WORD));
    if carried.is_none() {
        comm.broadcast(root, &mut words);
    }
    let count = |rank: usize| match carried {
        // SAFETY: the root has no problem, so its payload starts with a count for each rank.
        Some((counts, _)) => unsafe { read_word(counts, rank) as usize },
        None => words[rank] as usize,
    };
    let (len, before) = (count(rank), (0..rank).map(count).sum::<usize>());
    let is_short = (0..comm.len()).map(count).sum::<usize>() * size_of::<T>() <= SHORT;
    // SAFETY: the ranks agree on `T` and the root, which sends as many items as it has said.
    Ok(unsafe {
        if let Some(all) = carried
            .filter(|_| is_short)
            .map(|(_, all)| all)
            .or((comm.size == 1).then_some(all))
        {
            return Ok(collect(plain, matched, len, |own| {
                own.copy_from_slice(&all[before * size_of::<T>()..][..own.len()])
            }));
        }
        collect(plain, matched, len, |own| match &channel {
            None => {
                let lens = in_bytes::<T>(counts)
                    .chain(iter::repeat(0))
                    .take(comm.len());
                comm.scatter(
                    root,
                    all,
                    agreed.access.parts().1.partitions[0].set(lens),
                    own,
                );
            }
            Some(()) => agreed.access.channel().exchange(
                IN_ORDER,
                parts::<T>(all, counts),
                iter::once((root, own)),
            ),
        })
    })
}

/// Sends each rank its count of `values`, and gives what arrives, with the count from each rank.
/// It is an error if a rank has a `problem`. The call must have the shape of `plain`.
#[inline]
pub(crate) fn all_to_all<'a, T>(
    call: &'a Call<'a, T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
    problem: Option<Problem>,
) -> Result<(Agreed<'a, T>, Counted<T>), Error> {
    let problem = problem.or_else(|| counts_problem(counts, call.comm.len(), values.len()));
    // SAFETY: these are `T`s, and the counts add up to them unless there is a problem.
    unsafe { all_to_all_bytes(call, plain, bytes_of(values), counts, problem, usize::MAX) }
}

/// As [`all_to_all`] on a `channel`, but this rank's own part stays where it is, and counts as empty.
pub(crate) fn to_others<T>(
    call: &Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Counted<T>, Error> {
    assert_eq!(call.shape, plain.shape);
    let (comm, problem) = (
        call.comm,
        counts_problem(counts, call.comm.len(), values.len()),
    );
    let (mut agreed, mut lens) = swap_counts(call, counts, problem)?;
    lens[comm.index()] = 0;
    comm.active
        .count_bytes(size_of_val(values) - counts[comm.index()] * size_of::<T>());
    let matched = agreed.matched();
    let receive = |room: &mut Bytes| {
        let sent = parts::<T>(bytes_of(values), counts).filter(|(rank, _)| *rank != comm.rank);
        agreed
            .access
            .channel()
            .exchange(IN_ORDER, sent, parts_mut::<T>(room, &lens));
    };
    // SAFETY: the ranks agree on `T`, and each sends as many items as it has said.
    let items = unsafe { collect(plain, matched, total(&lens) as usize, receive) };
    Ok((items, lens))
}

/// # Safety
///
/// Unless there is a problem, `sent` must be `T`s, and `counts` one per rank that add up to them.
pub(super) unsafe fn all_to_all_bytes<'a, T>(
    call: &'a Call<'a, T>,
    plain: Plain<T>,
    sent: &Bytes,
    counts: &[usize],
    problem: Option<Problem>,
    most: usize,
) -> Result<(Agreed<'a, T>, Counted<T>), Error> {
    assert_eq!(call.shape, plain.shape);
    let (comm, mut open) = (call.comm, call.open(problem)?);
    comm.active.count_bytes(sent.len());
    // If no rank sends another this many, then what each sends and receives fits in a count.
    let many = MOST_COUNTED / size_of::<T>().max(1) / comm.len();
    open.mark_if(comm.size > 1 && counts.iter().any(|count| *count > many));
    let (mut agreed, lens) = swap_numbers(open, comm.len(), counts)?;

    // The counts only come with the check if no rank has very many partners.
    let (total, is_large, is_sparse) =
        (total(&lens), agreed.is_marked(), agreed.payload().is_some());
    if is_large {
        agreed.share((total > most as u128).then(|| {
            Problem::new(
                ErrorKind::TooManyItems,
                format_args!("would receive {}", past_the_limit(total, most)),
            )
        }))?;
    }
    let channel = (is_large || is_sparse).then_some(());
    // SAFETY: the ranks agree on `T`, and each sends as many items as it has said.
    let items = unsafe {
        collect(
            plain,
            agreed.matched(),
            total as usize,
            |received| match &channel {
                _ if comm.size == 1 => received.copy_from_slice(sent),
                Some(()) => agreed.access.channel().exchange(
                    IN_ORDER,
                    parts::<T>(sent, counts),
                    parts_mut::<T>(received, &lens),
                ),
                None => {
                    let [out, into] = &mut agreed.access.parts().1.partitions;
                    comm.all_to_all(
                        sent,
                        out.set(in_bytes::<T>(counts)),
                        received,
                        into.set(in_bytes::<T>(&lens)),
                    );
                }
            },
        )
    };
    Ok((agreed, (items, lens)))
}
