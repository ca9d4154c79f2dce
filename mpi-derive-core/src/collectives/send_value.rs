//! `send_value` and `receive_value`, on `MPI_Send` and `MPI_Mprobe`. Only two ranks take part.

use crate::protocol::check::error::Error;
use crate::protocol::serialized::message;
use crate::sys::calls::point_to_point::any_tag;
use crate::sys::comm::communicator::Comm;
use crate::sys::lifecycle::active::Active;
use mpi::Tag;
use mpi::point_to_point::{Destination, Source, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Sends values that own memory, to any rsmpi [`Destination`].
///
/// A value is one message on the communicator itself, so it keeps its order among your other
/// messages, and like rsmpi's `send` the call may wait for the receiver.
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
        let (message, outcome) = comm.guard(|| message::write(&comm, value));
        active.count_bytes(message.len());
        comm.send(self.destination_rank(), tag, &message);
        outcome
    }
}

impl<D: Destination + ?Sized> SendValue for D {}

/// Receives what [`SendValue`] sends, from any rsmpi [`Source`]. Several threads may do so at once.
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
}

impl<S: Source + ?Sized> ReceiveValue for S {}

#[track_caller]
fn receive<T: Serialize + DeserializeOwned>(
    source: &(impl Source + ?Sized),
    what: &'static str,
    tag: Tag,
    block: bool,
) -> Result<Option<(T, Status)>, Error> {
    let (active, mut message) = (Active::enter(what), Vec::new());
    let comm = Comm::of(&active, source.as_communicator());
    let Some(status) = comm.receive(source.source_rank(), tag, &mut message, block) else {
        return Ok(None);
    };
    active.count_bytes(message.len());
    Ok(Some((
        message::read(&comm, status.source_rank(), message)?,
        status,
    )))
}
