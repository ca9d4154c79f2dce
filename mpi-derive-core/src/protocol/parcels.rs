//! An all-to-all of serde items. A *parcel* is all that one rank has for another, and only ranks
//! that have one exchange messages.

use super::call::Call;
use super::error::{Error, Problem};
use super::format::decoder::decode;
use super::format::encoder::Encoder;
use super::format::reader::Source;
use super::format::writer::Sink;
use super::moving::{stray, swap_numbers};
use super::schedules::outward;
use super::stream::problem;
use crate::sys::comm::Comm;
use crate::sys::messages::{IN_ORDER, Sending};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, VecDeque};
use std::{thread, vec};

/// The most pieces that are under way to one rank.
const WINDOW: usize = 8;

/// The parcels that this rank sends.
pub(crate) struct Parcels {
    encoders: Vec<Option<Box<Encoder<'static>>>>,
    counts: Vec<usize>,
    problem: Option<Problem>,
}

/// The order in which parcels are opened.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    ByRank,
    /// This rank's own, and then by distance. What is sent is freed as fast as others arrive.
    Outward,
}

/// Takes the items that arrive.
pub(crate) trait Recipient<I> {
    /// Learns how many items each rank sends.
    fn expect(&mut self, _counts: &[usize]) {}

    fn accept(&mut self, source: Rank, item: I);
}

impl Parcels {
    pub(crate) fn new(ranks: usize) -> Self {
        Self {
            encoders: (0..ranks).map(|_| None).collect(),
            counts: vec![0; ranks],
            problem: None,
        }
    }

    /// Encodes this rank's `number`th item for the rank `to`. It is named `I` in an error, and nothing
    /// is encoded after one.
    #[inline]
    pub(crate) fn add<I>(&mut self, number: usize, to: Rank, item: &impl Serialize) {
        if self.problem.is_none() {
            self.problem = stray(number, to, self.counts.len()).or_else(|| {
                self.counts[to as usize] += 1;
                let encoder = self.encoders[to as usize]
                    .get_or_insert_with(|| Box::new(Encoder::new(Sink::Keep(Vec::new()))));
                problem::<I>("encode", &encoder.write(item).err()?)
            });
        }
    }

    /// Checks the call, sends the parcels, and gives the `recipient` the items that arrive. After an
    /// error, which every rank gets, it may have been given some.
    pub(crate) fn deliver<T, I: DeserializeOwned>(
        self,
        call: Call<T>,
        order: Order,
        recipient: &mut impl Recipient<I>,
    ) -> Result<(), Error> {
        let comm = call.comm;
        let mut open = call.open(self.problem);
        open.mark_if(self.counts.iter().any(|count| *count > 0));
        let (mut agreed, counts) = swap_numbers(open, comm.len(), &self.counts)?;
        if !agreed.is_marked {
            return Ok(());
        }
        let channel = (comm.size > 1).then(|| agreed.channel()).transpose()?;
        let parcels = (0..)
            .zip(self.encoders)
            .filter_map(|(rank, encoder)| Some((rank, encoder?.finish(true))));
        let mut post = Post::new(
            channel.as_ref().map_or(comm, |channel| channel.comm()),
            parcels,
        );

        recipient.expect(&counts);
        let mut first_problem = None;
        let mut open_parcel = |post: &mut Post, source: Rank| {
            let count = counts[source as usize];
            if count > 0 {
                let pieces: Source = &mut |piece| post.receive(source, piece);
                let outcome = decode(pieces, |decoder| {
                    (0..count).try_for_each(|_| {
                        let item = decoder.read()?;
                        decoder
                            .deepest()
                            .with_room(|| recipient.accept(source, item));
                        Ok(())
                    })
                });
                first_problem = first_problem
                    .take()
                    .or_else(|| problem::<I>("decode", &outcome.err()?));
            }
        };
        match order {
            Order::ByRank => (0..comm.size).for_each(|source| open_parcel(&mut post, source)),
            Order::Outward => {
                for pair in outward(comm.rank, comm.size) {
                    pair.into_iter()
                        .flatten()
                        .for_each(|source| open_parcel(&mut post, source));
                    pair.into_iter()
                        .flatten()
                        .for_each(|rank| post.finish(rank));
                }
            }
        }
        (0..comm.size).for_each(|rank| post.finish(rank));
        agreed.share(first_problem)
    }
}

/// The pieces on their way out. Every wait here keeps them moving, so no order of waits can deadlock.
struct Post<'a> {
    comm: Comm<'a>,
    queues: BTreeMap<Rank, Queue<'a>>,
    /// The other ranks for which pieces are still waiting.
    backlog: Vec<Rank>,
}

struct Queue<'a> {
    waiting: vec::IntoIter<Vec<u8>>,
    under_way: VecDeque<Sending<'a>>,
}

impl<'a> Queue<'a> {
    fn advance(&mut self, comm: &Comm<'a>, to: Rank) {
        while self.under_way.front_mut().is_some_and(Sending::is_done) {
            self.under_way.pop_front();
        }
        let next = self.waiting.by_ref().take(WINDOW - self.under_way.len());
        self.under_way
            .extend(next.map(|piece| comm.send_later(to, piece)));
    }
}

impl<'a> Post<'a> {
    fn new(comm: Comm<'a>, parcels: impl Iterator<Item = (Rank, Vec<Vec<u8>>)>) -> Self {
        let queue = |pieces: Vec<Vec<u8>>| Queue {
            waiting: pieces.into_iter(),
            under_way: VecDeque::new(),
        };
        let queues: BTreeMap<_, _> = parcels
            .map(|(rank, pieces)| (rank, queue(pieces)))
            .collect();
        let backlog = queues
            .keys()
            .copied()
            .filter(|rank| *rank != comm.rank)
            .collect();
        let mut post = Self {
            comm,
            queues,
            backlog,
        };
        post.advance();
        post
    }

    /// Sends what there is room for, and says whether any piece is still waiting.
    fn advance(&mut self) -> bool {
        self.backlog.retain(|rank| {
            self.queues.get_mut(rank).is_some_and(|queue| {
                queue.advance(&self.comm, *rank);
                queue.waiting.len() > 0
            })
        });
        !self.backlog.is_empty()
    }

    fn receive(&mut self, source: Rank, piece: &mut Vec<u8>) {
        if source == self.comm.rank {
            self.advance();
            *piece = self
                .queues
                .get_mut(&source)
                .and_then(|own| own.waiting.next())
                .unwrap_or_default();
            return;
        }
        // The source is most likely taking our parcel at the same pace, so this frees some of it.
        if let Some(queue) = self.queues.get_mut(&source) {
            queue.advance(&self.comm, source);
        }
        while self.advance() && !self.comm.has_message(source, IN_ORDER) {
            thread::yield_now();
        }
        self.comm.receive(source, IN_ORDER, piece);
    }

    /// Waits until `rank` has its parcel, and frees that.
    fn finish(&mut self, rank: Rank) {
        while let Some(queue) = self
            .queues
            .get_mut(&rank)
            .filter(|_| rank != self.comm.rank)
        {
            queue.advance(&self.comm, rank);
            if queue.under_way.is_empty() {
                break;
            }
            self.advance();
            thread::yield_now();
        }
        self.queues.remove(&rank);
    }
}
