//! Passing one serde value between ranks, a piece at a time. After a failure, every message is
//! still sent and received.

use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::check::payload::{LONGEST_LIST, Payload};
use crate::format::depth::Deepest;
use crate::format::encoder::Encoder;
use crate::format::fault::Fault;
use crate::format::read::decode;
use crate::format::reader::Source;
use crate::format::writer::Sink;
use crate::layout::bytes::{bytes_of, initialised};
use crate::sys::comm::Comm;
use crate::sys::point_to_point::IN_ORDER;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;

/// The problem of a rank that could not encode or decode a `T`, unless the fault is the sender's.
pub(crate) fn problem<T>(action: &str, fault: &Fault) -> Option<Problem> {
    let text = fault.explain(action, type_name::<T>())?;
    Some(Problem::new(ErrorKind::Encoding, text))
}

/// The two ends of a stream.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    /// Between this rank and that one, on a private communicator.
    Peer(Comm<'a>, Rank),
    /// From that rank to all others.
    Broadcast(Comm<'a>, Rank),
}

impl Route<'_> {
    fn send(self, piece: &mut Vec<u8>) {
        let (Self::Peer(comm, _) | Self::Broadcast(comm, _)) = self;
        comm.active.count_bytes(piece.len());
        match self {
            Self::Peer(comm, rank) => comm.send(rank, IN_ORDER, piece),
            Self::Broadcast(comm, root) => comm.broadcast(root, piece),
        }
    }

    fn receive(self, piece: &mut Vec<u8>) {
        match self {
            Self::Peer(comm, rank) => _ = comm.receive(rank, IN_ORDER, piece, true),
            Self::Broadcast(comm, root) => comm.broadcast(root, piece),
        }
    }
}

/// A rank's value so far, or else why it has none.
pub(crate) struct Holding<T> {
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
    pub(crate) fn new(value: Option<T>) -> Self {
        Self {
            value,
            deepest: Deepest::default(),
            problem: None,
        }
    }

    pub(crate) fn discard(&mut self) {
        if let Some(value) = self.value.take() {
            self.deepest.discard(value);
        }
    }

    /// Takes over `other`, and makes one value of the two if both have one.
    pub(crate) fn join(mut self, mut other: Self, update: impl FnOnce(&mut T, T)) -> Self {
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
    pub(crate) fn replace(mut self, mut other: Self) -> Self {
        other.problem = self.problem.take().or(other.problem.take());
        other
    }

    /// Collective: the value, unless any rank has failed.
    pub(crate) fn conclude<C>(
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
    pub(crate) fn tried(mut self) -> Self {
        let mut pieces = self.encode(Sink::Keep(Vec::new())).into_iter();
        let copy = Self::decode(&mut |piece| *piece = pieces.next().unwrap_or_default());
        self.join(copy, |_, _| ())
    }

    /// Sends the value, or the news that there is none.
    pub(crate) fn send(&mut self, route: Route) {
        self.encode(Sink::Pass(&mut |piece| route.send(piece)));
    }

    pub(crate) fn receive(route: Route) -> Self {
        Self::decode(&mut |piece| route.receive(piece))
    }

    /// Sends and receives, with a `peer` that does the same, and gives the peer's value.
    pub(crate) fn swap(&mut self, comm: &Comm, peer: Rank) -> Self {
        // A piece goes out for each that comes in, so the encoded value shrinks as the decoded one grows.
        let mut pieces = self.encode(Sink::Keep(Vec::new())).into_iter();
        comm.active
            .count_bytes(pieces.as_slice().iter().map(Vec::len).sum());
        let other = Self::decode(&mut |piece| {
            let own = pieces.next();
            comm.sending(
                IN_ORDER,
                own.iter().map(|own| (peer, bytes_of(own))),
                || comm.receive(peer, IN_ORDER, piece, true),
            );
        });
        pieces.for_each(|piece| comm.send(peer, IN_ORDER, &piece));
        other
    }
}

/// Checks the call, and gives the `value` of its root on every rank. A short one travels with the check.
pub(crate) fn broadcast<T: Serialize + DeserializeOwned>(
    call: &Call<T>,
    value: Option<T>,
    mut problem: Option<Problem>,
) -> Result<Option<T>, Error> {
    let (mut own, route) = (
        Holding::new(value),
        Route::Broadcast(call.comm, call.root.unwrap_or(0)),
    );
    // Also gives the root's first piece, if that has come along.
    let mut check = |piece: &[u8]| -> Result<_, Error> {
        let offered = if piece.len() <= LONGEST_LIST {
            piece
        } else {
            &[]
        };
        let mut agreed = call.check(
            call.open()?,
            problem.take(),
            Payload::ForAll(&[bytes_of(offered)]),
        )?;
        // SAFETY: the ranks agree on the method, so these are the root's `u8`s.
        let carried = agreed
            .payload()
            .filter(|piece| !piece.is_empty())
            .map(|piece| unsafe { initialised(piece) }.to_vec());
        Ok((agreed, carried))
    };
    if call.comm.size == 1 {
        let (mut agreed, _) = check(&[])?;
        return own.tried().conclude(&mut agreed, true);
    } else if !call.gets_result() {
        let (mut agreed, mut carried) = check(&[])?;
        let mut next = |piece: &mut Vec<u8>| match carried.take() {
            Some(first) => *piece = first,
            None => route.receive(piece),
        };
        return Holding::decode(&mut next).conclude(&mut agreed, true);
    }
    let mut outcome = None;
    own.encode(Sink::Pass(&mut |piece| {
        if let Ok((_, carried)) = outcome.get_or_insert_with(|| check(piece)) {
            match carried.take() {
                Some(first) => call.comm.active.count_bytes(first.len()),
                None => route.send(piece),
            }
        }
    }));
    own.conclude(&mut outcome.expect("there is always a last piece")?.0, true)
}
