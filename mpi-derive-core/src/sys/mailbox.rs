//! Rounds of one message each way between a rank and each of its neighbours.
//!
//! Receives are posted up front, so that messages move while the user computes. Open MPI can write
//! past the end of a buffer that is too short, so a message's *kind*, which bounds its length, is
//! part of its tag. A neighbour that sends another kind is found by probing, once a wait gets long.
//!
//! A message is a header, a *topic* if that is new, and items. The topic is text that says what the
//! round is for, which an error can quote. A message may also announce *bodies*: more messages,
//! whose receives are only posted once the header has been seen, and so can go straight to their places.

use super::active::Active;
use super::comm::Comm;
use super::message_buffer::MessageBuffer;
use super::outstanding::{Origin, Outstanding};
use super::private::Private;
use super::raw_request::Request;
use super::state::lock;
use crate::layout::bytes::{Buffer, Bytes, WORD, bytes_of, initialised, read_word, write_word};
use mpi::{Rank, Tag};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The kinds of message. One more is that of bodies.
pub(crate) const KINDS: usize = 127;
/// Each kind has a tag for odd rounds and one for even ones, as a neighbour can be a round ahead.
const TAGS: usize = 2 * (KINDS + 1);
/// The mailboxes that one communicator can have. MPI promises tags up to 32,767, and the first few
/// are for the collectives.
const MOST_MAILBOXES: usize = 32_768 / TAGS - 1;

/// The label, and then a word with the topic's number and length, the number of bodies, and the notes.
const HEADER: usize = 2 * WORD;
/// In bytes, of which a character has up to four.
const LONGEST_TOPIC: usize = 2048;

/// How often a receive is tested between two searches for a message of another kind.
const TESTS_PER_SEARCH: u32 = 1 << 13;

/// A private communicator, and a number that no other mailbox has on it.
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) channel: Arc<Private>,
    pub(crate) number: usize,
}

impl Address {
    /// Collective: the next on `channel`, which a duplicate replaces if it is full. The old one is
    /// freed with the last of its mailboxes.
    pub(crate) fn next(active: &Active, channel: &mut Arc<Private>) -> Option<Self> {
        if channel.mailboxes.load(Relaxed) == MOST_MAILBOXES {
            *channel = Arc::new(Private::duplicate(&channel.comm(active))?);
        }
        Some(Self {
            number: channel.mailboxes.fetch_add(1, Relaxed),
            channel: channel.clone(),
        })
    }

    /// Collective: an address for a halo that is expanded from the one here. Only neighbours check
    /// that call, so it has a communicator of its own, where ranks out of step harm no other halo.
    pub(crate) fn expanded(&self, active: &Active) -> Option<Self> {
        let mut successor = lock(&self.channel.successor);
        if successor.is_none() {
            *successor = Private::duplicate(&self.channel.comm(active)).map(Arc::new);
        }
        Self::next(active, successor.as_mut()?)
    }

    /// Decides the result of [`Self::expanded`], so neighbours must have the same.
    pub(crate) fn next_expanded(&self) -> usize {
        let successor = lock(&self.channel.successor);
        successor
            .as_ref()
            .map_or(0, |channel| channel.mailboxes.load(Relaxed))
    }
}

/// What a message says of itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Heading {
    pub(crate) kind: usize,
    /// A digest of what the items are.
    pub(crate) label: u64,
    pub(crate) notes: u8,
}

/// The bytes of items that a round has for one peer.
pub(crate) struct Sizes {
    pub(crate) sent: usize,
    pub(crate) bodies: u8,
    /// The most that the peer can send in a message of this kind.
    pub(crate) most_received: usize,
}

pub(crate) struct Received<'a> {
    pub(crate) heading: Heading,
    pub(crate) topic: &'a str,
    /// Followed by bytes without meaning.
    pub(crate) items: &'a Bytes,
}

pub(crate) struct Mailbox {
    /// `None` if this rank is alone in its communicator.
    address: Option<Address>,
    peers: Vec<Peer>,
    rounds: usize,
    /// The call that started the round under way, if other ranks take part.
    origin: Option<Origin>,
    heading: Heading,
    /// The topics so far, each with its site and its label, and which of them is this round's.
    topics: Vec<(([usize; 2], u64), String)>,
    topic: usize,
}

#[derive(Default)]
struct Peer {
    /// `None` for this rank itself. The flag says that the rank is on this node.
    rank: Option<(Rank, bool)>,
    outgoing: MessageBuffer,
    incoming: MessageBuffer,
    send: Request,
    receive: Request,
    is_awaited: bool,
    topics: Vec<String>,
    /// Of its last message: the heading, the topic's number, and where the items start.
    last: (Heading, usize, usize),
    bodies: u8,
}

impl Mailbox {
    pub(crate) fn new(
        address: Option<Address>,
        peers: impl Iterator<Item = Option<(Rank, bool)>>,
    ) -> Self {
        Self {
            address,
            peers: peers
                .map(|rank| Peer {
                    rank,
                    ..Peer::default()
                })
                .collect(),
            rounds: 0,
            origin: None,
            heading: Heading::default(),
            topics: Vec::new(),
            topic: 0,
        }
    }

    /// Gives the tag of each kind in this round.
    #[inline]
    fn tags(&self) -> impl Fn(usize) -> Tag + use<> {
        let first = (1 + self.address.as_ref().map_or(0, |address| address.number)) * TAGS
            + self.rounds % 2;
        move |kind| (first + 2 * kind) as Tag
    }

    /// The tag of this round's bodies.
    pub(crate) fn body_tag(&self) -> Tag {
        self.tags()(KINDS)
    }

    /// Starts a round, after completing any earlier one. `write` writes the items for a peer's index.
    #[inline]
    pub(crate) fn start(
        &mut self,
        active: &Active,
        heading: Heading,
        describe: impl FnOnce() -> String,
        sizes: impl Fn(usize) -> Sizes,
        mut write: impl FnMut(usize, &mut Bytes),
    ) {
        assert!(heading.kind < KINDS);
        self.advance(active, true);
        (self.rounds, self.heading) = (self.rounds + 1, heading);
        let key = (active.site.address(), heading.label);
        let known = self.topics.iter().position(|(known, _)| *known == key);
        self.topic = known.unwrap_or(self.topics.len());
        self.topics.extend(
            known
                .is_none()
                .then(|| (key, describe().chars().take(LONGEST_TOPIC / 4).collect())),
        );
        let topic = self.topics[self.topic].1.as_bytes();
        let topic = &topic[..if known.is_some() { 0 } else { topic.len() }];

        let (tag, comm) = (
            self.tags()(heading.kind),
            self.address
                .as_ref()
                .map(|address| address.channel.comm(active)),
        );
        let room = |items: usize| {
            comm.map_or(0, |comm| comm.padded(HEADER + LONGEST_TOPIC + items))
                .max(HEADER + LONGEST_TOPIC + items)
        };
        for (index, peer) in self.peers.iter_mut().enumerate() {
            if let Some((comm, (rank, _))) = comm.zip(peer.rank) {
                // The neighbour's cache has the lines that we last sent. MPI's one long copy takes
                // them back far more quickly than packing would, so the two buffers take turns.
                let Sizes {
                    sent,
                    most_received,
                    ..
                } = sizes(index);
                mem::swap(&mut peer.incoming, &mut peer.outgoing);
                peer.incoming
                    .reset(room(most_received), room(sent.max(most_received)));
                // SAFETY: the buffer is not touched or freed until the round is complete.
                peer.receive = unsafe { comm.start_receive(rank, tag, peer.incoming.get_mut()) };
                (peer.is_awaited, self.origin) = (true, Some(Origin::of(active)));
            }
        }
        for (index, peer) in self.peers.iter_mut().enumerate() {
            let Sizes {
                sent,
                bodies,
                most_received,
            } = sizes(index);
            peer.outgoing
                .reset(HEADER + topic.len() + sent, room(sent.max(most_received)));
            let (start, items) = peer.outgoing.get_mut().split_at_mut(HEADER + topic.len());
            let flags = u64::from(heading.notes) | u64::from(bodies) << 8;
            write_word(start, 0, heading.label);
            write_word(
                start,
                1,
                (self.topic as u64) << 32 | (topic.len() as u64) << 16 | flags,
            );
            start[HEADER..].copy_from_slice(bytes_of(topic));
            write(index, items);
            match comm.zip(peer.rank) {
                Some((comm, rank)) => {
                    // SAFETY: as above.
                    peer.send = unsafe { comm.start_padded(rank, tag, &mut peer.outgoing) }
                }
                None => peer.last = (heading, self.topic, HEADER + topic.len()),
            }
        }
    }

    /// Waits for every peer's message, but not for its bodies.
    #[inline]
    pub(crate) fn await_messages(&mut self, active: &Active) {
        let (tags, kind) = (self.tags(), self.heading.kind);
        if let Some(address) = &self.address {
            let awaited = self.peers.iter_mut().filter(|peer| peer.is_awaited);
            awaited.for_each(|peer| peer.await_message(&address.channel.comm(active), kind, &tags));
        }
    }

    /// This rank's heading and topic in the last round.
    #[inline]
    pub(crate) fn own(&self) -> Received<'_> {
        Received {
            heading: self.heading,
            topic: &self.topics[self.topic].1,
            items: &[],
        }
    }

    /// A peer's message, which must have been awaited.
    #[inline]
    pub(crate) fn received(&self, index: usize) -> Received<'_> {
        let peer = &self.peers[index];
        let (heading, topic, start) = peer.last;
        assert!(!peer.is_awaited);
        match peer.rank {
            Some(_) => Received {
                heading,
                topic: &peer.topics[topic],
                items: &peer.incoming.get()[start..],
            },
            None => Received {
                items: &peer.outgoing.get()[start..],
                ..self.own()
            },
        }
    }

    /// Says that the caller receives all of this round's bodies. Otherwise they are discarded.
    pub(crate) fn claim_bodies(&mut self) {
        self.peers.iter_mut().for_each(|peer| peer.bodies = 0);
    }
}

impl Peer {
    /// Waits for its message, of whatever kind.
    #[inline]
    fn await_message(&mut self, comm: &Comm, mut kind: usize, tags: impl Fn(usize) -> Tag) {
        let Some((rank, _)) = self.rank else { return };
        let (mut tests, mut other) = (0_u32, None);
        comm.active.wait(|| {
            tests = tests.wrapping_add(1);
            if tests.is_multiple_of(TESTS_PER_SEARCH)
                && !self.receive.is_done(comm.active)
                && let Some(found) = (0..KINDS).find(|kind| comm.has_message(rank, tags(*kind)))
            {
                kind = found;
                other = Some(comm.receive_any_bytes(rank, tags(kind)));
                self.receive.cancel();
            }
            self.receive.is_done(comm.active)
        });
        let message = other.as_ref().map_or(self.incoming.get(), Buffer::get);
        // SAFETY: every message with a mailbox's tag starts with a header and a topic of that length.
        let (label, word, topic) = unsafe {
            let word = read_word(message, 1);
            (
                read_word(message, 0),
                word,
                initialised(&message[HEADER..][..(word >> 16) as u16 as usize]),
            )
        };
        self.topics
            .extend((!topic.is_empty()).then(|| String::from_utf8_lossy(topic).into_owned()));
        self.last = (
            Heading {
                kind,
                label,
                notes: word as u8,
            },
            (word >> 32) as usize,
            HEADER + topic.len(),
        );
        (self.is_awaited, self.bodies) = (false, (word >> 8) as u8);
    }
}

impl Outstanding for Mailbox {
    #[inline]
    fn origin(&self) -> Option<Origin> {
        self.origin
    }

    /// Without `block`, it does nothing.
    #[inline]
    fn advance(&mut self, active: &Active, block: bool) -> bool {
        if self.origin.take_if(|_| block).is_some() {
            self.await_messages(active);
            let (tag, address) = (self.body_tag(), &self.address);
            for peer in &mut self.peers {
                if let Some((address, (rank, _))) = address.as_ref().zip(peer.rank) {
                    (0..mem::take(&mut peer.bodies)).for_each(|_| {
                        _ = address.channel.comm(active).receive_any_bytes(rank, tag)
                    });
                }
            }
            self.peers
                .iter_mut()
                .for_each(|peer| _ = peer.send.advance(active, true));
        }
        self.origin.is_none()
    }
}
