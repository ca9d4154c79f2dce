//! `immediate_all_reduce`, on `MPI_Iallreduce`. The ranks must agree on the type.

use super::call::Call;
use super::error::{Error, ErrorKind};
use crate::runtime::in_flight::InFlight;
use crate::{Reduce, Wire};
use std::fmt::{self, Debug, Formatter};

/// An all-reduce under way, from [`immediate_all_reduce`](crate::Collectives::immediate_all_reduce).
///
/// It owns its buffer. Dropping it waits for the other ranks and discards the result.
#[must_use = "dropping this waits for the reduction and discards its result"]
pub struct Pending<T> {
    in_flight: InFlight<T>,
    value: T,
}

impl<T: Reduce + Wire> Pending<T> {
    pub(super) fn start(call: &Call, value: T) -> Self {
        Self {
            in_flight: InFlight::start(&call.comm, call.digest(), &value),
            value,
        }
    }

    /// Whether [`wait`](Self::wait) would return at once. It also lets MPI make progress.
    pub fn test(&mut self) -> bool {
        self.in_flight.is_done()
    }

    /// Blocks until the result is there.
    ///
    /// # Errors
    ///
    /// On every rank, if they passed different types. If one of those has more than 240 reduced
    /// bytes, MPI can't recover, and the job ends with a message instead.
    pub fn wait(mut self) -> Result<T, Error> {
        if self.in_flight.finish(&mut self.value) {
            return Ok(self.value);
        }
        let message = "`immediate_all_reduce`: the ranks disagree on the type; every rank must start \
                       the same reductions in the same order";
        Err(Error::new(ErrorKind::TypeMismatch, message.to_owned()))
    }
}

impl<T> Debug for Pending<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
