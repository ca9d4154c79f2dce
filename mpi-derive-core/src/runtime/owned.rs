//! Requests that own their buffer, and so may outlast the call that starts them.

use super::active::Active;
use super::arguments::{source, target};
use super::comm::Comm;
use super::request::{Requests, ToTest};
use super::waiting_for::WhichRanks;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{bytes_of, bytes_of_values};
use crate::sys::handles::datatype::{DatatypeHandle, OperationHandle, count};
use mpi::{Rank, Tag};
use std::mem;

/// A buffer on the heap, with the requests that use it. While a request is pending, the buffer is out of reach, and
/// dropping the `Owned` leaks it.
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

    /// Whether no request is pending. It does not call MPI.
    #[inline]
    pub(crate) fn is_free(&self) -> bool {
        self.requests.is_empty()
    }

    pub(crate) fn requests(&mut self) -> ToTest<'_> {
        ToTest(&mut self.requests)
    }

    /// Whether the first request is known to be complete, while others are not.
    pub(crate) fn is_past_first(&self) -> bool {
        self.requests.is_past_first()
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

    /// Waits for the barrier, which was started on `comm`.
    pub(crate) fn wait(&mut self, comm: &Comm) {
        comm.active.wait(|| {
            comm.describe_wait(WhichRanks::All);
            self.is_done(comm.active)
        });
    }
}

impl Owned<Vec<u8>> {
    /// Starts to send `bytes`, which must not be empty.
    pub(crate) fn sending(comm: &Comm, to: Rank, tag: Tag, bytes: Vec<u8>) -> Self {
        let mut owned = Self::new(bytes);
        // SAFETY: the bytes are on the heap, where `Owned` keeps them unchanged until the request is complete (I6).
        unsafe { (owned.requests).send(comm, to, tag, bytes_of(&owned.buffer)) };
        owned
    }

    /// Starts to receive the `len` bytes that another rank is [`sending`](Self::sending).
    pub(crate) fn receiving(comm: &Comm, from: Rank, tag: Tag, len: usize) -> Self {
        let mut owned = Self::new(vec![0; len]);
        // SAFETY: any bytes that arrive are `u8`s.
        let room = unsafe { bytes_of_values(&mut owned.buffer) };
        // SAFETY: the room is on the heap, where `Owned` keeps it out of reach until the request is complete (I6).
        unsafe { (owned.requests).receive(comm, from, tag, room) };
        owned
    }
}

impl Owned<Buffer> {
    /// Starts to send the start of the buffer, as one message for each of the `lens`.
    #[inline]
    pub(crate) fn send(
        &mut self,
        comm: &Comm,
        to: Rank,
        tag: Tag,
        lens: impl IntoIterator<Item = usize>,
    ) {
        assert!(self.is_free());
        let mut rest = self.buffer.get();
        for len in lens {
            let part = rest.split_off(..len).expect("the buffer has the bytes");
            // SAFETY: the bytes are on the heap, where `Owned` keeps them unchanged until the request is complete
            // (I6).
            unsafe { self.requests.send(comm, to, tag, part) };
        }
    }

    /// Starts to receive one message for each of the `lens`, of at most that length. They fill the buffer one after
    /// another, from `start` on.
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
            // SAFETY: the parts are apart and on the heap, where `Owned` keeps them out of reach (I6).
            unsafe { self.requests.receive(comm, from, tag, part) };
        }
    }
}

impl Owned<[Buffer; 2]> {
    /// Cuts the first buffer into parts of `part` bytes, and starts an `MPI_Iallreduce` of each into the same place
    /// of the second buffer. We avoid `MPI_IN_PLACE`, for which Open MPI has only its slowest algorithm.
    ///
    /// # Safety
    ///
    /// The datatype must be `size` bytes, and the operation sound on whatever other ranks start.
    pub(crate) unsafe fn all_reduce(
        comm: &Comm,
        (datatype, size): (DatatypeHandle, usize),
        operation: OperationHandle,
        buffers: [Buffer; 2],
        part: usize,
    ) -> Self {
        let mut owned = Self::new(buffers);
        let [sent, result] = &mut owned.buffer;
        let results = result.get_mut()[..sent.get().len()].chunks_mut(part);
        for (sent, result) in sent.get().chunks(part).zip(results) {
            let (send, receive, len) = (source(sent), target(result), count(sent.len() / size));
            // SAFETY: both parts have `len` of the datatype, and `Owned` keeps them out of reach (I6).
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
        }
        owned
    }
}
