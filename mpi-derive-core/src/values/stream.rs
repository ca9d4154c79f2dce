//! Passing one serde value between ranks, a piece at a time. After a failure, every message is still sent and
//! received, so that no rank is left waiting.

use super::outbox::Outbox;
use crate::check::agreement::Agreed;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::format::depth::Deepest;
use crate::format::encoder::Encoder;
use crate::format::fault::Fault;
use crate::format::read::decode;
use crate::format::reader::Source;
use crate::format::writer::Sink;
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::type_name;

/// The problem of a rank that could not encode or decode a `T`, unless the fault is the sender's.
pub(crate) fn problem<T>(action: &str, fault: &Fault) -> Option<Problem> {
    let text = fault.explain(action, type_name::<T>())?;
    Some(Problem::new(ErrorKind::Encoding, text))
}

/// A rank's value so far in a merge or a broadcast. After a failure it has no value.
pub(crate) struct ValueSoFar<T> {
    value: Option<T>,
    deepest: Deepest,
    /// The first failure on this rank. No other rank knows of it.
    problem: Option<Problem>,
}

impl<T> Drop for ValueSoFar<T> {
    fn drop(&mut self) {
        self.discard();
    }
}

impl<T> ValueSoFar<T> {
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

    /// Combines the value of `other` into this one by `update`. If either has no value, the result has none.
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

impl<T: Serialize + DeserializeOwned> ValueSoFar<T> {
    pub(super) fn encode(&mut self, sink: Sink) -> Vec<Vec<u8>> {
        let mut encoder = Encoder::new(sink);
        let outcome = self.value.as_ref().map(|value| encoder.write(value));
        self.deepest = self.deepest.max(encoder.deepest());
        if let Some(Err(fault)) = outcome {
            self.problem = problem::<T>("encode", &fault);
            self.discard();
        }
        encoder.finish(self.value.is_some())
    }

    pub(super) fn decode(source: Source) -> Self {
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

    /// Sends the value to these `ranks`, piece by piece as it is encoded. Without a value, it tells them that there
    /// is none.
    pub(super) fn send(&mut self, outbox: &mut Outbox, ranks: &[Rank]) {
        self.encode(Sink::Pass(&mut |piece| {
            outbox.channel.active().count_bytes(piece.len());
            outbox.pass(ranks, piece);
        }));
    }

    /// Receives the value from `source`, and passes its pieces on to the `next` ranks as they come.
    pub(super) fn receive(outbox: &mut Outbox, source: Rank, next: &[Rank]) -> Self {
        Self::decode(&mut |piece| {
            outbox.receive(source, piece);
            if !next.is_empty() {
                outbox.pass(next, piece);
            }
        })
    }

    /// Sends and receives, with a `peer` that does the same, and gives the peer's value.
    pub(super) fn swap(&mut self, outbox: &mut Outbox, peer: Rank) -> Self {
        let pieces = self.encode(Sink::Keep(Vec::new()));
        if peer != outbox.channel.rank() {
            outbox
                .channel
                .active()
                .count_bytes(pieces.iter().map(Vec::len).sum());
        }
        // One piece must go for each that comes, so that the encoded value shrinks as the decoded one grows.
        let mut left = pieces.len();
        outbox.push(peer, pieces);
        let other = Self::decode(&mut |piece| {
            outbox.receive(peer, piece);
            outbox.drain(peer, left);
            left = left.saturating_sub(1);
        });
        outbox.finish(peer);
        other
    }

    /// Encodes and decodes the value on this rank, and notes any failure. A rank that never sends its value does
    /// this, so that whether a value is refused does not depend on which rank has it, or on the number of ranks.
    pub(super) fn checked_by_round_trip(mut self, outbox: &mut Outbox) -> Self {
        let copy = self.swap(outbox, outbox.channel.rank());
        self.join(copy, |_, _| ())
    }
}
