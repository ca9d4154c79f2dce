//! MPI's requests, and the two ways to keep their buffers alive: a [`Scope`] borrows them, and an
//! [`Owned`] owns one. No other type holds a request.

use super::active::Active;
use super::comm::Comm;
use super::handles::datatype::{
    DatatypeHandle, OperationHandle, block, byte, count, source, target,
};
use crate::layout::bytes::{Buffer, Bytes, WORD, bytes_of};
use mpi::ffi::{self, MPI_Request};
use mpi::{Rank, Tag};
use std::cell::Cell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem;

/// The most bytes in one message. More go in several, as Open MPI on libfabric stops at 2 GiB.
pub(crate) const LONGEST_MESSAGE: usize = 1 << 30;

/// Requests that are not known to be complete, each with the world's number for its peer.
pub(crate) struct Requests(VecDeque<(MPI_Request, Option<Rank>)>);

// SAFETY: a handle only names an object of MPI's, and using one takes an `Active`.
unsafe impl Send for Requests {}

impl Requests {
    pub(super) const NONE: Self = Self(VecDeque::new());

    /// Adds the request that `start` writes to the address that it is given.
    #[inline]
    pub(super) fn start(&mut self, peer: Option<Rank>, start: impl FnOnce(*mut MPI_Request)) {
        // SAFETY: a constant of the library.
        let mut raw = unsafe { ffi::RSMPI_REQUEST_NULL };
        start(&mut raw);
        self.0.push_back((raw, peer));
    }

    /// # Safety
    ///
    /// `bytes` must stay as they are until the requests are complete.
    #[inline]
    unsafe fn send(&mut self, comm: &Comm, to: Rank, tag: Tag, bytes: &Bytes) {
        for part in bytes.chunks(LONGEST_MESSAGE) {
            let (start, len) = (source(part), count(part.len()));
            // SAFETY: the part has that many bytes, which the caller leaves alone.
            self.start(comm.world_rank(to), |request| unsafe {
                call!(MPI_Isend(start, len, byte(), to, tag, comm.raw, request))
            });
        }
    }

    /// # Safety
    ///
    /// `bytes` must not be touched until the requests are complete.
    #[inline]
    unsafe fn receive(&mut self, comm: &Comm, from: Rank, tag: Tag, bytes: &mut Bytes) {
        for part in bytes.chunks_mut(LONGEST_MESSAGE) {
            let (start, len) = (target(part), count(part.len()));
            // SAFETY: the part has that many bytes, which the caller leaves to MPI.
            self.start(comm.world_rank(from), |request| unsafe {
                call!(MPI_Irecv(start, len, byte(), from, tag, comm.raw, request))
            });
        }
    }

    /// Lets MPI make progress, and says whether all are complete.
    #[inline]
    pub(super) fn is_done(&mut self, active: &Active) -> bool {
        let mut test = |(raw, peer): &mut (MPI_Request, Option<Rank>)| {
            let mut is_done = 0;
            // SAFETY: the request is active, and whoever started it keeps its buffers.
            unsafe {
                let status = ffi::RSMPI_STATUS_IGNORE;
                // MPICH's `MPI_Test` makes progress even if the request is complete. Over TCP, doing so
                // while another rank is in `MPI_Finalize` hangs that call on MPICH 4.0.
                if !active.library.is_mpich {
                    call!(MPI_Test(raw, &mut is_done, status));
                } else {
                    call!(MPI_Request_get_status(*raw, &mut is_done, status));
                    (is_done != 0).then(|| call!(MPI_Wait(raw, status)));
                }
            }
            active.awaits(|| peer.filter(|_| is_done == 0));
            is_done != 0
        };
        // Sends are started last and tend to be complete first. Receives come in their order.
        while self.0.len() > 1 && self.0.back_mut().is_some_and(&mut test) {
            self.0.pop_back();
        }
        while self.0.front_mut().is_some_and(&mut test) {
            self.0.pop_front();
        }
        self.0.is_empty()
    }

    /// Tests all these `lists` in one call, and takes the complete requests off them.
    pub(super) fn test_all(_: &Active, lists: Vec<&mut Self>) {
        let mut all = Vec::from_iter(lists.iter().flat_map(|list| &list.0).map(|(raw, _)| *raw));
        let (mut places, mut done) = (vec![0; all.len()], 0);
        // SAFETY: there is a place for each request, and whoever started one keeps its buffers. MPI
        // overwrites the complete ones with null.
        let null = unsafe {
            let (len, statuses) = (count(all.len()), ffi::RSMPI_STATUSES_IGNORE);
            call!(MPI_Testsome(
                len,
                all.as_mut_ptr(),
                &mut done,
                places.as_mut_ptr(),
                statuses
            ));
            ffi::RSMPI_REQUEST_NULL
        };
        let mut all = all.into_iter();
        for list in lists {
            list.0.retain(|_| all.next() != Some(null));
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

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
        for (raw, _) in &mut self.requests.0 {
            // SAFETY: the request is active, and stays on the list until it is complete.
            unsafe { call!(MPI_Cancel(raw)) };
        }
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

/// A buffer on the heap, with the requests that use it. While there are any, the buffer is out of
/// reach, and dropping this leaks it.
pub(crate) struct Owned<B: Default> {
    requests: Requests,
    buffer: B,
}

impl<B: Default> Owned<B> {
    fn new(buffer: B) -> Self {
        Self {
            requests: Requests::NONE,
            buffer,
        }
    }

    /// Lets MPI make progress, and says whether the buffer is free again.
    #[inline]
    pub(crate) fn is_done(&mut self, active: &Active) -> bool {
        self.requests.is_done(active)
    }

    #[inline]
    pub(crate) fn wait(&mut self, active: &Active) {
        active.wait(|| self.is_done(active));
    }

    /// Whether that is known already.
    #[inline]
    pub(crate) fn is_free(&self) -> bool {
        self.requests.is_empty()
    }

    pub(crate) fn requests(&mut self) -> &mut Requests {
        &mut self.requests
    }

    #[inline]
    pub(crate) fn get(&self) -> &B {
        assert!(self.is_free());
        &self.buffer
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut B {
        assert!(self.is_free());
        &mut self.buffer
    }
}

impl<B: Default> Default for Owned<B> {
    fn default() -> Self {
        Self::new(B::default())
    }
}

impl<B: Default> Drop for Owned<B> {
    fn drop(&mut self) {
        if !self.is_free() {
            mem::forget(mem::take(&mut self.buffer));
        }
    }
}

impl Owned<()> {
    /// Starts an `MPI_Ibarrier`.
    pub(crate) fn barrier(comm: &Comm) -> Self {
        let mut barrier = Self::default();
        // SAFETY: the call has no buffer.
        (barrier.requests).start(None, |request| unsafe {
            call!(MPI_Ibarrier(comm.raw, request))
        });
        barrier
    }
}

#[cfg(feature = "merge")]
impl Owned<Vec<u8>> {
    /// Starts to send `bytes`, which must not be empty.
    pub(crate) fn sending(comm: &Comm, to: Rank, tag: Tag, bytes: Vec<u8>) -> Self {
        let mut owned = Self::new(bytes);
        // SAFETY: the bytes are on the heap, where `Owned` keeps them as they are.
        unsafe { (owned.requests).send(comm, to, tag, bytes_of(&owned.buffer)) };
        owned
    }
}

impl Owned<Buffer> {
    /// Starts to send the buffer in two messages: up to `cut`, and any rest.
    #[inline]
    pub(crate) fn send(&mut self, comm: &Comm, to: Rank, tag: Tag, cut: usize) {
        assert!(self.is_free());
        let bytes = self.buffer.get();
        let (first, rest) = bytes.split_at(cut.min(bytes.len()));
        for part in [first, rest] {
            // SAFETY: the bytes are on the heap, where `Owned` keeps them as they are.
            unsafe { self.requests.send(comm, to, tag, part) };
        }
    }

    /// Starts to send the buffer as one crossed [`block`], which a receive of bytes gets in order, with padding after it.
    pub(crate) fn send_as_block(&mut self, comm: &Comm, to: Rank, tag: Tag) {
        let (datatype, size) = block(comm.active, self.get().get().len());
        self.buffer.resize(size);
        // The datatype crosses them back.
        self.buffer.get_mut()[..2 * WORD].rotate_left(WORD);
        let start = source(self.buffer.get());
        // SAFETY: the buffer has the size of the datatype, and `Owned` keeps it as it is.
        self.requests.start(comm.world_rank(to), |request| unsafe {
            call!(MPI_Isend(start, 1, datatype.0, to, tag, comm.raw, request))
        });
    }

    /// Starts to receive messages of at most these `lens`, one after another, from `start` on.
    #[inline]
    pub(crate) fn receive(
        &mut self,
        comm: &Comm,
        from: Rank,
        tag: Tag,
        start: usize,
        lens: impl IntoIterator<Item = usize>,
    ) {
        assert!(self.is_free());
        let mut rest = &mut self.buffer.get_mut()[start..];
        for len in lens {
            let part = rest.split_off_mut(..len).expect("there is room");
            // SAFETY: the parts are apart and on the heap, where `Owned` keeps them out of reach.
            unsafe { self.requests.receive(comm, from, tag, part) };
        }
    }
}

impl Owned<[Buffer; 2]> {
    /// Starts an `MPI_Iallreduce` of the first buffer into the second. It is never in place, for which
    /// Open MPI has only its slowest algorithm.
    ///
    /// # Safety
    ///
    /// The datatype must be `size` bytes, and the operation sound on whatever other ranks start.
    pub(crate) unsafe fn all_reduce(
        comm: &Comm,
        (datatype, size): (DatatypeHandle, usize),
        operation: OperationHandle,
        buffers: [Buffer; 2],
    ) -> Self {
        let mut owned = Self::new(buffers);
        let [sent, result] = &mut owned.buffer;
        assert_eq!(sent.get().len(), result.get().len());
        let len = count(sent.get().len() / size);
        let (send, receive) = (source(sent.get()), target(result.get_mut()));
        // SAFETY: both buffers have `len` of the datatype, and `Owned` keeps them out of reach.
        owned.requests.start(None, |request| unsafe {
            call!(MPI_Iallreduce(
                send,
                receive,
                len,
                datatype.0,
                operation.0,
                comm.raw,
                request
            ))
        });
        owned
    }
}
