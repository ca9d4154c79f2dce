//! A rank's links, and the exchange of packed items along them.

use super::indices::Indices;
use super::item_codec::{Codec, Read, Write};
use super::message::Kind;
use super::peer::Peer;
use super::round::Round;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::layout::bytes::Bytes;
use crate::packed::proofs::Matched;
use crate::runtime::active::Active;
use crate::runtime::background::handle::Handle;
use crate::runtime::background::list::EXCHANGES;
use crate::runtime::background::work::Entry;
use crate::runtime::comm::Comm;
use crate::runtime::private::{Address, Private};
use crate::runtime::user_code::if_combining;
use crate::sys::abort::on_panic;
use crate::sys::site::Site;
use mpi::Rank;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fmt::Display;
use std::sync::{Arc, MutexGuard};

/// One end of a link, and the slice in which its items are.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Owned,
    /// The ghosts, in a slice of their own.
    Ghosts,
    /// The ghosts, at their places among the owned items. Only for a halo that [has places](Neighbours::has_places).
    Places,
}

impl End {
    #[inline]
    pub(super) fn other(self) -> Self {
        match self {
            Self::Owned => Self::Ghosts,
            Self::Ghosts | Self::Places => Self::Owned,
        }
    }

    #[inline]
    pub(super) fn pick<T>(self, owned: T, ghosts: T) -> T {
        match self {
            Self::Owned => owned,
            Self::Ghosts | Self::Places => ghosts,
        }
    }
}

/// A rank with which this one has links. In each direction, both ranks know of equally many.
pub(super) struct Neighbour {
    pub(super) rank: Rank,
    /// This rank's items that the neighbour mirrors, in the order of the neighbour's ghosts.
    pub(super) owned: Indices,
    /// This rank's ghosts of the neighbour's items.
    pub(super) ghosts: Indices,
    /// The places of the `ghosts` among the owned items, in the same order. Empty unless the halo has places.
    pub(super) places: Indices,
}

impl Neighbour {
    #[inline]
    fn at(&self, end: End) -> &Indices {
        match end {
            End::Owned => &self.owned,
            End::Ghosts => &self.ghosts,
            End::Places => &self.places,
        }
    }

    /// The number of links in the direction that has more.
    fn most_links(&self) -> usize {
        self.owned.len.max(self.ghosts.len)
    }
}

/// The indices of the `list`, in the order in which the rank `own` sends to its neighbours.
///
/// Long messages go first, as they take longest to arrive, and the one to this rank itself goes last. Among equals a
/// rank starts after itself, so that no rank is the last in everyone's order.
fn order_of_sends(list: &[Neighbour], own: Rank) -> Vec<usize> {
    let mut order = Vec::from_iter(0..list.len());
    order.sort_unstable_by_key(|index| {
        let (rank, links) = (list[*index].rank, list[*index].most_links());
        (rank == own, Reverse(links), rank < own, rank)
    });
    order
}

pub(crate) struct Neighbours {
    /// The neighbours in rank order, as the round's peers are. This rank may be one of them.
    pub(super) list: Vec<Neighbour>,
    /// The indices of `list`, in the order of each neighbour's first ghost.
    pub(super) by_ghosts: OnceCell<Vec<usize>>,
    pub(super) owned_len: usize,
    pub(super) ghost_count: usize,
    /// Whether the ghosts have places among the `owned_len` items, as in a grid. If not, the calls in place
    /// take an array in which the ghosts follow the owned items.
    pub(super) has_places: bool,
    /// The most links with one neighbour in one direction, or 1 if there is no neighbour.
    pub(super) most_links: usize,
    /// The most bytes that an item may have in a message, for the longest message to fit a slice.
    largest_item: usize,
    pub(super) round: Handle<Round>,
    /// The channel of the halo's messages. `None` on one rank.
    pub(super) channel: Option<Arc<Private>>,
}

impl Neighbours {
    /// Keeps the entries of `list` that have any link. This rank receives at `address`.
    pub(super) fn new(
        active: &Active,
        address: Option<Address>,
        list: impl Iterator<Item = (Neighbour, Peer)>,
        (owned_len, ghost_count): (usize, usize),
    ) -> Self {
        let linked = list.filter(|(other, _)| other.owned.len > 0 || other.ghosts.len > 0);
        let (list, peers): (Vec<Neighbour>, _) = linked.unzip();
        let most_links = list.iter().map(Neighbour::most_links).max().unwrap_or(1);
        let channel = address.as_ref().map(|address| address.channel.clone());
        let order = order_of_sends(
            &list,
            channel
                .as_ref()
                .map_or(0, |channel| channel.comm(active).rank),
        );
        EXCHANGES.make_room(active);
        let round = EXCHANGES.add(active, u64::MAX, Round::new(active, address, peers, order));
        // The new round has no messages, so this marks it as complete.
        round.get().is_done(active);
        Self {
            list,
            by_ghosts: OnceCell::new(),
            owned_len,
            ghost_count,
            has_places: false,
            most_links,
            largest_item: isize::MAX as usize / most_links,
            round,
            channel,
        }
    }

    /// Says whether the neighbours' `places` are set.
    pub(super) fn with_places(self, has_places: bool) -> Self {
        Self { has_places, ..self }
    }

    /// The user's call on values of `T`.
    #[inline(always)]
    pub(super) fn call<'a, T>(&'a self, active: &'a Active) -> Call<'a, T> {
        if_combining(active.site.what);
        Call::among(
            (self.channel.as_ref()).map_or(Comm::alone(active), |channel| channel.comm(active)),
        )
    }

    /// The user's call with the codec `C`.
    #[inline(always)]
    pub(super) fn call_with<'a, C: Codec>(&'a self, active: &'a Active) -> Call<'a> {
        self.call::<C::Item>(active)
            .with_shape(C::DIGEST)
            .with_closure_type(C::closure())
            .through::<C::View>()
            .erase()
    }

    /// How long the slice at this `end` is.
    #[inline]
    pub(super) fn len(&self, end: End) -> usize {
        match end {
            End::Owned | End::Places => self.owned_len,
            End::Ghosts => self.ghost_count,
        }
    }

    /// The problem with a slice of `len` items at this `end`.
    #[inline]
    pub(super) fn length_problem(&self, end: End, len: usize) -> Option<Problem> {
        (len != self.len(end)).then(|| self.wrong_len(end, len))
    }

    #[cold]
    pub(super) fn wrong_len(&self, end: End, len: impl Display) -> Problem {
        let items = match end {
            End::Ghosts => "ghosts",
            _ if self.has_places => "items with their ghosts",
            _ => "owned items",
        };
        let text = format!("passes {len} {items}, but its halo has {}", self.len(end));
        Problem::new(ErrorKind::LengthMismatch, text)
    }

    /// The problem with sending `size` bytes for each link. After `expand`, a halo can have more links than any
    /// slice has bytes. If this gives `None`, a neighbour's number of links times `size` does not overflow.
    #[inline]
    pub(super) fn too_large(&self, size: usize) -> Option<Problem> {
        (size > self.largest_item).then(|| {
            let text = format!(
                "has so many links that {size} bytes for each are more than a message holds"
            );
            Problem::new(ErrorKind::TooManyItems, text)
        })
    }

    /// Runs the user's code. If it panics while neighbours wait for this rank, the job ends.
    #[inline]
    pub(super) fn guard<R>(&self, comm: &Comm, work: impl FnOnce() -> R) -> R {
        if self.list.iter().any(|other| other.rank != comm.rank) {
            on_panic("a halo's exchange", Some(comm.active.site), work)
        } else {
            work()
        }
    }

    /// Waits for any exchange that the user has dropped or forgotten, and then [starts](Round::start) a new one.
    /// A call that `is_blocking` goes on to [`Self::complete`].
    #[inline]
    pub(super) fn send(
        round: &mut Entry<Round>,
        (call, is_blocking): (Call, bool),
        problem: Option<&Problem>,
        outline: impl Fn(usize) -> (Kind, usize),
        fill: impl FnMut(usize, &mut Bytes),
    ) {
        let active = call.comm.active;
        active.wait(|| round.is_done(active));
        round.begin(active);
        round.work.is_blocking = is_blocking;
        round.work.start(call, problem, outline, fill);
    }

    /// Waits for the messages of the last exchange.
    #[inline]
    pub(super) fn complete(round: &mut Entry<Round>, active: &Active) {
        active.wait(|| round.is_done(active));
    }

    /// A whole exchange. For a neighbour's index, `len` gives the length of its payload, and `fill` writes it. If
    /// all the neighbours agree, it gives the round, which holds their payloads.
    #[inline]
    pub(super) fn exchange_payloads(
        &self,
        call: Call,
        len: impl Fn(usize) -> usize,
        fill: impl FnMut(usize, &mut Bytes),
    ) -> Result<(MutexGuard<'_, Entry<Round>>, Matched), Error> {
        let mut round = self.round.get();
        Self::send(
            &mut round,
            (call, true),
            None,
            |index| (Kind::Items, len(index)),
            fill,
        );
        Self::complete(&mut round, call.comm.active);
        let matched = round.work.compare()?;
        Ok((round, matched))
    }

    /// A whole exchange in which this rank sends its `problem` in place of items. Gives the problem as an error.
    #[cold]
    pub(super) fn send_problem(&self, call: Call, problem: Problem) -> Error {
        let mut round = self.round.get();
        Self::send(
            &mut round,
            (call, true),
            Some(&problem),
            |_| (Kind::Error, 0),
            |_, _| (),
        );
        Self::complete(&mut round, call.comm.active);
        problem.at(call.comm.active.site)
    }

    /// Starts to send the linked `items` at the end `from`, unless there is a `problem`.
    #[inline]
    fn send_items<S, C: Write<S>>(
        &self,
        round: &mut Entry<Round>,
        (active, is_blocking): (&Active, bool),
        (from, items): (End, &[S]),
        problem: Option<&Problem>,
        codec: &mut C,
    ) {
        let call = self.call_with::<C>(active);
        let outline = |index: usize| (Kind::Items, self.list[index].at(from).len * C::SIZE);
        let fill = |index: usize, payload: &mut Bytes| {
            active.count_bytes(payload.len());
            self.list[index].at(from).write(items, codec, payload);
        };
        self.guard(&call.comm, || {
            Self::send(round, (call, is_blocking), problem, outline, fill)
        });
    }

    /// If all the neighbours agree, applies their messages to the `items` at the end `to`, in rank order.
    #[inline]
    pub(super) fn receive_items<D, C: Read<D>>(
        &self,
        round: &Round,
        (to, items): (End, &mut [D]),
        codec: &mut C,
    ) -> Result<(), Error> {
        let matched = round.compare()?;
        for (other, peer) in self.list.iter().zip(&round.peers) {
            // SAFETY: the neighbour has this codec (I10), and has written one item per link (I12).
            unsafe {
                other
                    .at(to)
                    .read(matched, peer.payload(Kind::Items), codec, items)
            };
        }
        Ok(())
    }

    /// A whole exchange of packed items, from the `sent` ones at the end `from` to the `changed` ones.
    #[inline]
    pub(super) fn exchange<S, D, C: Write<S> + Read<D>>(
        &self,
        active: &Active,
        from: End,
        (sent, changed): (&[S], &mut [D]),
        codec: &mut C,
    ) -> Result<(), Error> {
        let round = self.send_and_wait(active, (from, sent), changed.len(), codec)?;
        self.receive_items(&round.work, (from.other(), changed), codec)
    }

    /// Sends the `items` at the end `from`, and waits for the neighbours' messages. The messages are for a slice of
    /// `other_len` items at the other end.
    #[inline]
    pub(super) fn send_and_wait<S, C: Write<S>>(
        &self,
        active: &Active,
        (from, items): (End, &[S]),
        other_len: usize,
        codec: &mut C,
    ) -> Result<MutexGuard<'_, Entry<Round>>, Error> {
        let problem = (self.length_problem(from, items.len()))
            .or_else(|| self.length_problem(from.other(), other_len))
            .or_else(|| self.too_large(C::SIZE));
        if let Some(problem) = problem {
            return Err(self.send_problem(self.call_with::<C>(active), problem));
        }
        let mut round = self.round.get();
        self.send_items(&mut round, (active, true), (from, items), None, codec);
        Self::complete(&mut round, active);
        Ok(round)
    }

    /// The first half of an exchange, which sends the `items` at the end `from`.
    #[inline]
    pub(super) fn start<S, C: Write<S>>(
        &self,
        active: &Active,
        from: End,
        items: &[S],
        codec: &mut C,
    ) -> Result<(), Error> {
        let problem = (self.length_problem(from, items.len())).or_else(|| self.too_large(C::SIZE));
        self.send_items(
            &mut self.round.get(),
            (active, false),
            (from, items),
            problem.as_ref(),
            codec,
        );
        problem.map_or(Ok(()), |problem| Err(problem.at(active.site)))
    }

    /// The `items` as the slice at this `end`, or the problem with their length.
    #[inline]
    pub(super) fn slice_at<'a, D>(
        &self,
        end: End,
        items: &'a mut [D],
    ) -> Result<(End, &'a mut [D]), Problem> {
        self.length_problem(end, items.len())
            .map_or(Ok((end, items)), Err)
    }

    /// The second half of an exchange, which waits and applies the messages to the `changed` items at their end. If
    /// the user's slice has a problem, it still waits. It also works after finalization, which has completed the
    /// messages.
    #[inline]
    pub(super) fn finish<D, C: Read<D>>(
        &self,
        site: Site,
        changed: Result<(End, &mut [D]), Problem>,
        codec: &mut C,
    ) -> Result<(), Error> {
        let mut round = self.round.get();
        let _active = round.wait(site);
        let changed = changed.map_err(|problem| problem.at(site))?;
        self.receive_items(&round.work, changed, codec)
    }
}
