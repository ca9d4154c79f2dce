//! MPI as the carrier of a link's messages.
//!
//! As in the check, the first message always fits the receive that is posted for it. Both ends know that receive's
//! size, its *room*. What does not fit follows as a second message, the *body*, and both ends then raise the room.
//! So from the second exchange on there is one message, which moves while the user computes.

use super::message::{Draft, Notice};
use crate::layout::bytes::Bytes;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::write;
use crate::runtime::active::Active;
use crate::runtime::background::list::BODIES;
use crate::runtime::comm::Comm;
use crate::runtime::owned::Owned;
use crate::runtime::request::LONGEST_MESSAGE;
use mpi::{Rank, Tag};
use std::mem;
use std::time::{Duration, Instant};

/// The room of a new link. A header and a preamble fit it.
const FIRST_ROOM: usize = 2 << 10;
/// How long a neighbour gets to take a body: `TIME_TO_ANSWER`, plus the body's time on a slow network.
const TIME_TO_ANSWER: Duration = Duration::from_millis(1);
const NANOSECONDS_PER_BYTE: u64 = 4;
/// The neighbour also gets this many of our polls. A body only moves during a poll, and the user's calls of `test`
/// may be far apart.
const POLLS_TO_ANSWER: u32 = 64;

/// The room after a message of `len` bytes. It has some slack, so that a message which grows slowly seldom has a body.
#[inline]
fn raised(room: usize, len: usize) -> usize {
    if len <= room {
        return room;
    }
    len.saturating_add(len / 64).min(LONGEST_MESSAGE)
}

/// The direction from this rank to the neighbour.
pub(super) struct Sender {
    buffer: Owned<Buffer>,
    room: usize,
    /// The bytes of the body of the last message.
    body_len: usize,
    /// Whether the neighbour posts the receive for the last first message as soon as its exchange starts. After a
    /// notice it does not, so all of the message counts as its body.
    is_expected: bool,
    /// The time since which the body of the last message has been all that the exchange is waiting for, and the polls
    /// since then.
    untaken_since: Option<(Instant, u32)>,
}

impl Sender {
    pub(super) fn new() -> Self {
        Self {
            buffer: Owned::default(),
            room: FIRST_ROOM,
            body_len: 0,
            is_expected: true,
            untaken_since: None,
        }
    }

    /// Gives the bytes to which the `draft` is to be written. A draft that does not fit the room gets a preamble.
    #[inline]
    pub(super) fn buffer_for(&mut self, draft: &mut Draft) -> &mut Bytes {
        draft.has_preamble |= draft.len() > self.room;
        let buffer = self.buffer.get_mut();
        buffer.reset(draft.len());
        buffer.get_mut()
    }

    /// Starts to send the message that has been written. It `is_expected` unless a notice has announced it.
    #[inline]
    pub(super) fn send(&mut self, comm: &Comm, to: Rank, tag: Tag, is_expected: bool) {
        let len = self.buffer.get().get().len();
        let first = len.min(self.room);
        self.body_len = if is_expected { len - first } else { len };
        (self.is_expected, self.untaken_since) = (is_expected, None);
        self.room = raised(self.room, len);
        self.buffer.send(comm, to, tag, [first, len - first]);
    }

    /// Starts to send a `notice` in place of a first message.
    pub(super) fn send_notice(&mut self, comm: &Comm, to: Rank, tag: Tag, notice: Notice) {
        let buffer = self.buffer.get_mut();
        buffer.reset(size_of::<Notice>());
        write(buffer.get_mut(), &notice);
        self.send(comm, to, tag, true);
    }

    /// Frees the buffer until another message needs one.
    pub(super) fn free_buffer(&mut self) {
        *self.buffer.get_mut() = Buffer::default();
    }

    /// Lets MPI make progress, and says whether the last message has gone.
    #[inline]
    pub(super) fn is_done(&mut self, active: &Active) -> bool {
        self.buffer.is_done(active)
    }

    /// Makes the last message background work, if only its body is left and a neighbour that is waiting for the body
    /// would have received it by now. Says whether it did. Such a body still arrives, but over TCP not while this rank
    /// computes.
    pub(super) fn leave_overdue_body(&mut self, active: &Active) -> bool {
        if self.body_len == 0 || (self.is_expected && !self.buffer.is_past_first()) {
            return false;
        }
        let transfer = Duration::from_nanos(self.body_len as u64 * NANOSECONDS_PER_BYTE);
        let (since, polls) = self
            .untaken_since
            .get_or_insert_with(|| (Instant::now(), 0));
        *polls = polls.saturating_add(1);
        let is_overdue = *polls > POLLS_TO_ANSWER && since.elapsed() > TIME_TO_ANSWER + transfer;
        if is_overdue {
            BODIES.make_room(active);
            (BODIES.add(active, u64::MAX, mem::take(&mut self.buffer))).detach();
            self.buffer.get_mut().reset(self.room);
        }
        is_overdue
    }
}

/// The direction from the neighbour to this rank.
pub(super) struct Receiver {
    buffer: Owned<Buffer>,
    room: usize,
}

impl Receiver {
    pub(super) fn new() -> Self {
        Self {
            buffer: Owned::default(),
            room: FIRST_ROOM,
        }
    }

    /// Posts the receive for the neighbour's next first message.
    #[inline]
    pub(super) fn listen(&mut self, comm: &Comm, from: Rank, tag: Tag) {
        self.buffer.get_mut().reset(self.room);
        self.buffer.receive(comm, from, tag, 0, [self.room]);
    }

    /// Posts the receive for the body of a message of `len` bytes, whose first message has arrived. Says whether the
    /// message has a body.
    #[inline]
    pub(super) fn receive_body(&mut self, comm: &Comm, from: Rank, tag: Tag, len: usize) -> bool {
        let first = self.room;
        if len > first {
            self.room = raised(first, len);
            self.buffer.get_mut().resize(len.max(self.room));
            self.buffer.receive(comm, from, tag, first, [len - first]);
        }
        len > first
    }

    /// Starts to receive runs of these `lens`, which replace the message.
    pub(super) fn receive_runs(&mut self, comm: &Comm, from: Rank, tag: Tag, lens: &[usize]) {
        self.buffer.get_mut().reset(lens.iter().sum());
        (self.buffer).receive(comm, from, tag, 0, lens.iter().copied());
    }

    /// Gives the bytes to which a rank writes a `draft` that is for itself, and so needs no call of MPI's.
    #[inline]
    pub(super) fn buffer_for_own(&mut self, draft: &mut Draft) -> &mut Bytes {
        draft.has_preamble |= draft.len() > LONGEST_MESSAGE;
        let buffer = self.buffer.get_mut();
        buffer.reset(draft.len());
        buffer.get_mut()
    }

    /// Frees the buffer until another message needs one.
    pub(super) fn free_buffer(&mut self) {
        *self.buffer.get_mut() = Buffer::default();
    }

    /// Lets MPI make progress, and says whether all that was posted has arrived.
    #[inline]
    pub(super) fn is_done(&mut self, active: &Active) -> bool {
        self.buffer.is_done(active)
    }

    /// What has arrived. Panics while a receive is pending.
    #[inline]
    pub(super) fn message(&self) -> &Bytes {
        self.buffer.get().get()
    }
}
