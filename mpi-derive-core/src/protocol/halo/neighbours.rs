//! The exchanges of a halo, which involve no collective and so no check beforehand.
//!
//! In each, a rank sends one message to every neighbour, also if it has no items for it in that
//! direction. The message's header says what it holds, so both ends learn of any disagreement.

use super::indices::Places;
use super::item_codec::{Read, Write};
use crate::layout::bytes::Bytes;
use crate::layout::fingerprint::fingerprint;
use crate::protocol::check::agreement::Agreed;
use crate::protocol::check::error::{Error, ErrorKind};
use crate::protocol::check::header::{HEADER, Header};
use crate::sys::calls::mailbox::{KINDS, MOST_MAILBOXES, Mailbox};
use crate::sys::calls::outstanding::{Held, Outstanding};
use crate::sys::lifecycle::abort::{if_panicking, on_panic};
use mpi::Rank;
use std::marker::PhantomData;

const WHAT: &str = "a halo's exchange";
/// The note of a rank whose slice has the wrong length, and whose message holds no items.
const REFUSED: u64 = 1;

/// From owners to ghosts, or back. It is the index of the end that sends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Forward = 0,
    Backward = 1,
}

impl Direction {
    fn sender(self) -> usize {
        self as usize
    }

    fn receiver(self) -> usize {
        1 - self as usize
    }
}

/// A rank with which this one has links.
pub(crate) struct Neighbour {
    pub(crate) rank: Rank,
    /// Our items that it mirrors, in the order of its ghosts, and then our ghosts of its items.
    pub(crate) ends: [Places; 2],
}

/// A rank's links, and the messages on them.
pub(crate) struct Neighbours {
    rank: Rank,
    /// In rank order. It may hold this rank.
    list: Vec<Neighbour>,
    /// The number of owned items, and of ghosts.
    pub(crate) lens: [usize; 2],
    mailbox: Held<Mailbox>,
    has_others: bool,
    on_one_thread: PhantomData<*const ()>,
}

impl Neighbours {
    /// Collective. Two ranks must have as many links with each other, in each direction, at both ends.
    pub(crate) fn new<T>(
        agreed: &mut Agreed<T>,
        list: Vec<Neighbour>,
        lens: [usize; 2],
    ) -> Result<Self, Error> {
        let rank = agreed.comm.rank;
        let place = (agreed.comm.size > 1).then(|| {
            agreed
                .access
                .channel_for_halo(MOST_MAILBOXES)
                .ok_or_else(|| agreed.no_communicator())
        });
        let peers = || {
            list.iter()
                .map(|other| (other.rank != rank).then_some(other.rank))
        };
        Ok(Self {
            rank,
            mailbox: Held::exchange(Mailbox::new(place.transpose()?, peers())),
            has_others: peers().any(|peer| peer.is_some()),
            list,
            lens,
            on_one_thread: PhantomData,
        })
    }

    /// An error unless `len` is the number of items at this end.
    #[inline]
    fn require_len(&self, end: usize, len: usize) -> Result<(), Error> {
        if len == self.lens[end] {
            return Ok(());
        }
        let (items, planned) = (["owned items", "ghosts"][end], self.lens[end]);
        let message = format!(
            "{WHAT}: rank {} passes {len} {items}, but its halo has {planned}",
            self.rank
        );
        Err(Error::new(ErrorKind::LengthMismatch, message))
    }

    /// Sends the linked `items`. If they, or the `other_len` at the far end, don't fit the halo, the
    /// neighbours are told so instead.
    #[inline]
    #[track_caller]
    pub(crate) fn start<S, C: Write<S>>(
        &mut self,
        direction: Direction,
        items: &[S],
        other_len: Option<usize>,
        cargo: &mut C,
    ) -> Result<(), Error> {
        let (sender, receiver) = (direction.sender(), direction.receiver());
        let fits = self
            .require_len(sender, items.len())
            .and_then(|()| other_len.map_or(Ok(()), |len| self.require_len(receiver, len)));
        let header = Header {
            digest: fingerprint::<C::Label>(),
            notes: if fits.is_ok() { 0 } else { REFUSED },
        };
        let sent = |index: usize| {
            if fits.is_ok() {
                &self.list[index].ends[sender]
            } else {
                &Places::Run(0..0)
            }
        };
        // The kind is the direction, and the power of two that bounds the size of an item.
        let bound = const { C::SIZE.next_power_of_two() };
        let kind = sender * (KINDS / 2) + bound.ilog2() as usize;
        let lens = |index: usize| {
            (
                HEADER + sent(index).len() * C::SIZE,
                HEADER + self.list[index].ends[receiver].len() * bound,
            )
        };
        let write = |index: usize, message: &mut Bytes| {
            header.write(message);
            sent(index).write(items, cargo, &mut message[HEADER..]);
        };
        let mut mailbox = self.mailbox.enter(WHAT);
        let start = move || mailbox.start(kind, lens, write);
        match self.has_others {
            true => on_panic(|| WHAT.to_owned(), start),
            false => start(),
        }
        fits
    }

    /// Waits for the neighbours' messages. If they all fit, it applies them to `items` in rank order.
    #[inline]
    pub(crate) fn finish<D, C: Read<D>>(
        &mut self,
        direction: Direction,
        items: &mut [D],
        cargo: &mut C,
    ) -> Result<(), Error> {
        let receiver = direction.receiver();
        let mut mailbox = self.mailbox.get(WHAT);
        mailbox.advance(true);
        self.require_len(receiver, items.len())?;
        for (index, neighbour) in self.list.iter().enumerate() {
            self.inspect(
                neighbour.rank,
                direction,
                fingerprint::<C::Label>(),
                mailbox.received(index),
            )?;
        }
        for (index, neighbour) in self.list.iter().enumerate() {
            let message = mailbox.received(index).unwrap_or_default();
            // SAFETY: the header says that this is our cargo, of which there is one per link.
            unsafe { neighbour.ends[receiver].read(&message[HEADER..], cargo, items) };
        }
        Ok(())
    }

    /// An error unless the message of the rank `other` holds items with this label.
    #[inline]
    fn inspect(
        &self,
        other: Rank,
        direction: Direction,
        label: u64,
        message: Result<&Bytes, usize>,
    ) -> Result<(), Error> {
        // SAFETY: every message of a halo starts with a header.
        let (kind, problem) = match message.map(|message| unsafe { Header::read(message) }) {
            Ok(header) if header.digest == label && header.notes == 0 => return Ok(()),
            Ok(header) if header.notes == REFUSED => {
                let message = format!(
                    "{WHAT}: rank {other} passes a slice whose length does not fit its halo"
                );
                return Err(Error::new(ErrorKind::LengthMismatch, message));
            }
            Err(kind) if kind / (KINDS / 2) != direction.sender() => {
                (ErrorKind::MethodMismatch, "the direction")
            }
            _ => (ErrorKind::TypeMismatch, "the type, the view or the method"),
        };
        let (low, high) = (self.rank.min(other), self.rank.max(other));
        let message = format!(
            "{WHAT}: ranks {low} and {high} disagree on {problem}; neighbours must make the same exchanges in the same order"
        );
        Err(Error::new(kind, message))
    }

    /// Waits for the messages under way, and discards them.
    #[inline]
    pub(crate) fn settle(&mut self) {
        let mut mailbox = self.mailbox.get(WHAT);
        if self.has_others && mailbox.is_active() {
            // The neighbours may be waiting for something else that this rank will now never do.
            if_panicking("during a halo's exchange");
        }
        mailbox.advance(true);
    }
}

impl Drop for Neighbours {
    fn drop(&mut self) {
        self.settle();
    }
}
