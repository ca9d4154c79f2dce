//! `send_value` and `receive_value`, on `MPI_Isend` and `MPI_Improbe`. Only two ranks take part.

use super::message::{self, Outgoing};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::runtime::active::Active;
use crate::runtime::background::handle::Handle;
use crate::runtime::background::list::SENDS;
use crate::runtime::background::work::Work;
use crate::runtime::comm::Comm;
use crate::runtime::for_values::probe::any_tag;
use crate::runtime::waiting_for::WhichRanks;
use crate::sys::site::Site;
use mpi::Tag;
use mpi::point_to_point::{Destination, Source, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{self, Debug, Formatter};

/// Sends values that own memory, to any rsmpi [`Destination`].
///
/// *Needs the feature `merge`.*
///
/// A value is one message on the communicator itself, so it keeps its order among your other
/// messages. Like rsmpi's `send`, `send_value` may wait for the receiver, so ranks that send to each
/// other need [`immediate_send_value`](Self::immediate_send_value).
///
/// ```no_run
/// # use mpi_derive_core::prelude::*;
/// # let universe = mpi::initialize().unwrap();
/// # let world = universe.world();
/// if world.rank() == 1 {
///     world.process_at_rank(0).send_value(&("bonds".to_owned(), vec![4_u32, 7]))?;
/// } else if world.rank() == 0 {
///     let ((name, bonds), status) = world.any_process().receive_value::<(String, Vec<u32>)>()?;
/// }
/// # Ok::<(), mpi_derive_core::Error>(())
/// ```
///
/// # Errors
///
/// If the value can't be encoded. The receiver then gets the same error, so it does not wait for ever.
pub trait SendValue: Destination {
    /// Sends `value` with tag 0.
    #[track_caller]
    fn send_value<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<(), Error> {
        self.send_value_with_tag(value, 0)
    }

    /// Sends `value` with this tag.
    #[track_caller]
    fn send_value_with_tag<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        tag: Tag,
    ) -> Result<(), Error> {
        let active = Active::enter("`send_value`");
        let comm = Comm::of(&active, self.as_communicator());
        let (message, outcome) = message::write(Call::among(comm), value);
        active.count_bytes(message.len());
        let mut send = Outgoing::start(&comm, self.destination_rank(), tag, message);
        active.wait(|| {
            comm.describe_wait(WhichRanks::Peers);
            send.is_done(&active)
        });
        outcome
    }

    /// Encodes `value` and starts to send it with tag 0, without waiting for the receiver.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// let next = world.process_at_rank((world.rank() + 1) % world.size());
    /// let sending = next.immediate_send_value(&vec![0.5; 2000])?;
    /// let (from_previous, _) = world.any_process().receive_value::<Vec<f64>>()?;
    /// sending.wait();
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    fn immediate_send_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
    ) -> Result<Sending, Error> {
        self.immediate_send_value_with_tag(value, 0)
    }

    /// As [`immediate_send_value`](Self::immediate_send_value), with this tag.
    #[track_caller]
    fn immediate_send_value_with_tag<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        tag: Tag,
    ) -> Result<Sending, Error> {
        let active = Active::enter("`immediate_send_value`");
        let comm = Comm::of(&active, self.as_communicator());
        let (message, outcome) = message::write(Call::among(comm), value);
        active.count_bytes(message.len());
        SENDS.make_room(&active);
        let send = Outgoing::start(&comm, self.destination_rank(), tag, message);
        let handle = SENDS.add_with_id(send.id, &active, u64::MAX, send);
        if let Err(error) = outcome {
            handle.detach();
            return Err(error);
        }
        Ok(Sending(handle))
    }
}

impl<D: Destination + ?Sized> SendValue for D {}

/// A message on its way, from [`immediate_send_value`](SendValue::immediate_send_value).
///
/// *Needs the feature `merge`.*
///
/// It owns its bytes, and may outlive its communicator. Dropping it waits, but under
/// [`run`](crate::run) only [for a while](crate::manual::faults#one-ranks-failure). What is left, or
/// forgotten, is completed at finalization.
#[must_use = "dropping this waits until the message has gone, which may need the receiver"]
pub struct Sending(Handle<Outgoing>);

impl Sending {
    /// Whether [`wait`](Self::wait) would return at once. It also lets MPI make progress.
    #[track_caller]
    pub fn test(&mut self) -> bool {
        self.0.get().test(Site::here("`test`"))
    }

    /// Blocks until the message has gone, which for a long one means until it is being received.
    #[track_caller]
    pub fn wait(self) {
        self.0.get().wait(Site::here("`wait`"));
    }
}

impl Debug for Sending {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sending").finish_non_exhaustive()
    }
}

/// Receives what [`SendValue`] sends, from any rsmpi [`Source`]. Several threads may do so at once.
///
/// *Needs the feature `merge`.*
///
/// # Errors
///
/// A `TypeMismatch` if the next message holds another type or did not come from `send_value`, and an
/// `Encoding` error if either end's serde code fails. The message is used up all the same.
pub trait ReceiveValue: Source {
    /// Receives the next message with any tag.
    #[track_caller]
    fn receive_value<T: Serialize + DeserializeOwned>(&self) -> Result<(T, Status), Error> {
        self.receive_value_with_tag(any_tag())
    }

    /// Receives the next message with this tag.
    #[track_caller]
    fn receive_value_with_tag<T: Serialize + DeserializeOwned>(
        &self,
        tag: Tag,
    ) -> Result<(T, Status), Error> {
        let received = receive(self, "`receive_value`", tag, true)?;
        Ok(received.expect("it waits for a message"))
    }

    /// Receives the next message with any tag, or gives `None` if none has begun to arrive.
    #[track_caller]
    fn try_receive_value<T: Serialize + DeserializeOwned>(
        &self,
    ) -> Result<Option<(T, Status)>, Error> {
        self.try_receive_value_with_tag(any_tag())
    }

    /// As [`try_receive_value`](Self::try_receive_value), for a message with this tag.
    #[track_caller]
    fn try_receive_value_with_tag<T: Serialize + DeserializeOwned>(
        &self,
        tag: Tag,
    ) -> Result<Option<(T, Status)>, Error> {
        receive(self, "`try_receive_value`", tag, false)
    }
}

impl<S: Source + ?Sized> ReceiveValue for S {}

#[track_caller]
fn receive<T: Serialize + DeserializeOwned>(
    source: &(impl Source + ?Sized),
    what: &'static str,
    tag: Tag,
    block: bool,
) -> Result<Option<(T, Status)>, Error> {
    let active = Active::enter(what);
    let (comm, mut received) = (Comm::of(&active, source.as_communicator()), None);
    active.wait(|| {
        received = message::try_receive(&comm, source.source_rank(), tag);
        received.is_some() || !block
    });
    let Some((message, status)) = received else {
        return Ok(None);
    };
    active.count_bytes(message.len());
    Ok(Some((
        message::read(Call::among(comm), status.source_rank(), message)?,
        status,
    )))
}
