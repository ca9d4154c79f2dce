//! A rank's links, and the exchange of packed items along them.

use super::indices::Indices;
use super::item_codec::{Read, Write};
use super::label::{self, Label, REFUSED, WHAT, Way};
use crate::check::agreement::{Agreed, NO_COMMUNICATOR};
use crate::check::error::{Error, ErrorKind};
use crate::layout::bytes::Bytes;
use crate::sys::abort::{combining_for, on_panic};
use crate::sys::active::Active;
use crate::sys::mailbox::{Address, Mailbox, Sizes};
use crate::sys::message_buffer::MessageBuffer;
use crate::sys::outstanding::{EXCHANGES, Held, Origin, Outstanding};
use crate::sys::site::Site;
use crate::sys::state::is_finalized;
use mpi::Rank;
use std::any::type_name;

/// A rank with which this one has links.
pub(crate) struct Neighbour {
    pub(super) rank: Rank,
    /// Whether it is on this node, as far as that is known.
    pub(super) is_near: bool,
    /// Our items that it mirrors, in the order of its ghosts, and then our ghosts of its items.
    pub(super) ends: [Indices; 2],
}

/// Room for those long messages that are packed.
#[derive(Default)]
pub(super) struct Staging {
    pub(super) outgoing: Vec<MessageBuffer>,
    /// Each with its neighbour's index, in the order of their first ghosts.
    pub(super) incoming: Vec<(usize, MessageBuffer)>,
}

pub(crate) struct Neighbours {
    pub(super) rank: Rank,
    /// In rank order. It may hold this rank.
    pub(super) list: Vec<Neighbour>,
    /// The number of owned items, and of ghosts.
    pub(crate) lens: [usize; 2],
    pub(super) mailbox: Held<Mailbox>,
    /// `None` on one rank.
    pub(super) address: Option<Address>,
    /// The call that made the halo.
    pub(super) origin: Origin,
    pub(super) staging: Staging,
}

impl Neighbours {
    /// Collective. `ends` has those of the links with each rank, in rank order. Two ranks must have as
    /// many links with each other, in each direction, at both ends.
    pub(crate) fn new<T>(
        agreed: &mut Agreed<T>,
        ends: impl Iterator<Item = [Indices; 2]>,
        lens: [usize; 2],
    ) -> Result<Self, Error> {
        let comm = agreed.call.comm;
        let address = (comm.size > 1).then(|| {
            agreed.access.mailbox_address().ok_or_else(|| {
                agreed
                    .call
                    .error(ErrorKind::TooManyCommunicators, NO_COMMUNICATOR)
            })
        });
        let node = (comm.size > 1)
            .then(|| agreed.access.parts().1.node.as_ref())
            .flatten()
            .map(|node| &node.slots);
        let list = (0..)
            .zip(ends)
            .filter(|(_, ends)| ends[0].len > 0 || ends[1].len > 0);
        let list = list.map(|(rank, ends)| Neighbour {
            rank,
            is_near: node.is_some_and(|node| node.has(rank)),
            ends,
        });
        Ok(Self::at(
            address.transpose()?,
            Origin::of(comm.active),
            comm.rank,
            list.collect(),
            lens,
        ))
    }

    pub(super) fn at(
        address: Option<Address>,
        origin: Origin,
        rank: Rank,
        list: Vec<Neighbour>,
        lens: [usize; 2],
    ) -> Self {
        let peers = list
            .iter()
            .map(|other| (other.rank != rank).then_some((other.rank, other.is_near)));
        let mailbox = EXCHANGES.hold(u64::MAX, Mailbox::new(address.clone(), peers));
        Self {
            rank,
            list,
            lens,
            mailbox,
            address,
            origin,
            staging: Staging::default(),
        }
    }

    /// Starts the user's call `what`.
    #[inline]
    #[track_caller]
    pub(crate) fn enter(&self, what: &'static str) -> Active {
        self.origin.again(Site::here(what))
    }

    /// An error unless `len` is the number of items at this end.
    #[inline]
    pub(super) fn require_len(&self, site: Site, end: usize, len: usize) -> Result<(), Error> {
        if len == self.lens[end] {
            return Ok(());
        }
        let (rank, items, planned) = (self.rank, ["owned items", "ghosts"][end], self.lens[end]);
        Err(Error::new(
            ErrorKind::LengthMismatch,
            format!(
                "{WHAT}: rank {rank} passes {len} {items}, but its halo has {planned}, in {site}"
            ),
        ))
    }

    /// As [`Self::require_len`], for the end that sends and the end that receives.
    #[inline]
    pub(super) fn require_lens(
        &self,
        site: Site,
        way: Way,
        [sent, changed]: [usize; 2],
    ) -> Result<(), Error> {
        self.require_len(site, way.sender(), sent)?;
        self.require_len(site, 1 - way.sender(), changed)
    }

    /// Runs the user's code. If it panics while neighbours wait for this rank, the job ends.
    #[inline]
    pub(super) fn guard<R>(&self, site: Site, work: impl FnOnce() -> R) -> R {
        match self.list.iter().any(|other| other.rank != self.rank) {
            true => on_panic(WHAT, Some(site), work),
            false => work(),
        }
    }

    pub(super) fn ranks(&self) -> impl Iterator<Item = Rank> {
        self.list.iter().map(|other| other.rank)
    }

    /// A whole exchange, from the linked `sent` items to the `changed` ones.
    #[inline]
    pub(crate) fn exchange<T, C: Write<T> + Read<T>>(
        &mut self,
        active: &Active,
        label: Label,
        (sent, changed): (&[T], &mut [T]),
        codec: &mut C,
    ) -> Result<(), Error> {
        let fits = self.require_lens(active.site, label.way, [sent.len(), changed.len()]);
        let mut mailbox = self.mailbox.get();
        self.send(
            &mut mailbox,
            active,
            label,
            fits.is_ok().then_some(sent),
            codec,
        );
        mailbox.advance(active, true);
        fits?;
        // Only `reduce` runs code that can panic here, and that would leave the owners half combined.
        combining_for(Some(active.site), type_name::<T>, || {
            self.receive(&mailbox, label.way, changed, codec)
        })
    }

    /// The first half of an exchange, which sends the linked `items`.
    #[inline]
    pub(crate) fn start<S, C: Write<S>>(
        &mut self,
        active: &Active,
        way: Way,
        items: &[S],
        codec: &mut C,
    ) -> Result<(), Error> {
        let fits = self.require_len(active.site, way.sender(), items.len());
        self.send(
            &mut self.mailbox.get(),
            active,
            Label::of_codec(way, codec),
            fits.is_ok().then_some(items),
            codec,
        );
        fits
    }

    /// The second half. It also works after finalization, which completes the messages.
    #[inline]
    pub(crate) fn finish<D, C: Read<D>>(
        &mut self,
        site: Site,
        way: Way,
        items: &mut [D],
        codec: &mut C,
    ) -> Result<(), Error> {
        let mut mailbox = self.mailbox.get();
        let active =
            (!is_finalized()).then(|| mailbox.origin().unwrap_or(self.origin).resume(site));
        active.as_ref().map(|active| mailbox.advance(active, true));
        self.require_len(site, 1 - way.sender(), items.len())?;
        self.receive(&mailbox, way, items, codec)
    }

    /// Waits for the messages under way, and discards them.
    #[inline]
    pub(crate) fn settle(&mut self) {
        self.mailbox.settle();
    }

    /// Without `items`, it tells the neighbours that a slice does not fit.
    #[inline]
    fn send<S, C: Write<S>>(
        &self,
        mailbox: &mut Mailbox,
        active: &Active,
        label: Label,
        items: Option<&[S]>,
        codec: &mut C,
    ) {
        // The class of a message is the power of two that bounds the size of an item.
        let (sender, bound) = (label.way.sender(), const { C::SIZE.next_power_of_two() });
        let heading = label.heading(
            active,
            bound.ilog2() as usize,
            if items.is_some() { 0 } else { REFUSED },
        );
        let sizes = |index: usize| {
            let ends = &self.list[index].ends;
            Sizes {
                sent: items.map_or(0, |_| ends[sender].len * C::SIZE),
                bodies: 0,
                most_received: ends[1 - sender].len * bound,
            }
        };
        let write = |index: usize, message: &mut Bytes| {
            active.count_bytes(message.len());
            items.inspect(|items| self.list[index].ends[sender].write(items, codec, message));
        };
        self.guard(active.site, || {
            mailbox.start(active, heading, || label.topic(active.site), sizes, write)
        });
    }

    /// If the neighbours' messages all fit, applies them to `items` in rank order.
    #[inline]
    fn receive<D, C: Read<D>>(
        &self,
        mailbox: &Mailbox,
        way: Way,
        items: &mut [D],
        codec: &mut C,
    ) -> Result<(), Error> {
        let matched = label::compare(mailbox, self.rank, self.ranks())?;
        for (index, neighbour) in self.list.iter().enumerate() {
            // SAFETY: the neighbour has this codec, and has written one item per link.
            unsafe {
                neighbour.ends[1 - way.sender()].read(
                    matched,
                    mailbox.received(index).items,
                    codec,
                    items,
                )
            };
        }
        Ok(())
    }
}
