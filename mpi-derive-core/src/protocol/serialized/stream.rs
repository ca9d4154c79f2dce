//! Passing one serde value between ranks, a piece at a time. After a failure, every message is
//! still sent and received.

use crate::format::depth::Deepest;
use crate::format::encoder::Encoder;
use crate::format::fault::Fault;
use crate::format::read::decode;
use crate::format::reader::Source;
use crate::format::writer::Sink;
use crate::protocol::check::agreement::Agreed;
use crate::protocol::check::error::{Error, ErrorKind, Problem};
use crate::sys::calls::point_to_point::IN_ORDER;
use crate::sys::comm::communicator::Comm;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;

/// The problem of a rank that could not encode or decode a `T`, unless the fault is the sender's.
pub(in crate::protocol) fn problem<T>(action: &str, fault: &Fault) -> Option<Problem> {
    let text = fault.explain(action, type_name::<T>())?;
    Some(Problem::new(ErrorKind::Encoding, text))
}

/// The two ends of a stream.
#[derive(Clone, Copy)]
pub(in crate::protocol) enum Route<'a> {
    /// Between this rank and that one, on a private communicator.
    Peer(Comm<'a>, Rank),
    /// From that rank to all others.
    Broadcast(Comm<'a>, Rank),
}

/// A rank's value so far, or else why it has none.
pub(in crate::protocol) struct Holding<T> {
    value: Option<T>,
    deepest: Deepest,
    /// The first failure on this rank. No other rank knows of it.
    problem: Option<Problem>,
}

impl<T> Drop for Holding<T> {
    fn drop(&mut self) {
        self.discard();
    }
}

impl<T> Holding<T> {
    pub(in crate::protocol) fn new(value: Option<T>) -> Self {
        Self {
            value,
            deepest: Deepest::default(),
            problem: None,
        }
    }

    pub(in crate::protocol) fn discard(&mut self) {
        if let Some(value) = self.value.take() {
            self.deepest.discard(value);
        }
    }

    /// Takes over `other`, and makes one value of the two if both have one.
    pub(in crate::protocol) fn join(
        mut self,
        mut other: Self,
        update: impl FnOnce(&mut T, T),
    ) -> Self {
        self.deepest = self.deepest.max(other.deepest);
        self.problem = self.problem.take().or(other.problem.take());
        match self
            .value
            .as_mut()
            .and_then(|value| Some((value, other.value.take()?)))
        {
            Some((value, other)) => self.deepest.with_room(|| update(value, other)),
            None => self.discard(),
        }
        self
    }

    /// Replaces the value by that of `other`.
    pub(in crate::protocol) fn replace(mut self, mut other: Self) -> Self {
        other.problem = self.problem.take().or(other.problem.take());
        other
    }

    /// Collective: the value, unless any rank has failed.
    pub(in crate::protocol) fn conclude<C>(
        mut self,
        agreed: &mut Agreed<C>,
        is_wanted: bool,
    ) -> Result<Option<T>, Error> {
        agreed.share(self.problem.take())?;
        Ok(self.value.take_if(|_| is_wanted))
    }
}

impl<T: Serialize + DeserializeOwned> Holding<T> {
    fn encode(&mut self, sink: Sink) -> Vec<Vec<u8>> {
        let mut encoder = Encoder::new(sink);
        let outcome = self.value.as_ref().map(|value| encoder.write(value));
        self.deepest = self.deepest.max(encoder.deepest());
        if let Some(Err(fault)) = outcome {
            self.problem = problem::<T>("encode", &fault);
            self.discard();
        }
        encoder.finish(self.value.is_some())
    }

    fn decode(source: Source) -> Self {
        let mut decoded = Self::new(None);
        let outcome = decode(source, |decoder| {
            decoded.value = Some(decoder.read_only()?);
            decoded.deepest = decoder.deepest();
            Ok(())
        });
        if let Err(fault) = outcome {
            decoded.problem = problem::<T>("decode", &fault);
            decoded.discard();
        }
        decoded
    }

    /// Fails if the value could not travel. Whether it is refused should not depend on the rank that
    /// has it, or on how many there are.
    pub(in crate::protocol) fn tried(mut self) -> Self {
        let mut pieces = self.encode(Sink::Keep(Vec::new())).into_iter();
        let copy = Self::decode(&mut |piece| *piece = pieces.next().unwrap_or_default());
        self.join(copy, |_, _| ())
    }

    /// Sends the value, or the news that there is none.
    pub(in crate::protocol) fn send(&mut self, route: Route) {
        self.encode(Sink::Pass(&mut |piece| match route {
            Route::Peer(comm, rank) => comm.send(rank, IN_ORDER, piece),
            Route::Broadcast(comm, root) => comm.broadcast(root, piece),
        }));
    }

    pub(in crate::protocol) fn receive(route: Route) -> Self {
        Self::decode(&mut |piece| match route {
            Route::Peer(comm, rank) => _ = comm.receive(rank, IN_ORDER, piece),
            Route::Broadcast(comm, root) => comm.broadcast(root, piece),
        })
    }

    /// Sends and receives, with a `peer` that does the same, and gives the peer's value.
    pub(in crate::protocol) fn swap(&mut self, comm: &Comm, peer: Rank) -> Self {
        // A piece goes out for each that comes in, so the encoded value shrinks as the decoded one grows.
        let mut pieces = self.encode(Sink::Keep(Vec::new())).into_iter();
        let other = Self::decode(&mut |piece| {
            let _sending = pieces.next().map(|own| comm.send_later(peer, own));
            comm.receive(peer, IN_ORDER, piece);
        });
        pieces.for_each(|piece| comm.send(peer, IN_ORDER, &piece));
        other
    }
}

/// The `value` of the call's root, which must have one, on every rank.
pub(crate) fn broadcast<T: Serialize + DeserializeOwned>(
    agreed: &mut Agreed<T>,
    value: Option<T>,
) -> Result<Option<T>, Error> {
    let (mut own, route) = (
        Holding::new(value),
        Route::Broadcast(agreed.comm, agreed.root.unwrap_or(0)),
    );
    if agreed.comm.size == 1 {
        own = own.tried();
    } else if agreed.gets_result() {
        own.send(route);
    } else {
        own = Holding::receive(route);
    }
    own.conclude(agreed, true)
}
