//! Requests on borrowed buffers.

use super::comm::Comm;
use super::request::Requests;
use super::waiting_for::WhichRanks;
use crate::layout::bytes::Bytes;
use mpi::{Rank, Tag};
use std::marker::PhantomData;

/// Sends and receives on buffers that are borrowed for `'b`. Both ends leave out empty buffers.
///
/// Only [`Comm::scope`] makes a scope, and only lends it. So its destructor always runs, and waits.
pub(crate) struct Scope<'a, 'b> {
    comm: Comm<'a>,
    requests: Requests,
    buffers: PhantomData<fn(&'b ()) -> &'b ()>,
}

impl<'a> Comm<'a> {
    /// Runs `work`, and then waits for the messages that it has started.
    #[inline(always)]
    pub(crate) fn scope<'b, R>(&self, work: impl FnOnce(&mut Scope<'a, 'b>) -> R) -> R {
        work(&mut Scope {
            comm: *self,
            requests: Requests::NONE,
            buffers: PhantomData,
        })
    }
}

impl<'b> Scope<'_, 'b> {
    #[inline(always)]
    pub(crate) fn send(&mut self, to: Rank, tag: Tag, bytes: &'b Bytes) {
        // SAFETY: the bytes stay borrowed until the scope is dropped, and its destructor waits for the send (I6).
        unsafe { self.requests.send(&self.comm, to, tag, bytes) }
    }

    /// Starts a receive. The message may be shorter than `bytes`, but must not be longer.
    #[inline(always)]
    pub(crate) fn receive(&mut self, from: Rank, tag: Tag, bytes: &'b mut Bytes) {
        // SAFETY: the bytes stay borrowed mutably until the scope is dropped, and its destructor waits for the
        // receive (I6).
        unsafe { self.requests.receive(&self.comm, from, tag, bytes) }
    }

    /// Lets MPI make progress, and says whether all the messages so far are complete.
    #[inline(always)]
    pub(crate) fn is_done(&mut self) -> bool {
        let is_done = self.requests.is_done(self.comm.active);
        if !is_done {
            // Before its ranks have met, a call only uses a scope for its check, which waits for all ranks.
            self.comm.describe_wait(WhichRanks::All);
        }
        is_done
    }

    /// Ends receives for which no message will come.
    pub(super) fn cancel(&mut self) {
        self.requests.cancel();
    }
}

impl Drop for Scope<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        let active = self.comm.active;
        active.wait(
            #[inline(always)]
            || self.is_done(),
        );
    }
}
