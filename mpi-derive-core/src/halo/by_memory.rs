//! Shared memory as the carrier of a link's messages, between two ranks of one node.
//!
//! A rank writes its message to the buffer from which it has read the neighbour's last one, as its core has those
//! cache lines already. So a link's two buffers swap directions in every exchange, and each end knows where the other
//! expects the next message: in that buffer if there is one, and otherwise from MPI. A rank that puts its message
//! anywhere else leaves a [`Notice`] in the expected place.

use super::message::Notice;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::write;
use crate::runtime::comm::Comm;
use crate::runtime::shared_memory::arena::{Arena, SPARE};
use crate::runtime::shared_memory::buffer::SharedBuffer;
use mpi::Rank;
use std::hint;
use std::ops::Range;
use std::sync::Arc;

/// MPI sends this many bytes about as fast as the notice of a buffer.
const SHORT: usize = 2 << 10;
/// A link is new for this many exchanges. Meanwhile a short message gets no buffer.
const EXCHANGES_OF_NEW_LINK: u64 = 4;
/// For this many exchanges, a blocking call's message gets no buffer if it is too long for the spare pages, as new
/// pages are slow to get.
const EXCHANGES_FOR_LONG: u64 = 16;
/// A link that got no buffer tries again after this many exchanges.
const EXCHANGES_BETWEEN_TRIES: u64 = 64;
/// How often a rank looks at a flag before it starts to call into MPI: a few microseconds.
const SPINS: u32 = 128;

/// The default is for a neighbour that shares no memory with this rank, and never has room.
#[derive(Default)]
pub(super) struct ByMemory {
    /// The node's arena, and the neighbour's place in it.
    arena: Option<(Arc<Arena>, usize)>,
    /// The longest message for which the link may count on spare pages.
    longest_spare: usize,
    exchanges: u64,
    /// The number of `exchanges` from which the link may ask for a buffer again.
    next_try: u64,
    /// The buffer that came from the neighbour last, and in which the neighbour expects the next message.
    held: Option<SharedBuffer>,
    /// The buffer that went to the neighbour last.
    sent: Option<SharedBuffer>,
    /// The buffer in which the neighbour's message of this exchange is still to come.
    awaited: Option<SharedBuffer>,
    /// A buffer for the next message, of which the neighbour does not know yet.
    new: Option<SharedBuffer>,
    polls: u32,
}

impl ByMemory {
    /// The carrier to the neighbour at `place` in the `arena`. It is one of `links` in its halo that use the arena.
    pub(super) fn new(arena: &Arc<Arena>, place: usize, links: usize) -> Self {
        Self {
            arena: Some((arena.clone(), place)),
            // A rank may make both buffers of a link, and the last step's halo may still be alive.
            longest_spare: SPARE / (4 * links),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn is_new(&self) -> bool {
        self.exchanges < EXCHANGES_OF_NEW_LINK
    }

    /// Says whether the next message can have `len` bytes, and makes a buffer for it if that is worth its time. A
    /// message that is not of a blocking call gets one at once, as MPI would only move it during later calls.
    #[inline]
    pub(super) fn make_room(&mut self, len: usize, is_blocking: bool) -> bool {
        let next = self.new.as_ref().or(self.held.as_ref());
        next.is_some_and(|buffer| len <= buffer.len())
            || (self.arena.is_some() && self.make_buffer(len, is_blocking))
    }

    fn make_buffer(&mut self, len: usize, is_blocking: bool) -> bool {
        let exchanges_first = match len {
            ..=SHORT => EXCHANGES_OF_NEW_LINK,
            _ if is_blocking && len > self.longest_spare => EXCHANGES_FOR_LONG,
            _ => 0,
        };
        if self.exchanges < exchanges_first.max(self.next_try) {
            return false;
        }
        // With some slack, a message that grows slowly seldom needs another buffer.
        let len = len.saturating_add(len / 16);
        self.new = (self.arena.as_ref()).and_then(|(arena, _)| SharedBuffer::new(arena, len));
        if self.new.is_none() {
            self.next_try = self.exchanges + EXCHANGES_BETWEEN_TRIES;
        }
        self.new.is_some()
    }

    /// The bytes to which the next message is to be written. [`Self::make_room`] must have given `true`.
    #[inline]
    pub(super) fn buffer(&mut self) -> &mut Bytes {
        let next = self.new.as_mut().or(self.held.as_mut());
        next.expect("there is room").get_mut()
    }

    /// Hands over the message that has been written. If its buffer is new, it gives the notice that the neighbour
    /// needs to find the message.
    #[inline]
    pub(super) fn send(&mut self) -> Option<Notice> {
        if let Some(new) = self.new.take() {
            return Some(Notice::of_buffer(self.sent.insert(new).invite()));
        }
        self.sent = self.held.take();
        self.sent.as_mut().expect("there is room").hand_over();
        None
    }

    /// Sends the `notice` if the neighbour expects this exchange's message in a buffer, and says whether it did. The
    /// link keeps that buffer, unless the message is in a new one.
    #[inline]
    pub(super) fn send_notice(&mut self, notice: Notice) -> bool {
        let Some(mut held) = self.held.take() else {
            return false;
        };
        write(held.get_mut(), &notice);
        held.hand_over();
        self.sent.get_or_insert(held);
        true
    }

    /// Starts an exchange, and says whether the neighbour's message is expected in a buffer.
    #[inline]
    pub(super) fn listen(&mut self) -> bool {
        (self.exchanges, self.polls) = (self.exchanges + 1, 0);
        self.awaited = self.sent.take();
        self.awaited.is_some()
    }

    /// Awaits the neighbour's message in a new buffer, which replaces any that has brought the notice.
    ///
    /// # Safety
    ///
    /// The `bytes` must be from the notice that the neighbour has just sent on this link.
    pub(super) unsafe fn listen_at(&mut self, bytes: Range<usize>) {
        let (arena, place) = self.arena.as_ref().expect("the neighbour is on this node");
        // SAFETY: the neighbour has invited this link's end alone, and the ranks of a node all have the arena (I12).
        self.awaited = Some(unsafe { SharedBuffer::join(arena, *place, bytes) });
        self.held = None;
    }

    /// Whether the awaited buffer has come from the `neighbour`. This rank's message must have been sent.
    #[inline]
    pub(super) fn has_arrived(&mut self, comm: &Comm, neighbour: Rank) -> bool {
        if self.awaited.as_mut().is_some_and(SharedBuffer::poll) {
            self.held = self.awaited.take();
            return true;
        }
        self.polls = self.polls.saturating_add(1);
        if self.polls <= SPINS {
            hint::spin_loop();
        } else {
            comm.make_progress();
        }
        (comm.active)
            .describe_wait(|waiting_for| waiting_for.peers.extend(comm.world_rank(neighbour)));
        false
    }

    /// The buffer that has arrived.
    #[inline]
    pub(super) fn message(&self) -> &Bytes {
        self.held.as_ref().expect("a buffer has arrived").get()
    }
}
