//! The pieces of serde values on their way through a channel, a few at a time for each rank.

use crate::runtime::for_values::pieces::Pieces;
use crate::runtime::owned::Owned;
use mpi::Rank;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The most pieces that are under way to one rank.
const WINDOW: usize = 8;

/// The queue of pieces for each rank. Every wait here keeps all queues moving, so no order of waits can deadlock.
/// Only [`Outbox::with`] makes an outbox.
pub(super) struct Outbox<'a> {
    pub(super) channel: Pieces<'a>,
    queues: BTreeMap<Rank, Queue>,
    /// The other ranks whose queues have pieces that have not been sent yet.
    backlog: BTreeSet<Rank>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Vec<u8>>,
    under_way: VecDeque<Owned<Vec<u8>>>,
}

impl Queue {
    /// Frees the pieces that have gone, and sends those that there is room for.
    fn advance(&mut self, channel: &Pieces, to: Rank) {
        while (self.under_way.front_mut()).is_some_and(|piece| piece.is_done(channel.active())) {
            self.under_way.pop_front();
        }
        while self.under_way.len() < WINDOW
            && let Some(piece) = self.waiting.pop_front()
        {
            self.under_way.push_back(channel.send(to, piece));
        }
    }
}

impl<'a> Outbox<'a> {
    /// Runs `work`, and then waits until all its pieces have gone. A panic in `work` skips that wait, as it
    /// is about to end the job, and the other ranks may never take the pieces.
    #[inline]
    pub(super) fn with<R>(channel: Pieces<'a>, work: impl FnOnce(&mut Self) -> R) -> R {
        let mut outbox = Self {
            channel,
            queues: BTreeMap::new(),
            backlog: BTreeSet::new(),
        };
        let result = work(&mut outbox);
        while let Some(&rank) = outbox.queues.keys().next() {
            outbox.finish(rank);
        }
        result
    }

    /// Adds `pieces` for the rank `to`, which may be this one. It does not wait.
    pub(super) fn push(&mut self, to: Rank, pieces: impl IntoIterator<Item = Vec<u8>>) {
        let queue = self.queues.entry(to).or_default();
        queue.waiting.extend(pieces);
        if to != self.channel.rank() {
            queue.advance(&self.channel, to);
            self.backlog
                .extend((!queue.waiting.is_empty()).then_some(to));
        }
    }

    /// Sends `piece` to each of the `ranks`, none of which is this one, and waits until all those sends have
    /// started. So a value that is encoded or passed on a piece at a time takes little memory.
    pub(super) fn pass(&mut self, ranks: &[Rank], piece: &[u8]) {
        ranks
            .iter()
            .for_each(|rank| self.push(*rank, [piece.to_vec()]));
        self.channel.active().wait(|| self.advance());
    }

    /// Sends the pieces that there is room for, and says whether none is left waiting.
    fn advance(&mut self) -> bool {
        self.backlog.retain(|rank| {
            self.queues.get_mut(rank).is_some_and(|queue| {
                queue.advance(&self.channel, *rank);
                !queue.waiting.is_empty()
            })
        });
        self.backlog.is_empty()
    }

    /// Replaces `piece` by the next from `source`, which may be this rank.
    pub(super) fn receive(&mut self, source: Rank, piece: &mut Vec<u8>) {
        let (channel, queue) = (self.channel, self.queues.get_mut(&source));
        if source == channel.rank() {
            *piece = queue
                .and_then(|own| own.waiting.pop_front())
                .unwrap_or_default();
            self.advance();
            return;
        }
        // The source is most likely receiving our pieces at the same pace, so some of those can be freed now.
        if let Some(queue) = queue {
            queue.advance(&channel, source);
        }
        channel.active().wait(|| {
            self.advance();
            channel.try_receive(source, piece)
        });
    }

    /// Waits until at most `left` pieces for `rank` have not gone yet, and frees the others.
    pub(super) fn drain(&mut self, rank: Rank, left: usize) {
        let channel = self.channel;
        channel.active().wait(|| {
            self.advance();
            let queue = self
                .queues
                .get_mut(&rank)
                .filter(|_| rank != channel.rank());
            queue.is_none_or(|queue| {
                queue.advance(&channel, rank);
                queue.waiting.len() + queue.under_way.len() <= left
            })
        });
    }

    /// Waits until `rank` has all its pieces.
    pub(super) fn finish(&mut self, rank: Rank) {
        self.drain(rank, 0);
        self.queues.remove(&rank);
    }
}
