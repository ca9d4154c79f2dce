//! Copies of items, in the order of the ranks that they go to.

use super::moving::{Counted, all_to_all_bytes, past_the_limit};
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::counts::stray;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::layout::bytes::bytes_of;
use crate::layout::plain::Plain;
use mpi::Rank;
use std::mem::{self, MaybeUninit};

pub(crate) struct Grouped<T> {
    /// They move to the other end, which drops them. Empty if a destination is out of range.
    items: Box<[MaybeUninit<T>]>,
    /// One per rank.
    counts: Vec<usize>,
    /// In the order of the originals.
    destinations: Vec<Rank>,
}

impl<T> Grouped<T> {
    /// What `make` makes of each of `values`. `destination` is asked once per value, as
    /// it need not give the same answer twice.
    pub(crate) fn new<V>(
        values: &[V],
        ranks: usize,
        destination: impl FnMut(&V) -> Rank,
        mut make: impl FnMut(&V) -> T,
    ) -> Self {
        // The last count is of the ranks out of range.
        let mut counts = vec![0; ranks + 1];
        let destinations = tally(values, destination, &mut counts);
        let len = if counts.pop() == Some(0) {
            values.len()
        } else {
            0
        };
        let mut items = Box::new_uninit_slice(len);
        let mut next = starts(&counts);
        for (value, rank) in values[..len].iter().zip(&destinations) {
            let next = &mut next[*rank as usize];
            items[mem::replace(next, *next + 1)].write(make(value));
        }
        Self {
            items,
            counts,
            destinations,
        }
    }

    /// Checks the call, sends the items, and gives those that arrive. It is an error if a rank has a
    /// `problem`, or would receive more than `most`.
    pub(crate) fn send<'a>(
        &self,
        call: &'a Call<'a, T>,
        plain: Plain<T>,
        problem: Option<Problem>,
        most: usize,
    ) -> Result<(Agreed<'a, T>, Counted<T>), Error> {
        let mut unplaced = self.destinations.iter().enumerate().skip(self.items.len());
        let problem = problem
            .or_else(|| unplaced.find_map(|(item, rank)| stray(item, *rank, self.counts.len())));
        // SAFETY: unless there is a problem, every place has a `T`, and the counts add up to them.
        unsafe {
            all_to_all_bytes(
                call,
                plain,
                bytes_of(&self.items),
                &self.counts,
                problem,
                most,
            )
        }
    }
}

/// Sends each of `values` to its `destination`. It is an error if a rank would
/// send or receive more than `most`.
pub(crate) fn all_to_all_by<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
    most: usize,
) -> Result<Counted<T>, Error> {
    let problem = (values.len() > most).then(|| {
        let text = past_the_limit(values.len() as u128, most);
        Problem::new(ErrorKind::TooManyItems, format_args!("would send {text}"))
    });
    let values = if problem.is_some() { &[] } else { values };
    let grouped = Grouped::new(values, call.comm.len(), destination, |value| {
        plain.copy(value)
    });
    Ok(grouped
        .send(&call.with_shape(plain.shape), plain, problem, most)?
        .1)
}

/// Where each of the parts with these `counts` starts.
pub(crate) fn starts(counts: &[usize]) -> Vec<usize> {
    counts
        .iter()
        .scan(0, |end, count| Some(mem::replace(end, *end + count)))
        .collect()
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
