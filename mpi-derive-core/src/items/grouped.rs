//! `all_to_all_by`: copies of items, in the order of the ranks that they go to.

use super::all_to_all::{Own, send};
use super::parts::{Counted, starts};
use crate::check::call::Call;
use crate::check::counts::destination_problem;
use crate::check::error::Error;
use crate::packed::proofs::Plain;
use mpi::Rank;
use std::{mem, slice};

pub(crate) fn all_to_all_by<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
) -> Result<Counted<T>, Error> {
    call.comm.active.count_bytes(size_of_val(values));
    call.guard(|| send_by(call, plain, values, destination, |value| plain.copy(value)))
}

/// Sends `make(value)` to `destination(value)`, for each of the `values`. `destination` is called once per value,
/// as it need not give the same answer twice.
pub(crate) fn send_by<V, T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[V],
    destination: impl FnMut(&V) -> Rank,
    mut make: impl FnMut(&V) -> T,
) -> Result<Counted<T>, Error> {
    let ranks = call.comm.len();
    // The extra last count is of the values whose rank is out of range.
    let mut counts = vec![0; ranks + 1];
    let destinations = tally(values, destination, &mut counts);
    let (mut len, mut problem) = (values.len(), None);
    if counts.pop() != Some(0) {
        let mut all = destinations.iter().enumerate();
        (len, problem) = (
            0,
            all.find_map(|(item, rank)| destination_problem(item, *rank, ranks)),
        );
    }

    // The items move to the other end, which drops them.
    let (mut room, mut next) = (Box::<[T]>::new_uninit_slice(len), starts(&counts));
    for (value, rank) in values[..len].iter().zip(&destinations) {
        let next = &mut next[*rank as usize];
        room[mem::replace(next, *next + 1)].write(make(value));
    }
    // SAFETY: the counts are of these destinations, so the loop has written each of the places.
    let items = unsafe { slice::from_raw_parts(room.as_ptr().cast::<T>(), len) };
    Ok(send(call, plain, (items, &counts), Own::Copied, problem)?.1)
}

/// Gives each value's destination, and counts the values for each rank in `counts`.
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
