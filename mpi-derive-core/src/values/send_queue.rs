//! Sending the pieces of many parcels, a few at a time, while those of others arrive.

use crate::sys::comm::Comm;
use crate::sys::point_to_point::IN_ORDER;
use crate::sys::raw_messages::OwnedSend;
use mpi::Rank;
use std::collections::{BTreeMap, VecDeque};
use std::vec;

/// The most pieces that are under way to one rank.
const WINDOW: usize = 8;

/// The pieces on their way out. Every wait here keeps them moving, so no order of waits can deadlock.
pub(crate) struct SendQueue<'a> {
    comm: Comm<'a>,
    queues: BTreeMap<Rank, Queue>,
    /// The other ranks for which pieces are still waiting.
    backlog: Vec<Rank>,
}

struct Queue {
    waiting: vec::IntoIter<Vec<u8>>,
    under_way: VecDeque<OwnedSend>,
}

impl Queue {
    fn advance(&mut self, comm: &Comm, to: Rank) {
        while self
            .under_way
            .front_mut()
            .is_some_and(|send| send.advance(comm.active, false))
        {
            self.under_way.pop_front();
        }
        let next = self.waiting.by_ref().take(WINDOW - self.under_way.len());
        self.under_way
            .extend(next.map(|piece| comm.send_later(to, IN_ORDER, piece)));
    }
}

impl<'a> SendQueue<'a> {
    pub(crate) fn new(comm: Comm<'a>, parcels: impl Iterator<Item = (Rank, Vec<Vec<u8>>)>) -> Self {
        let queue = |pieces: Vec<Vec<u8>>| {
            comm.active.count_bytes(pieces.iter().map(Vec::len).sum());
            Queue {
                waiting: pieces.into_iter(),
                under_way: VecDeque::new(),
            }
        };
        let queues: BTreeMap<_, _> = parcels
            .map(|(rank, pieces)| (rank, queue(pieces)))
            .collect();
        let backlog = queues
            .keys()
            .copied()
            .filter(|rank| *rank != comm.rank)
            .collect();
        let mut all = Self {
            comm,
            queues,
            backlog,
        };
        all.advance();
        all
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

    pub(crate) fn receive(&mut self, source: Rank, piece: &mut Vec<u8>) {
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
        let comm = self.comm;
        comm.active.wait(|| {
            self.advance();
            comm.receive(source, IN_ORDER, piece, false).is_some()
        });
    }

    /// Waits until `rank` has its parcel, and frees that.
    pub(crate) fn finish(&mut self, rank: Rank) {
        let comm = self.comm;
        comm.active.wait(|| {
            self.advance();
            let queue = self.queues.get_mut(&rank).filter(|_| rank != comm.rank);
            queue.is_none_or(|queue| {
                queue.advance(&comm, rank);
                queue.under_way.is_empty()
            })
        });
        self.queues.remove(&rank);
    }
}
