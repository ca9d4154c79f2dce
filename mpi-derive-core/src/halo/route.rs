//! `Route`: a halo in which each item has one link, and what arrives takes the place of the ghosts.

use super::item_codec::Copies;
use super::neighbours::{End, Neighbours};
use super::plan;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::items::parts::Counted;
use crate::layout::wire::Whole;
use crate::runtime::active::Active;
use mpi::Rank;
use mpi::topology::Communicator;
use std::fmt::{self, Debug, Formatter};

/// A reusable plan of which rank each of this rank's items goes to. It moves any number of arrays
/// alike, and takes replies back.
///
/// *Needs the feature `collectives`.*
///
/// Making one is collective. After that it only involves the ranks that have items for each other,
/// and these must make the same calls in the same order. The route holds no values, and may outlive its
/// communicator. The manual has the [jobs that it is for](crate::manual::routes).
///
/// ```no_run
/// # use mpi_derive_core::prelude::*;
/// # let universe = mpi::initialize().unwrap();
/// # let world = universe.world();
/// let (ids, masses) = (vec![17_u64, 4, 99], vec![1.0, 0.5, 2.0]);
/// let mut route = Route::new(&world, ids.iter().map(|id| world.owner_of(id)))?;
/// let ids = route.send(&ids)?;
/// let masses = route.send(&masses)?;
/// # Ok::<(), mpi_derive_core::Error>(())
/// ```
///
/// # Errors
///
/// A destination that is out of range is the same error on every rank. The other errors are a
/// [halo's](crate::Halo#errors). A call fails on a rank whose slice has the wrong length and on those that
/// it has items for or from, and on two such ranks that differ in the method, the type or the line. The
/// route still works.
pub struct Route {
    neighbours: Neighbours,
    counts: Vec<usize>,
}

impl Route {
    /// Item `i` goes to the `i`th of the `destinations`, which may be this rank.
    #[track_caller]
    pub fn new(
        comm: &(impl Communicator + ?Sized),
        destinations: impl IntoIterator<Item = Rank>,
    ) -> Result<Self, Error> {
        let active = Active::enter("`Route::new`");
        let call = Call::<()>::new(&active, comm, None)?;
        call.guard(|| Self::plan(call, destinations.into_iter()))
    }

    /// How many items arrive from each rank.
    #[must_use]
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// Sends one value for each item. Gives what arrives, by source rank and then in source order, as
    /// [`all_to_all_by`](crate::Collectives::all_to_all_by) does.
    #[track_caller]
    pub fn send<T: Whole>(&mut self, values: &[T]) -> Result<Vec<T>, Error> {
        self.carry(&Active::enter("`send`"), End::Owned, values)
    }

    /// Sends one reply for each arrival. Gives the reply to each of this rank's items, in their order.
    #[track_caller]
    pub fn send_back<T: Whole>(&mut self, replies: &[T]) -> Result<Vec<T>, Error> {
        self.carry(&Active::enter("`send_back`"), End::Ghosts, replies)
    }

    /// Sends the next `lens[i]` of the `values` for item `i`. Gives the arrivals' values, and how many
    /// each has.
    ///
    /// It is an error unless there is one length for each item, and they add up to `values.len()`.
    #[track_caller]
    pub fn send_ragged<T: Whole>(
        &mut self,
        values: &[T],
        lens: &[usize],
    ) -> Result<Counted<T>, Error> {
        let problem = self.length_problem(End::Owned, "lengths", lens.len());
        (self.neighbours).send_ragged(&Active::enter("`send_ragged`"), values, lens, problem)
    }

    /// As [`Self::new`], as a step of any `call`.
    pub(crate) fn plan<T>(
        call: Call<T>,
        destinations: impl Iterator<Item = Rank>,
    ) -> Result<Self, Error> {
        let (neighbours, counts) = plan::routing(call, destinations)?;
        Ok(Self { neighbours, counts })
    }

    /// Sends the `values` from the end `from` of the links, and gives the values that arrive at the other end.
    pub(crate) fn carry<T: Whole>(
        &self,
        active: &Active,
        from: End,
        values: &[T],
    ) -> Result<Vec<T>, Error> {
        let (neighbours, mut codec) = (&self.neighbours, Copies::<T>::NEW);
        if let Some(problem) =
            self.length_problem(from, from.pick("values", "replies"), values.len())
        {
            return Err(neighbours.send_problem(neighbours.call_with::<Copies<T>>(active), problem));
        }
        let mut room = Box::new_uninit_slice(neighbours.len(from.other()));
        match from {
            End::Owned => neighbours.update(active, values, &mut room, &mut codec),
            _ => neighbours.exchange(active, from, (values, &mut room), &mut codec),
        }?;
        // SAFETY: each item and each arrival has a link, along which the exchange has copied a value (I12).
        Ok(unsafe { room.assume_init() }.into_vec())
    }

    /// The problem with passing `len` of `what` for the items at this `end`.
    fn length_problem(&self, end: End, what: &str, len: usize) -> Option<Problem> {
        let (planned, items) = (self.neighbours.len(end), end.pick("items", "arrivals"));
        (len != planned).then(|| {
            let text = format!("passes {len} {what}, but its route has {planned} {items}");
            Problem::new(ErrorKind::LengthMismatch, text)
        })
    }
}

impl Debug for Route {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route")
            .field("items", &self.neighbours.owned_len)
            .field("arrivals", &self.neighbours.ghost_count)
            .finish_non_exhaustive()
    }
}
