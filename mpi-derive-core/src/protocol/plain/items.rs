//! Moving plain items, with a count per rank: first the counts, with the check, and then the bytes.

use crate::layout::bytes::{Bytes, WORD, bytes_of, bytes_of_room};
use crate::layout::plain::Plain;
use crate::protocol::check::agreement::{Agreed, in_slot, slots_of_all};
use crate::protocol::check::call::Call;
use crate::protocol::check::counts::{
    counts_problem, gather_numbers, post, posted, stray, swap_numbers, total,
};
use crate::protocol::check::error::{Error, ErrorKind, Problem};
use crate::sys::calls::point_to_point::Part;
use crate::sys::handles::datatype::MOST_COUNTED;
use crate::sys::shared_memory::slots::{HEAD, ROOM};
use mpi::Rank;
use std::mem::{self, MaybeUninit};
use std::{iter, ptr};

/// The most bytes that are scattered through the slots.
const SHORT: usize = 4 << 10;

/// Items in rank order, and how many came from each rank.
pub(crate) type Counted<T> = (Vec<T>, Vec<usize>);

/// The end of a sentence about more than `most` items.
fn past_the_limit(items: u128, most: usize) -> String {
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
unsafe fn collect<T>(_: Plain<T>, len: usize, receive: impl FnOnce(&mut Bytes)) -> Vec<T> {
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

fn parts<'b, T>(mut bytes: &'b Bytes, counts: &[usize]) -> impl Iterator<Item = Part<&'b Bytes>> {
    (0..).zip(in_bytes::<T>(counts).map_while(move |len| bytes.split_off(..len)))
}

fn parts_mut<'b, T>(
    mut bytes: &'b mut Bytes,
    counts: &[usize],
) -> impl Iterator<Item = Part<&'b mut Bytes>> {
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
    let (mut agreed, lens) = gather_numbers(&call, values.len())?;
    let (comm, own, total) = (call.comm, bytes_of(values), total(&lens));
    if total > most as u128 {
        let problem = format!("the result would have {}", past_the_limit(total, most));
        return Err(call.error(ErrorKind::TooManyItems, problem));
    }
    let is_large = comm.size > 1 && total * size_of::<T>() as u128 > MOST_COUNTED as u128;
    let channel = is_large.then(|| agreed.channel()).transpose()?;
    let gets = usize::from(call.gets_result());
    // SAFETY: the ranks agree on `T` and the root, and each sends as many items as it has said.
    let items = unsafe {
        collect(plain, total as usize * gets, |all| match &channel {
            _ if comm.size == 1 => all.copy_from_slice(own),
            None => comm.gather(
                call.root,
                own,
                all,
                agreed.access.partitions()[0].set(in_bytes::<T>(&lens).map(|len| len * gets)),
            ),
            // MPI's counts stop at 2 GiB, but one message need not.
            Some(channel) => {
                let takers =
                    (0..comm.size).filter(|rank| call.root.is_none_or(|root| root == *rank));
                channel
                    .comm()
                    .exchange(takers.map(|rank| (rank, own)), parts_mut::<T>(all, &lens));
            }
        })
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
    let (comm, root) = (call.comm, call.root.unwrap_or(0));
    let problem = call
        .gets_result()
        .then(|| counts_problem(counts, comm.len(), values.len()))
        .flatten();
    let (all, counts) = match call.gets_result() && problem.is_none() {
        true => (bytes_of(values), counts),
        false => (&[][..], &[][..]),
    };
    let mut open = call.open(problem);
    open.mark_if(comm.size > 1 && all.len() > MOST_COUNTED);
    let is_posted = post(&mut open, comm.len(), counts);
    // A few items go with the counts. The root of `MPI_Scatterv` would not wait for the others, so
    // next to that alone, the check would show.
    let start = HEAD.max(in_slot(comm.len() * WORD).end);
    let is_short = |bytes: usize| is_posted && bytes <= SHORT && start + bytes <= ROOM;
    if let Some(slots) = open.slots().filter(|_| is_short(all.len())) {
        slots.open().1[start..][..all.len()].copy_from_slice(all);
    }
    let mut agreed = open.check()?;

    let (rank, ranks) = (comm.index(), comm.len());
    // This rank's count, the sum of those before it, and the sum of all.
    let tally = |count: &dyn Fn(usize) -> usize| {
        (
            count(rank),
            (0..rank).map(count).sum(),
            (0..ranks).map(count).sum(),
        )
    };
    let (len, before, total): (usize, usize, usize) =
        if ranks == 1 || (is_posted && call.gets_result()) {
            tally(&|rank| counts[rank])
        } else if is_posted {
            // SAFETY: the root has no problem, so it posted a count for each rank.
            let posted = unsafe { posted(&mut agreed, ranks) };
            tally(&|rank| posted(root as usize, rank))
        } else {
            (comm.deal_numbers(root, counts), 0, 0)
        };
    let is_here = ranks == 1 || is_short(total * size_of::<T>());
    let place = before * size_of::<T>()..(before + len) * size_of::<T>();
    let channel = agreed.is_marked.then(|| agreed.channel()).transpose()?;
    // SAFETY: the ranks agree on `T` and the root, which sends as many items as it has said.
    Ok(unsafe {
        collect(plain, len, |own| match &channel {
            _ if is_here && call.gets_result() => own.copy_from_slice(&all[place]),
            _ if is_here => {
                let posted = slots_of_all(&mut agreed.access)
                    .expect("the slots stay")
                    .open()
                    .0;
                own.copy_from_slice(
                    posted.by(root as usize, start + place.start..start + place.end),
                );
            }
            None => {
                let lens = in_bytes::<T>(counts)
                    .chain(iter::repeat(0))
                    .take(comm.len());
                comm.scatter(root, all, agreed.access.partitions()[0].set(lens), own);
            }
            Some(channel) => channel
                .comm()
                .exchange(parts::<T>(all, counts), iter::once((root, own))),
        })
    })
}

/// Sends each rank its count of `values`, and gives what arrives, with the count from each rank.
/// It is an error if a rank has a `problem`.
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

/// As [`all_to_all`], sending each of `values` to its `destination`. It is an error if a rank would
/// send or receive more than `most`.
pub(crate) fn all_to_all_unsorted<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
    most: usize,
) -> Result<Vec<T>, Error> {
    let ranks = call.comm.len();
    let mut problem = (values.len() > most).then(|| {
        let text = past_the_limit(values.len() as u128, most);
        Problem::new(ErrorKind::TooManyItems, format_args!("would send {text}"))
    });
    let values = if problem.is_some() { &[] } else { values };
    // The last count is of the ranks out of range. The closure is asked once per value, as it need
    // not give the same answer twice.
    let mut counts = vec![0; ranks + 1];
    let destinations = tally(values, destination, &mut counts);

    let mut sorted: Box<[MaybeUninit<T>]> = Box::new_uninit_slice(values.len());
    if counts[ranks] > 0 {
        let mut all = destinations.iter().enumerate();
        problem = all.find_map(|(item, rank)| stray(item, *rank, ranks));
    } else {
        let advance = |start: &mut *mut T, count: &usize| {
            Some(mem::replace(start, start.wrapping_add(*count)))
        };
        let mut next: Vec<*mut T> = counts
            .iter()
            .scan(sorted.as_mut_ptr().cast(), advance)
            .collect();
        for (value, rank) in values.iter().zip(&destinations) {
            // SAFETY: every rank is in range, and the counts leave each value a place of its own. The
            // copy is never dropped.
            unsafe {
                let next = next.get_unchecked_mut(*rank as usize);
                ptr::copy_nonoverlapping(value, mem::replace(next, next.add(1)), 1);
            }
        }
    }
    // SAFETY: unless there is a problem, every place has a `T`, and the counts add up to them.
    let (_, (items, _)) = unsafe {
        all_to_all_bytes(
            &call,
            plain,
            bytes_of(&sorted),
            &counts[..ranks],
            problem,
            most,
        )?
    };
    Ok(items)
}

/// Each value's destination, tallied in `counts`.
#[inline(never)]
fn tally<T>(
    values: &[T],
    mut destination: impl FnMut(&T) -> Rank,
    counts: &mut [usize],
) -> Vec<Rank> {
    let mut destinations = vec![0; values.len()];
    for (value, rank) in values.iter().zip(&mut destinations) {
        *rank = destination(value);
        match counts.get_mut(*rank as u32 as usize) {
            Some(count) => *count += 1,
            None => counts[counts.len() - 1] += 1,
        }
    }
    destinations
}

/// # Safety
///
/// Unless there is a problem, `sent` must be `T`s, and `counts` one per rank that add up to them.
unsafe fn all_to_all_bytes<'a, T>(
    call: &'a Call<'a, T>,
    plain: Plain<T>,
    sent: &Bytes,
    counts: &[usize],
    problem: Option<Problem>,
    most: usize,
) -> Result<(Agreed<'a, T>, Counted<T>), Error> {
    let (comm, mut open) = (call.comm, call.open(problem));
    // If no rank sends another this many, then what each sends and receives fits in a count.
    let many = MOST_COUNTED / size_of::<T>().max(1) / comm.len();
    open.mark_if(comm.size > 1 && counts.iter().any(|count| *count > many));
    let (mut agreed, lens) = swap_numbers(open, comm.len(), counts)?;

    let (total, mut channel) = (total(&lens), None);
    if agreed.is_marked {
        agreed.share((total > most as u128).then(|| {
            Problem::new(
                ErrorKind::TooManyItems,
                format_args!("would receive {}", past_the_limit(total, most)),
            )
        }))?;
        channel = Some(agreed.channel()?);
    }
    // SAFETY: the ranks agree on `T`, and each sends as many items as it has said.
    let items = unsafe {
        collect(plain, total as usize, |received| match &channel {
            _ if comm.size == 1 => received.copy_from_slice(sent),
            None => {
                let [out, into] = agreed.access.partitions();
                comm.all_to_all(
                    sent,
                    out.set(in_bytes::<T>(counts)),
                    received,
                    into.set(in_bytes::<T>(&lens)),
                );
            }
            Some(channel) => channel
                .comm()
                .exchange(parts::<T>(sent, counts), parts_mut::<T>(received, &lens)),
        })
    };
    Ok((agreed, (items, lens)))
}
