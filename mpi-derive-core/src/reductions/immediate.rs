//! `immediate_all_reduce` and `immediate_all_reduce_vec`, on `MPI_Iallreduce`. The ranks must agree
//! on the type and the length.

use super::in_flight::InFlight;
use super::one_value::{boxed_clone, unboxed};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::wire::Wire;
use crate::reduce::nested::Reduce;
use crate::reduce::reducer::Rules;
use crate::sys::site::Site;
use std::fmt::{self, Debug, Formatter};

/// An all-reduce under way, from [`immediate_all_reduce`](crate::Collectives::immediate_all_reduce)
/// or [`immediate_all_reduce_vec`](crate::Collectives::immediate_all_reduce_vec).
///
/// It owns its buffer. Dropping it waits for the other ranks and discards the result. One that is
/// forgotten, or outlives MPI, is completed at finalization.
#[must_use = "dropping this waits for the reduction and discards its result"]
pub struct Pending<T>(InFlight<T>);

pub(crate) fn of_value<T: Reduce + Wire + Clone>(
    call: Call<T>,
    rules: &Rules,
    value: &T,
) -> Pending<T> {
    Pending(InFlight::of_value(call, rules, boxed_clone(&call, value)))
}

pub(crate) fn of_vec<T: Reduce + Wire>(
    call: Call<T>,
    rules: &Rules,
    values: Vec<T>,
) -> Pending<Vec<T>> {
    Pending(InFlight::of_vec(call, rules, values))
}

impl<T> Pending<T> {
    /// Whether [`wait`](Self::wait) would return at once. It also lets MPI make progress.
    #[track_caller]
    pub fn test(&mut self) -> bool {
        self.0.is_done(Site::here("`test`"))
    }

    /// Blocks until the result is there.
    ///
    /// # Errors
    ///
    /// On every rank, if they started it from different lines, or passed different types or lengths.
    /// With those two, MPI can't recover if a rank has more than 240 reduced bytes, and the job ends
    /// with a message instead.
    #[track_caller]
    pub fn wait(self) -> Result<T, Error> {
        unboxed(self.0.finish(Site::here("`wait`"))?)
    }
}

impl<T> Debug for Pending<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
