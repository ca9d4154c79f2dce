//! `offsets`, which is a check that gathers every rank's length.

use super::parts::starts;
use crate::check::call::Call;
use crate::check::counts::{gather_lens, total};
use crate::check::error::{Error, ErrorKind};
use mpi::Rank;
use std::ops::Range;

/// Numbers the items of all ranks from 0, in rank order. It comes from
/// [`offsets`](crate::Collectives::offsets) or [`Offsets::even`], and none of its methods is collective.
///
/// *Needs the feature `collectives`.*
///
/// ```
/// # use mpi_derive_core::prelude::*;
/// let rows = Offsets::even(10, 4);
/// assert_eq!(rows.counts(), [3, 3, 2, 2]);
/// assert_eq!(rows.range(2), 6..8);
/// assert_eq!((rows.owner(7), rows.owner(10)), (Some(2), None));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// Where each rank's items start, and then the total.
    bounds: Vec<usize>,
}

impl Offsets {
    /// Shares of `total` items that differ by at most one, with the longer ones first.
    ///
    /// # Panics
    ///
    /// If `ranks` is not positive.
    #[must_use]
    #[track_caller]
    pub fn even(total: usize, ranks: Rank) -> Self {
        assert!(ranks > 0, "can't share items among {ranks} ranks");
        let ranks = ranks as usize;
        let share = |rank: usize| total / ranks + usize::from(rank < total % ranks);
        Self::of((0..ranks).map(share).collect())
    }

    /// The sum of the `lens` must fit a `usize`.
    pub(crate) fn of(mut lens: Vec<usize>) -> Self {
        // The total is where one more rank would start.
        lens.push(0);
        Self {
            bounds: starts(&lens),
        }
    }

    /// How many items all ranks have together.
    #[must_use]
    pub fn total(&self) -> usize {
        self.bounds[self.ranks()]
    }

    /// The indices of the items of `rank`.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    #[must_use]
    #[track_caller]
    pub fn range(&self, rank: Rank) -> Range<usize> {
        let ranks = self.ranks();
        assert!(
            (0..ranks as Rank).contains(&rank),
            "rank {rank} is out of range for {ranks} ranks"
        );
        self.bounds[rank as usize]..self.bounds[rank as usize + 1]
    }

    /// The rank that has the item with this `index`. `None` from the [total](Self::total) on.
    #[must_use]
    pub fn owner(&self, index: usize) -> Option<Rank> {
        let rank = self.bounds[1..].partition_point(|end| *end <= index);
        (rank < self.ranks()).then_some(rank as Rank)
    }

    /// How many items each rank has, as [`scatter_from`](crate::Collectives::scatter_from) takes them.
    #[must_use]
    pub fn counts(&self) -> Vec<usize> {
        Vec::from_iter(self.bounds.windows(2).map(|ends| ends[1] - ends[0]))
    }

    pub(crate) fn ranks(&self) -> usize {
        self.bounds.len() - 1
    }
}

pub(crate) fn offsets(call: Call<()>, len: usize) -> Result<Offsets, Error> {
    offsets_of(call, gather_lens(call, len, None)?.lens)
}

/// The offsets of ranks with these `lens`, or the `call`'s error if they are too many.
pub(crate) fn offsets_of<T>(call: Call<T>, lens: Vec<usize>) -> Result<Offsets, Error> {
    if usize::try_from(total(&lens)).is_err() {
        let problem = format!(
            "the lengths add up to {}, more than a `usize` holds",
            total(&lens)
        );
        return Err(call.error(ErrorKind::TooManyItems, problem));
    }
    Ok(Offsets::of(lens))
}
