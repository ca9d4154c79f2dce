//! The messages between this rank and one neighbour: one each way in every exchange. `docs/links.md` has the states
//! and the races.

use super::by_memory::ByMemory;
use super::by_mpi::{Receiver, Sender};
use super::message::{Draft, Kind, Notice, Received, payload_start};
use crate::check::error::Error;
use crate::check::header::Header;
use crate::check::identity::Identity;
use crate::check::mismatch;
use crate::layout::bytes::Bytes;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::initialised;
use crate::runtime::comm::Comm;
use crate::runtime::ledger::Tally;
use crate::runtime::owned::Owned;
use crate::runtime::shared_memory::arena::Arena;
use mpi::{Rank, Tag};
use std::sync::Arc;

/// What this rank is still waiting for from the neighbour.
#[derive(PartialEq)]
enum Awaited {
    Header,
    Body,
    Nothing,
}

/// What carries a message. Each message has its own, which its sender picks.
#[derive(Clone, Copy, PartialEq)]
enum Carrier {
    Mpi,
    Memory,
}

pub(super) struct Peer {
    pub(super) rank: Rank,
    /// The tag on which the neighbour receives.
    pub(super) tag: Tag,
    /// Counts the exchanges with this neighbour, for the watch for deadlocks.
    pub(super) tally: Tally,
    sender: Sender,
    receiver: Receiver,
    memory: ByMemory,
    /// The packed items of a long `update` whose runs are too short to be sent from the user's slice.
    pub(super) packed: Owned<Buffer>,
    awaited: Awaited,
    /// The carrier of the neighbour's message, as far as this rank knows yet.
    incoming: Carrier,
    received: Received,
}

impl Peer {
    pub(super) fn new(rank: Rank, tag: Tag) -> Self {
        Self {
            rank,
            tag,
            tally: Tally::default(),
            sender: Sender::new(),
            receiver: Receiver::new(),
            memory: ByMemory::default(),
            packed: Owned::default(),
            awaited: Awaited::Nothing,
            incoming: Carrier::Mpi,
            received: Received::nothing(),
        }
    }

    /// Lets those of a halo's `peers` that are on this node use its `arena`.
    pub(super) fn share_memory(peers: &mut [Self], arena: &Arc<Arena>) {
        let place_of = |peer: &Self| arena.place_of(peer.rank);
        let links = peers.iter().filter_map(place_of).count();
        for peer in peers {
            if let Some(place) = place_of(peer) {
                peer.memory = ByMemory::new(arena, place, links);
            }
        }
    }

    /// Whether the link copies a blocking call's next payload of `len` bytes only into its message and out of it. The
    /// last exchange must be complete.
    #[inline]
    pub(super) fn carries_without_copy(&mut self, len: usize) -> bool {
        self.memory.make_room(payload_start(true) + len, true)
    }

    /// Whether the link has had too few exchanges to tell that its halo outlasts a step.
    #[inline]
    pub(super) fn is_new(&self) -> bool {
        self.memory.is_new()
    }

    /// Starts an exchange, by getting ready for the neighbour's next message. This rank receives on `tag`.
    #[inline]
    pub(super) fn listen(&mut self, comm: &Comm, tag: Tag) {
        if self.rank != comm.rank {
            self.awaited = Awaited::Header;
            self.tally.start();
            if self.memory.listen() {
                self.incoming = Carrier::Memory;
            } else {
                self.listen_to_mpi(comm, tag);
            }
        }
    }

    #[inline]
    fn listen_to_mpi(&mut self, comm: &Comm, tag: Tag) {
        self.incoming = Carrier::Mpi;
        self.receiver.listen(comm, self.rank, tag);
    }

    /// Sends the `draft`, whose payload `fill` writes. A call that `is_blocking` goes on to wait for the exchange.
    #[inline]
    pub(super) fn send(
        &mut self,
        comm: &Comm,
        (mut draft, is_blocking): (Draft, bool),
        fill: impl FnOnce(&mut Bytes),
    ) {
        let is_in_memory = self.memory.make_room(draft.len(), is_blocking);
        let buffer = if is_in_memory {
            self.memory.buffer()
        } else if self.rank == comm.rank {
            self.receiver.buffer_for_own(&mut draft)
        } else {
            self.sender.buffer_for(&mut draft)
        };
        draft.write(buffer, fill);
        if is_in_memory {
            if let Some(notice) = self.memory.send() {
                self.announce_buffer(comm, notice);
            }
        } else if self.rank == comm.rank {
            // SAFETY: the draft has just been written there.
            unsafe { self.received.read(self.receiver.message()) };
        } else {
            let is_expected = !self.memory.send_notice(Notice::of_mpi());
            self.sender.send(comm, self.rank, self.tag, is_expected);
        }
    }

    /// Sends the `notice` of a new buffer, by the carrier on which the neighbour expects the message.
    #[cold]
    fn announce_buffer(&mut self, comm: &Comm, notice: Notice) {
        self.sender.free_buffer();
        self.packed = Owned::default();
        if !self.memory.send_notice(notice) {
            self.sender.send_notice(comm, self.rank, self.tag, notice);
        }
    }

    #[inline]
    pub(super) fn is_awaited(&self) -> bool {
        self.awaited != Awaited::Nothing
    }

    /// Whether the neighbour's whole message has arrived. The receive for a body is posted as soon as the header
    /// has arrived.
    #[inline]
    pub(super) fn has_arrived(&mut self, comm: &Comm, tag: Tag) -> bool {
        while self.is_awaited() && self.poll_carrier(comm) {
            self.awaited = match self.awaited {
                Awaited::Header => self.read_first(comm, tag),
                Awaited::Body | Awaited::Nothing => Awaited::Nothing,
            };
        }
        comm.active.describe_wait(|waiting_for| match self.awaited {
            Awaited::Header => {
                waiting_for.add(self.tally.need_of_peer(comm.active.library.world_rank))
            }
            Awaited::Body => waiting_for.may_end = true,
            Awaited::Nothing => {}
        });
        !self.is_awaited()
    }

    #[inline]
    fn poll_carrier(&mut self, comm: &Comm) -> bool {
        match self.incoming {
            Carrier::Mpi => self.receiver.is_done(comm.active),
            Carrier::Memory => self.memory.has_arrived(comm, self.rank),
        }
    }

    /// Reads the first message or the notice that has just arrived, and gets ready for what follows it.
    #[inline]
    fn read_first(&mut self, comm: &Comm, tag: Tag) -> Awaited {
        let arrived = match self.incoming {
            Carrier::Mpi => self.receiver.message(),
            Carrier::Memory => self.memory.message(),
        };
        // SAFETY: where a first message is expected, the neighbour puts that message or a notice (I12).
        if let Some(notice) = unsafe { Notice::read(arrived) } {
            match notice.buffer() {
                Some(bytes) => {
                    // SAFETY: the notice has just arrived on this link.
                    unsafe { self.memory.listen_at(bytes) };
                    self.incoming = Carrier::Memory;
                    self.receiver.free_buffer();
                }
                None => self.listen_to_mpi(comm, tag),
            }
            return Awaited::Header;
        }
        // SAFETY: a link's first message has the header and any preamble (I12).
        unsafe { self.received.read(arrived) };
        self.tally.complete();
        let len = self.received.payload.end;
        if self.incoming == Carrier::Mpi && self.receiver.receive_body(comm, self.rank, tag, len) {
            Awaited::Body
        } else {
            Awaited::Nothing
        }
    }

    /// Whether this rank's message has gone, and the neighbour's has arrived. `blocking` is this rank's header if
    /// its call waits for the whole exchange, and `None` after a `forward` or a `backward`.
    #[inline]
    pub(super) fn is_done(&mut self, comm: &Comm, tag: Tag, blocking: Option<Header>) -> bool {
        let mut is_sent = self.sender.is_done(comm.active);
        if !self.has_arrived(comm, tag) {
            return false;
        }
        // Only a neighbour in the same blocking call is sure to receive our body. A neighbour between `forward` and
        // `wait` receives it during any wait of ours, but it may be in a call of rsmpi's that needs this rank. So
        // an overdue body becomes background work, and this exchange ends without it.
        if !is_sent && blocking.is_none_or(|own| own.digest != self.received.header.digest) {
            is_sent = self.sender.leave_overdue_body(comm.active);
        }
        let is_done =
            self.receiver.is_done(comm.active) && is_sent && self.packed.is_done(comm.active);
        // The neighbour has started this exchange, so the rest only takes time.
        comm.active
            .describe_wait(|waiting_for| waiting_for.may_end |= !is_done);
        is_done
    }

    /// Whether the neighbour's message, which must have arrived, is of the same call as the header `own`, and is no
    /// error.
    #[inline]
    pub(super) fn agrees_with(&self, own: Header) -> bool {
        self.kind() != Kind::Error && !own.join(self.received.header).is_mismatch()
    }

    /// The error of a neighbour that does not agree with this rank. This rank must have no problem itself.
    #[cold]
    pub(super) fn explain(&self, own: &Identity) -> Error {
        if self.kind() == Kind::Error {
            // SAFETY: a payload of this kind is the sender's error, in `u8`s (I12).
            return Error::from_bytes(unsafe { initialised(self.payload(Kind::Error)) });
        }
        mismatch::explain(&[*own, *self.received.caller()])
    }

    /// The kind of the neighbour's message, which must have arrived.
    #[inline]
    pub(super) fn kind(&self) -> Kind {
        self.received.kind
    }

    /// The payload of the neighbour's message. Panics unless that is complete, and of this `kind`.
    #[inline]
    pub(super) fn payload(&self, kind: Kind) -> &Bytes {
        assert!(self.kind() == kind, "a message is read as another kind");
        let message = match self.incoming {
            Carrier::Mpi => self.receiver.message(),
            Carrier::Memory => self.memory.message(),
        };
        &message[self.received.payload.clone()]
    }

    /// Starts to receive the runs of these `lens` into the link's buffer. They become the message's items.
    pub(super) fn receive_runs(&mut self, comm: &Comm, tag: Tag, lens: &[usize]) {
        (self.incoming, self.received.kind) = (Carrier::Mpi, Kind::Items);
        self.received.payload = 0..lens.iter().sum();
        self.receiver.receive_runs(comm, self.rank, tag, lens);
    }
}
