//! Sending the pieces of many parcels, a few at a time, while those of others arrive.

use crate::sys::calls::point_to_point::{IN_ORDER, Sending};
use crate::sys::comm::communicator::Comm;
use mpi::Rank;
use std::collections::{BTreeMap, VecDeque};
use std::{thread, vec};

/// The most pieces that are under way to one rank.
const WINDOW: usize = 8;

/// The pieces on their way out. Every wait here keeps them moving, so no order of waits can deadlock.
pub(in crate::protocol) struct Post<'a> {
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
    pub(in crate::protocol) fn new(
        comm: Comm<'a>,
        parcels: impl Iterator<Item = (Rank, Vec<Vec<u8>>)>,
    ) -> Self {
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

    pub(in crate::protocol) fn receive(&mut self, source: Rank, piece: &mut Vec<u8>) {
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
    pub(in crate::protocol) fn finish(&mut self, rank: Rank) {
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
