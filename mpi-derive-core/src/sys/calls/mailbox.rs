//! Rounds of one message each way between a rank and each of its neighbours.
//!
//! Receives are posted up front, so that messages move while the user computes. Open MPI can write
//! past the end of a buffer that is too short, so a message's *kind*, which bounds its length, is
//! part of its tag. A neighbour that sends another kind is found by probing, once a wait gets long.

use super::message_buffer::Room;
use super::outstanding::Outstanding;
use super::point_to_point::advance;
use crate::layout::bytes::Bytes;
use crate::sys::comm::communicator::Comm;
use crate::sys::comm::private::Private;
use crate::sys::handles::datatype::Shared;
use mpi::ffi::{self, MPI_Request};
use mpi::{Rank, Tag};
use std::sync::Arc;
use std::{mem, thread};

/// The kinds of message.
pub(crate) const KINDS: usize = 128;
/// Each kind has a tag for odd rounds and one for even ones, as a neighbour can be a round ahead.
const TAGS: usize = 2 * KINDS;
/// The mailboxes that one communicator can have. MPI promises tags up to 32,767, and the first few
/// are for the collectives.
pub(crate) const MOST_MAILBOXES: usize = 32_768 / TAGS - 1;

/// How often a receive is tested between two searches for a message of another kind.
const TESTS_PER_SEARCH: u32 = 1 << 13;
/// How often a receive is tested before this rank starts to yield.
const TESTS_BEFORE_YIELDING: u32 = 1 << 10;

pub(crate) struct Mailbox {
    /// `None` if this rank is alone in its communicator.
    channel: Option<Arc<Private>>,
    first_tag: usize,
    peers: Vec<Peer>,
    rounds: usize,
    /// That of the round under way.
    kind: Option<usize>,
}

struct Peer {
    /// `None` for this rank itself.
    rank: Option<Rank>,
    outgoing: Room,
    incoming: Room,
    send: Shared<MPI_Request>,
    receive: Shared<MPI_Request>,
    /// The kind that it sent in the last round, if that was not ours.
    other_kind: Option<usize>,
}

impl Mailbox {
    /// `place` is a communicator and this mailbox's number on it. A peer of `None` is this rank.
    pub(crate) fn new(
        place: Option<(Arc<Private>, usize)>,
        peers: impl Iterator<Item = Option<Rank>>,
    ) -> Self {
        // SAFETY: a constant of the library.
        let null = Shared(unsafe { ffi::RSMPI_REQUEST_NULL });
        let peer = |rank| Peer {
            rank,
            outgoing: Room::default(),
            incoming: Room::default(),
            send: null,
            receive: null,
            other_kind: None,
        };
        let (channel, number) = place.unzip();
        Self {
            channel,
            first_tag: (1 + number.unwrap_or(0)) * TAGS,
            peers: peers.map(peer).collect(),
            rounds: 0,
            kind: None,
        }
    }

    /// Gives the tag of each kind in this round.
    #[inline]
    fn tags(&self) -> impl Fn(usize) -> Tag + use<> {
        let first = self.first_tag + self.rounds % 2;
        move |kind| (first + 2 * kind) as Tag
    }

    /// Starts a round, after completing any earlier one. For each peer's index, `lens` gives the
    /// length of our message and the most that it sends of this kind, and `write` writes ours.
    #[inline]
    pub(crate) fn start(
        &mut self,
        kind: usize,
        lens: impl Fn(usize) -> (usize, usize),
        mut write: impl FnMut(usize, &mut Bytes),
    ) {
        assert!(kind < KINDS);
        self.advance(true);
        self.rounds += 1;
        self.kind = Some(kind);
        let (tag, comm) = (
            self.tags()(kind),
            self.channel.as_deref().map(Private::comm),
        );
        for (index, peer) in self.peers.iter_mut().enumerate() {
            if let Some((comm, rank)) = comm.zip(peer.rank) {
                // The neighbour's cache has the lines that we last sent. MPI's one long copy takes
                // them back far more quickly than packing would, so the two buffers take turns.
                let (sent, received) = lens(index);
                let most = comm.padded(sent.max(received));
                mem::swap(&mut peer.incoming, &mut peer.outgoing);
                peer.incoming.reset(comm.padded(received), most);
                // SAFETY: the buffer is not touched or freed until `advance` has completed the round.
                peer.receive.0 = unsafe { comm.start_receive(rank, tag, peer.incoming.get_mut()) };
            }
        }
        for (index, peer) in self.peers.iter_mut().enumerate() {
            let (sent, received) = lens(index);
            let most = sent.max(received);
            peer.outgoing
                .reset(sent, comm.map_or(most, |comm| comm.padded(most)));
            write(index, peer.outgoing.get_mut());
            if let Some((comm, rank)) = comm.zip(peer.rank) {
                // SAFETY: as above.
                peer.send.0 = unsafe { comm.start_padded(rank, tag, &mut peer.outgoing) };
            }
        }
    }

    /// Whether a round is under way.
    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        self.kind.is_some()
    }

    /// The buffer with a peer's message of the completed round, or else the other kind that it sent.
    #[inline]
    pub(crate) fn received(&self, index: usize) -> Result<&Bytes, usize> {
        assert!(self.kind.is_none());
        let peer = &self.peers[index];
        match (peer.other_kind, peer.rank) {
            (Some(kind), _) => Err(kind),
            (None, Some(_)) => Ok(peer.incoming.get()),
            (None, None) => Ok(peer.outgoing.get()),
        }
    }
}

impl Peer {
    /// Waits for its message, of whatever kind.
    #[inline]
    fn await_message(&mut self, comm: &Comm, tag: impl Fn(usize) -> Tag) {
        let Some(rank) = self.rank else { return };
        self.other_kind = None;
        let mut tests = 0_u32;
        // SAFETY: the request's buffer is the peer's.
        while !unsafe { advance(&mut self.receive.0, false) } {
            tests = tests.wrapping_add(1);
            if tests > TESTS_BEFORE_YIELDING {
                thread::yield_now();
            }
            if tests.is_multiple_of(TESTS_PER_SEARCH)
                && let Some(kind) = (0..KINDS).find(|kind| comm.has_message(rank, tag(*kind)))
            {
                comm.receive(rank, tag(kind), &mut Vec::new());
                self.other_kind = Some(kind);
                // SAFETY: the request is active, and the loop goes on to complete it.
                unsafe { call!(MPI_Cancel(&mut self.receive.0)) };
            }
        }
    }
}

impl Outstanding for Mailbox {
    /// Always waits.
    #[inline]
    fn advance(&mut self, _: bool) -> bool {
        if self.kind.take().is_some()
            && let Some(channel) = &self.channel
        {
            let tag = self.tags();
            for peer in &mut self.peers {
                peer.await_message(&channel.comm(), &tag);
            }
            for peer in &mut self.peers {
                // SAFETY: the request's buffer is the peer's.
                unsafe { advance(&mut peer.send.0, true) };
            }
        }
        true
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.advance(true);
    }
}
