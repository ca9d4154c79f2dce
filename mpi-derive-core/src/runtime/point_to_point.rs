//! Messages of bytes between two ranks, which are complete when the function returns.

use super::comm::Comm;
use crate::layout::bytes::Bytes;
use mpi::{Rank, Tag};
use std::mem::{self, MaybeUninit};

/// The tag of a collective's messages on a channel. Each call receives all of its own (I9).
pub(crate) const IN_ORDER: Tag = 0;
/// No message has this tag on a channel.
const UNUSED: Tag = 1;

/// The longest message that UCX, which many clusters' MPIs use, sends without a handshake. A message of this length
/// takes a third of the time of one that is just longer.
pub(crate) const EAGER: usize = 8 << 10;
/// The most sends that an exchange has under way at once. In a dense exchange each rank starts with the rank after
/// its own, so about as many messages arrive at a rank at once.
const MOST_SENDS: usize = 32;

impl Comm<'_> {
    /// Posts a receive for each slice in `received`, sends the slices in `sent` in their order, and waits for all.
    /// The communicator must be a channel. Both ends leave out empty slices, and a slice for this rank itself is
    /// copied.
    ///
    /// # Safety
    ///
    /// The ranks must be in step (I9). For each slice that one rank sends, its receiver must pass one of the same
    /// length, in the same order and within the same call of the user's. Otherwise a later call would take those
    /// bytes for its own.
    pub(crate) unsafe fn exchange<'b>(
        &self,
        sent: impl IntoIterator<Item = (Rank, &'b Bytes)>,
        received: impl IntoIterator<Item = (Rank, &'b mut Bytes)>,
    ) {
        self.scope(|scope| {
            let (mut from_own, mut to_own): (&Bytes, &mut Bytes) = (&[], &mut []);
            for (rank, bytes) in received {
                if rank == self.rank {
                    to_own = bytes
                } else {
                    scope.receive(rank, IN_ORDER, bytes)
                }
            }
            let mut sent = sent
                .into_iter()
                .filter(|(_, bytes)| !bytes.is_empty())
                .peekable();
            // Every rank has posted its receives before it waits for a send.
            while sent.peek().is_some() {
                self.scope(|scope| {
                    for (rank, bytes) in sent.by_ref().take(MOST_SENDS) {
                        if rank == self.rank {
                            from_own = bytes
                        } else {
                            scope.send(rank, IN_ORDER, bytes)
                        }
                    }
                    if !from_own.is_empty() {
                        mem::take(&mut to_own).copy_from_slice(mem::take(&mut from_own));
                    }
                });
            }
            assert!(to_own.is_empty(), "this rank sends itself what it expects");
        });
    }

    /// Waits for a condition that MPI knows nothing of, such as a flag in shared memory. The communicator must be a
    /// channel.
    ///
    /// Meanwhile it tests a receive that never completes. That lets MPI move this rank's other messages, which the
    /// awaited rank may need first. A probe would not do: one that finds a message returns at once, and one for
    /// this rank's own messages never reaches Omni-Path's network. The receive is cancelled after the wait, so none
    /// is pending when a communicator is freed or MPI is finalized.
    pub(super) fn wait_outside_mpi(&self, mut is_done: impl FnMut() -> bool) {
        let mut room = [MaybeUninit::uninit()];
        self.scope(|scope| {
            scope.receive(self.rank, UNUSED, &mut room);
            self.active.wait(|| is_done() || scope.is_done());
            scope.cancel();
        });
    }

    /// Lets MPI move this rank's other messages once, as [`Self::wait_outside_mpi`] does. It is for a condition that
    /// is polled by a wait, and adds nothing to that wait's description.
    #[cold]
    pub(crate) fn make_progress(&self) {
        let (description, mut has_tested) = (self.active.waiting_for.take(), false);
        self.wait_outside_mpi(|| mem::replace(&mut has_tested, true));
        self.active.waiting_for.replace(description);
    }
}
