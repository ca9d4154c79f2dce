//! Requests on borrowed buffers.

use super::comm::Comm;
use super::request::Requests;
use crate::layout::bytes::Bytes;
use mpi::{Rank, Tag};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem;

thread_local! {
    /// Lists that scopes have used, which saves allocating them. A check has one scope inside another.
    static SPARE: [Cell<Requests>; 2] = const { [const { Cell::new(Requests::NONE) }; 2] };
}

/// Messages from and into buffers that are borrowed for `'b`. Empty ones are left out, at both ends.
///
/// Only [`Comm::scope`] makes one, and only lends it, so it can't be forgotten.
pub(crate) struct Scope<'a, 'b> {
    comm: Comm<'a>,
    requests: Requests,
    buffers: PhantomData<fn(&'b ()) -> &'b ()>,
}

impl<'a> Comm<'a> {
    /// Runs `work`, and then waits for the messages that it has started.
    #[inline]
    pub(crate) fn scope<'b, R>(&self, work: impl FnOnce(&mut Scope<'a, 'b>) -> R) -> R {
        let spare =
            |[first, second]: &[Cell<Requests>; 2]| first.replace(second.replace(Requests::NONE));
        work(&mut Scope {
            comm: *self,
            requests: SPARE.try_with(spare).unwrap_or(Requests::NONE),
            buffers: PhantomData,
        })
    }
}

impl<'b> Scope<'_, 'b> {
    #[inline]
    pub(crate) fn send(&mut self, to: Rank, tag: Tag, bytes: &'b Bytes) {
        // SAFETY: the bytes are borrowed until after the scope has been dropped, which waits.
        unsafe { self.requests.send(&self.comm, to, tag, bytes) }
    }

    /// The message may be shorter than `bytes`, but must not be longer.
    #[inline]
    pub(crate) fn receive(&mut self, from: Rank, tag: Tag, bytes: &'b mut Bytes) {
        // SAFETY: as for a send, and the borrow is exclusive.
        unsafe { self.requests.receive(&self.comm, from, tag, bytes) }
    }

    /// Lets MPI make progress, and says whether all the messages so far are complete.
    #[inline]
    pub(crate) fn is_done(&mut self) -> bool {
        self.requests.is_done(self.comm.active)
    }

    /// Ends receives for which no message will come.
    pub(super) fn cancel(&mut self) {
        self.requests.cancel();
    }
}

impl Drop for Scope<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        let active = self.comm.active;
        active.wait(|| self.requests.is_done(active));
        let list = mem::replace(&mut self.requests, Requests::NONE);
        _ = SPARE.try_with(|[first, second]| second.set(first.replace(list)));
    }
}
