//! The messages between this rank and one neighbour: one each way in every exchange.
//!
//! As in the check, the first message always fits the receive that is posted for it. Both ends know that receive's
//! size, its *room*. What does not fit follows as a second message, the *body*, and both ends then raise the room.
//! So from the second exchange on there is one message, which moves while the user computes. Within a node, a
//! blocking call may [`cut`](super::cut) a message shorter, which then has a body. `docs/links.md` has the states
//! and the races.

use super::cut::{cut, goes_in_pieces, is_quicker_as_block};
use crate::check::error::Error;
use crate::check::header::{HAS_PREAMBLE, HEADER, Header, IN_PIECES, LISTS_RUNS, PROBLEM};
use crate::check::identity::Identity;
use crate::check::mismatch;
use crate::layout::bytes::Bytes;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{initialised, read, write};
use crate::runtime::arguments::{block, block_size};
use crate::runtime::background::list::BODIES;
use crate::runtime::comm::Comm;
use crate::runtime::ledger::Tally;
use crate::runtime::owned::Owned;
use crate::runtime::request::LONGEST_MESSAGE;
use bytemuck::{Pod, Zeroable};
use mpi::{Rank, Tag};
use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant};

const FIRST_ROOM: usize = 2 << 10;
/// How long a neighbour gets to take a body: `TIME_TO_ANSWER`, plus the body's time on a slow network.
const TIME_TO_ANSWER: Duration = Duration::from_millis(1);
const NANOSECONDS_PER_BYTE: u64 = 4;
/// The neighbour also gets this many of our polls. A body only moves during a poll, and the user's calls of `test`
/// may be far apart.
const POLLS_TO_ANSWER: u32 = 64;

/// Follows the header in the first message of a call that is new to the neighbour, and in any message that does
/// not fit the room.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    /// The bytes of the payload, which may be too many for the header.
    len: u64,
    identity: Identity,
}

/// What the payload of a message is. The notes of its header say so.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// What the call sends for the linked items.
    Items,
    /// A word for each run of items, with its bytes. The runs follow as messages of their own.
    RunLengths,
    /// The sender's error.
    Error,
}

impl Kind {
    #[inline]
    fn note(self) -> u8 {
        match self {
            Self::Items => 0,
            Self::RunLengths => LISTS_RUNS,
            Self::Error => PROBLEM,
        }
    }

    #[inline]
    fn of(header: Header) -> Self {
        match header.notes & (LISTS_RUNS | PROBLEM) {
            0 => Self::Items,
            LISTS_RUNS => Self::RunLengths,
            _ => Self::Error,
        }
    }
}

/// What this rank is still waiting for from the neighbour.
#[derive(PartialEq)]
enum Awaited {
    Header,
    Body,
    Nothing,
}

pub(super) struct Peer {
    pub(super) rank: Rank,
    /// The tag on which the neighbour receives.
    pub(super) tag: Tag,
    /// How many other ranks this node has, if the neighbour is known to be on it. Otherwise 0.
    pub(super) near_ranks: usize,
    /// Counts the exchanges with this neighbour, for the watch for deadlocks.
    pub(super) tally: Tally,
    outgoing: Owned<Buffer>,
    /// The packed items of a long `update` whose runs are too short to be sent from the user's slice.
    pub(super) packed: Owned<Buffer>,
    outgoing_room: usize,
    /// The bytes of the body of the last message.
    body_len: usize,
    /// The time since which the body of the last message has been all that the exchange is waiting for, and the polls
    /// since then.
    untaken_since: Option<(Instant, u32)>,
    incoming: Owned<Buffer>,
    incoming_room: usize,
    awaited: Awaited,
    /// The header of the neighbour's last message.
    header: Header,
    /// The kind of the payload in `incoming`. `payload` is its range of bytes there.
    kind: Kind,
    payload: Range<usize>,
    /// The identity of each call that the neighbour has made on this link, for explaining a mismatch.
    callers: Vec<Identity>,
}

/// Whether two headers name one call.
#[inline]
pub(super) fn is_same_call(first: Header, second: Header) -> bool {
    (first.digest, first.site) == (second.digest, second.site)
}

impl Peer {
    pub(super) fn new(rank: Rank, tag: Tag, near_ranks: usize) -> Self {
        Self {
            rank,
            tag,
            near_ranks,
            tally: Tally::default(),
            packed: Owned::default(),
            outgoing: Owned::default(),
            outgoing_room: FIRST_ROOM,
            body_len: 0,
            untaken_since: None,
            incoming: Owned::default(),
            incoming_room: FIRST_ROOM,
            awaited: Awaited::Nothing,
            header: Header::zeroed(),
            kind: Kind::Items,
            payload: 0..0,
            callers: Vec::new(),
        }
    }

    /// Starts an exchange, by posting the receive for the neighbour's next message on this rank's `tag`.
    #[inline]
    pub(super) fn listen(&mut self, comm: &Comm, tag: Tag) {
        if self.rank != comm.rank {
            self.awaited = Awaited::Header;
            self.tally.start();
            self.incoming.get_mut().reset(self.incoming_room);
            (self.incoming).receive(comm, self.rank, tag, 0, [self.incoming_room]);
        }
    }

    /// Sends `header`, and a payload of this `kind` and `len`, which `fill` writes. The call's `identity` goes
    /// along if it `is_new` to the neighbour. Only a call that `is_blocking` may send in pieces.
    #[inline]
    pub(super) fn send(
        &mut self,
        comm: &Comm,
        (mut header, is_blocking): (Header, bool),
        (identity, is_new): (&Identity, bool),
        (kind, len): (Kind, usize),
        fill: impl FnOnce(&mut Bytes),
    ) {
        header.notes |= kind.note();
        let room = self.outgoing_room;
        let message = if self.rank == comm.rank {
            self.incoming.get_mut()
        } else {
            self.outgoing.get_mut()
        };
        let has_preamble = is_new || HEADER + len > room;
        let start = HEADER
            + if has_preamble {
                size_of::<Preamble>()
            } else {
                0
            };
        message.reset(block_size(start + len));
        message.resize(start + len);
        if is_blocking && goes_in_pieces(comm.active, start + len, self.near_ranks) {
            header.notes |= IN_PIECES;
        }
        if has_preamble {
            header.notes |= HAS_PREAMBLE;
            write(
                &mut message.get_mut()[HEADER..],
                &Preamble {
                    len: len as u64,
                    identity: *identity,
                },
            );
        } else {
            header = header.with_len(len);
        }
        write(message.get_mut(), &header);
        fill(&mut message.get_mut()[start..]);

        let (first, body) = cut(comm.active, header, start + len, room);
        self.body_len = start + len - first;
        self.untaken_since = None;
        self.outgoing_room = raised(room, start + len);
        let is_block = |len: usize| self.near_ranks > 0 && is_quicker_as_block(comm.active, len);
        if self.rank == comm.rank {
            return self.read_header();
        } else if self.body_len > 0 {
            (self.outgoing).send(comm, self.rank, self.tag, [first].into_iter().chain(body));
        } else if is_block(first) {
            self.outgoing.send_as_block(comm, self.rank, self.tag);
        } else {
            self.outgoing.send(comm, self.rank, self.tag, [first]);
        }
        // Only the first exchange may allocate, so it makes the datatype that the later ones will need.
        if has_preamble && is_block(HEADER + len) {
            block(comm.active, HEADER + len);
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
        while self.is_awaited() && self.incoming.is_done(comm.active) {
            if mem::replace(&mut self.awaited, Awaited::Nothing) == Awaited::Body {
                break;
            }
            self.read_header();
            self.tally.complete();
            let (room, end) = (self.incoming_room, self.payload.end);
            let (first, body) = cut(comm.active, self.header, end, room);
            if end > first {
                self.incoming_room = raised(room, end);
                self.incoming.get_mut().resize(end.max(self.incoming_room));
                self.incoming.receive(comm, self.rank, tag, first, body);
                self.awaited = Awaited::Body;
            }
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
    fn read_header(&mut self) {
        let message = self.incoming.get().get();
        // SAFETY: a link's first message starts with a header (I12).
        self.header = unsafe { read(message) };
        self.kind = Kind::of(self.header);
        self.payload = HEADER..HEADER + self.header.len as usize;
        if self.header.notes & HAS_PREAMBLE != 0 {
            // SAFETY: the note says that a preamble follows, and a preamble fits the smallest room (I12).
            let Preamble { len, identity } = unsafe { read(&message[HEADER..]) };
            let start = HEADER + size_of::<Preamble>();
            self.payload = start..start + len as usize;
            (self.callers).retain(|known| !is_same_call(known.header, identity.header));
            self.callers.push(identity);
        }
    }

    /// Whether this rank's message has gone, and the neighbour's has arrived. `blocking` is this rank's header if
    /// its call waits for the whole exchange, and `None` after a `forward` or a `backward`.
    #[inline]
    pub(super) fn is_done(&mut self, comm: &Comm, tag: Tag, blocking: Option<Header>) -> bool {
        let is_sent = self.outgoing.is_done(comm.active);
        if !self.has_arrived(comm, tag) {
            return false;
        }
        // Only a neighbour in the same blocking call is sure to receive our body. A neighbour between `forward` and
        // `wait` receives it during any wait of ours, but it may be in a call of rsmpi's that needs this rank. So
        // an overdue body becomes background work, and this exchange ends without it.
        if !is_sent
            && self.body_len > 0
            && self.outgoing.is_past_first()
            && blocking.is_none_or(|own| own.digest != self.header.digest)
            && self.is_body_overdue()
        {
            BODIES.make_room(comm.active);
            BODIES
                .add(comm.active, u64::MAX, mem::take(&mut self.outgoing))
                .detach();
            self.outgoing.get_mut().reset(self.outgoing_room);
        }
        let is_done = self.incoming.is_done(comm.active)
            && self.outgoing.is_free()
            && self.packed.is_done(comm.active);
        // The neighbour has started this exchange, so the rest only takes time.
        comm.active
            .describe_wait(|waiting_for| waiting_for.may_end |= !is_done);
        is_done
    }

    /// Whether a neighbour that is waiting for the body would have received it by now. A body that is left to later
    /// MPI calls still arrives, but over TCP not while this rank computes.
    fn is_body_overdue(&mut self) -> bool {
        let transfer = Duration::from_nanos(self.body_len as u64 * NANOSECONDS_PER_BYTE);
        let (since, polls) = self
            .untaken_since
            .get_or_insert_with(|| (Instant::now(), 0));
        *polls = polls.saturating_add(1);
        *polls > POLLS_TO_ANSWER && since.elapsed() > TIME_TO_ANSWER + transfer
    }

    /// Whether the neighbour's message, which must have arrived, is of the same call as the header `own`, and is no
    /// error.
    #[inline]
    pub(super) fn agrees_with(&self, own: Header) -> bool {
        self.kind != Kind::Error && !own.join(self.header).is_mismatch()
    }

    /// The error of a neighbour that does not agree with this rank. This rank must have no problem itself.
    #[cold]
    pub(super) fn explain(&self, own: &Identity) -> Error {
        if self.kind == Kind::Error {
            // SAFETY: a payload of this kind is the sender's error, in `u8`s (I12).
            return Error::from_bytes(unsafe { initialised(self.payload(Kind::Error)) });
        }
        let theirs = (self.callers.iter()).find(|known| is_same_call(known.header, self.header));
        mismatch::explain(&[
            *own,
            *theirs.expect("its first message for a call has a preamble"),
        ])
    }

    /// The kind of the neighbour's message, which must have arrived.
    #[inline]
    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    /// The payload of the neighbour's message. Panics unless that is complete, and of this `kind`.
    #[inline]
    pub(super) fn payload(&self, kind: Kind) -> &Bytes {
        assert!(self.kind == kind, "a message is read as another kind");
        &self.incoming.get().get()[self.payload.clone()]
    }

    /// Starts to receive the runs of these `lens` into the link's buffer. They become the message's items.
    pub(super) fn receive_runs(&mut self, comm: &Comm, tag: Tag, lens: &[usize]) {
        self.kind = Kind::Items;
        self.payload = 0..lens.iter().sum();
        self.incoming.get_mut().reset(self.payload.end);
        (self.incoming).receive(comm, self.rank, tag, 0, lens.iter().copied());
    }
}

/// The room after a message of `len` bytes. It is a size of a [`block`], so a message that fits the room still fits
/// when it is sent as a block.
#[inline]
fn raised(room: usize, len: usize) -> usize {
    room.max(block_size(len.min(LONGEST_MESSAGE)))
}
