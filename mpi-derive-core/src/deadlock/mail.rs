//! Texts between a rank and its neighbours in a tree. Nothing here waits.
//!
//! We don't use a non-blocking collective, as one that stays open while a rank computes would be polled in every
//! MPI call. A text goes as two messages: its length, and then its bytes.

use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::owned::Owned;
use crate::runtime::point_to_point::IN_ORDER;
use mpi::Rank;
use std::mem;
use std::ops::Range;

const CHILDREN: Rank = 8;

pub(super) fn parent(comm: &Comm) -> Option<Rank> {
    (comm.rank > 0).then(|| (comm.rank - 1) / CHILDREN)
}

pub(super) fn children(comm: &Comm) -> Range<Rank> {
    let first_of = |rank: Rank| (rank.saturating_mul(CHILDREN).saturating_add(1)).min(comm.size);
    first_of(comm.rank)..first_of(comm.rank + 1)
}

/// Whether `rank` is `top`, or below it in the tree.
pub(super) fn is_in_branch(top: Rank, mut rank: Rank) -> bool {
    while rank > top {
        rank = (rank - 1) / CHILDREN;
    }
    rank == top
}

#[derive(Default)]
pub(super) struct Mail {
    outgoing: Vec<Owned<Vec<u8>>>,
    incoming: Owned<Vec<u8>>,
    awaited: Awaited,
}

/// What the posted receive is for.
#[derive(Default)]
enum Awaited {
    #[default]
    Nothing,
    Length,
    Text,
}

impl Mail {
    pub(super) fn send(&mut self, comm: &Comm, to: Rank, text: &str) {
        self.is_sent(comm.active);
        for bytes in [&text.len().to_ne_bytes(), text.as_bytes()] {
            (self.outgoing).push(Owned::sending(comm, to, IN_ORDER, bytes.to_vec()));
        }
    }

    /// Frees the texts that have gone, and says whether all have.
    pub(super) fn is_sent(&mut self, active: &Active) -> bool {
        self.outgoing.retain_mut(|send| !send.is_done(active));
        self.outgoing.is_empty()
    }

    /// The next text `from` that rank, if it has come. Until it has, the caller must not ask for a text from
    /// another rank.
    pub(super) fn receive(&mut self, comm: &Comm, from: Rank) -> Option<String> {
        while self.incoming.is_done(comm.active) {
            let bytes = mem::take(self.incoming.get_mut());
            let (len, next) = match mem::take(&mut self.awaited) {
                Awaited::Nothing => (size_of::<usize>(), Awaited::Length),
                Awaited::Length => (bytemuck::pod_read_unaligned(&bytes), Awaited::Text),
                Awaited::Text => return Some(String::from_utf8_lossy(&bytes).into_owned()),
            };
            self.incoming = Owned::receiving(comm, from, IN_ORDER, len);
            self.awaited = next;
        }
        None
    }
}
