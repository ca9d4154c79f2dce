//! Point-to-point messages of bytes, of any length.

use super::active::Active;
use super::comm::Comm;
use super::handles::datatype::{as_count, byte, source, target};
use super::request::Request;
use crate::layout::bytes::{Buffer, Bytes};
use mpi::ffi;
use mpi::point_to_point::Status;
use mpi::{Rank, Tag};
use std::cell::Cell;
use std::ffi::c_void;
use std::mem;

/// The tag of a collective's messages on a private communicator. Each call receives all of its own.
pub(crate) const IN_ORDER: Tag = 0;
/// The most bytes in one message. Open MPI on libfabric takes 2 GiB at most.
pub(crate) const LONGEST_MESSAGE: usize = 1 << 30;
/// No message has this tag there.
const UNUSED: Tag = 1;

thread_local! {
    /// Room for the requests of a [`Scope`], which saves allocating it.
    static SPARE: Cell<Vec<Request>> = const { Cell::new(Vec::new()) };
}

/// Requests on borrowed buffers. Dropping it waits for them, so it must never leave this file.
struct Scope<'a>(&'a Active, Vec<Request>);

impl<'a> Scope<'a> {
    #[inline]
    fn new(active: &'a Active) -> Self {
        Self(active, SPARE.try_with(Cell::take).unwrap_or_default())
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        self.1
            .drain(..)
            .for_each(|mut request| _ = request.advance(self.0, true));
        _ = SPARE.try_with(|spare| spare.set(mem::take(&mut self.1)));
    }
}

impl Comm<'_> {
    /// Sends and receives all these at once. Empty ones are left out, at both ends.
    pub(crate) fn exchange<'b>(
        &self,
        tag: Tag,
        sent: impl IntoIterator<Item = (Rank, &'b Bytes)>,
        received: impl IntoIterator<Item = (Rank, &'b mut Bytes)>,
    ) {
        let (mut scope, mut own) = (Scope::new(self.active), None);
        for (rank, bytes) in received.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            match rank == self.rank {
                true => own = Some(bytes),
                // SAFETY: the buffer is borrowed for longer than the scope lives.
                false => scope
                    .1
                    .push(unsafe { self.start_receive(rank, tag, bytes) }),
            }
        }
        let mut from_own: &Bytes = &[];
        for (rank, bytes) in sent.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            match rank == self.rank {
                true => from_own = bytes,
                // SAFETY: as above.
                false => scope.1.push(unsafe { self.start_send(rank, tag, bytes) }),
            }
        }
        own.unwrap_or_default().copy_from_slice(from_own);
    }

    /// Starts to send all these, runs `meanwhile`, and waits until they have gone.
    #[inline]
    pub(crate) fn sending<'b, R>(
        &self,
        tag: Tag,
        sent: impl IntoIterator<Item = (Rank, &'b Bytes)>,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        let mut scope = Scope::new(self.active);
        for (rank, bytes) in sent {
            // SAFETY: the buffer is borrowed for longer than the scope lives.
            scope.1.push(unsafe { self.start_send(rank, tag, bytes) });
        }
        meanwhile()
    }

    /// # Safety
    ///
    /// `bytes` must stay as they are until the request is complete.
    #[inline]
    pub(super) unsafe fn start_send(&self, to: Rank, tag: Tag, bytes: &Bytes) -> Request {
        // SAFETY: the caller's promise.
        as_count(bytes.len(), |len, datatype| unsafe {
            Request::start(self.world_rank(to), |request| {
                call!(MPI_Isend(
                    source(bytes),
                    len,
                    datatype,
                    to,
                    tag,
                    self.raw,
                    request
                ))
            })
        })
    }

    /// # Safety
    ///
    /// `bytes` must not be touched until the request is complete.
    #[inline]
    pub(super) unsafe fn start_receive(&self, from: Rank, tag: Tag, bytes: &mut Bytes) -> Request {
        // SAFETY: the caller's promise.
        as_count(bytes.len(), |len, datatype| unsafe {
            Request::start(self.world_rank(from), |request| {
                call!(MPI_Irecv(
                    target(bytes),
                    len,
                    datatype,
                    from,
                    tag,
                    self.raw,
                    request
                ))
            })
        })
    }

    /// Receives the next message of a collective, which must fit.
    #[inline]
    pub(crate) fn receive_into(&self, from: Rank, bytes: &mut Bytes) {
        // SAFETY: the buffer is borrowed until the request is complete.
        unsafe { self.start_receive(from, IN_ORDER, bytes) }.advance(self.active, true);
    }

    /// Receives the next message, if one has begun to arrive or `block` is set, at the address that
    /// `room` gives for its length. The source and the tag may be MPI's wildcards, as the probe keeps
    /// its message from other threads.
    fn receive_with(
        &self,
        from: Rank,
        tag: Tag,
        block: bool,
        room: impl FnOnce(usize) -> *mut c_void,
    ) -> Option<Status> {
        // SAFETY: all zeros are a status, and both callers in this file give room for that length.
        unsafe {
            let (mut message, mut status, mut len, mut found) =
                (ffi::RSMPI_MESSAGE_NULL, mem::zeroed(), 0, 0);
            self.active.wait(|| {
                call!(MPI_Improbe(
                    from,
                    tag,
                    self.raw,
                    &mut found,
                    &mut message,
                    &mut status
                ));
                self.active.awaits(|| self.world_rank(from));
                found != 0 || !block
            });
            (found != 0).then_some(())?;
            call!(MPI_Get_elements_x(&status, byte(), &mut len));
            let start = room(len as usize);
            let mut request = as_count(len as usize, |len, datatype| {
                Request::start(None, |request| {
                    call!(MPI_Imrecv(start, len, datatype, &mut message, request))
                })
            });
            request.advance(self.active, true);
            Some(Status::from_raw(status))
        }
    }

    /// The next message, which may hold padding, and so is no `Vec<u8>`.
    #[cold]
    pub(super) fn receive_any_bytes(&self, from: Rank, tag: Tag) -> Buffer {
        let mut bytes = Buffer::default();
        self.receive_with(from, tag, true, |len| {
            bytes.reset(len);
            target(bytes.get_mut())
        });
        bytes
    }

    /// Whether such a message has arrived.
    pub(crate) fn has_message(&self, from: Rank, tag: Tag) -> bool {
        let mut found = 0;
        // SAFETY: a probe only writes its flag.
        unsafe {
            call!(MPI_Iprobe(
                from,
                tag,
                self.raw,
                &mut found,
                ffi::RSMPI_STATUS_IGNORE
            ))
        };
        found != 0
    }
}

impl Comm<'_> {
    /// Waits for something that MPI knows nothing of. This must be a private communicator.
    ///
    /// Testing a receive that never completes lets MPI move this rank's other messages, which a rank
    /// that we are waiting for may need first. A probe would not: one that finds a message returns at
    /// once, and one for this rank's own messages never reaches Omni-Path's network. The receive only
    /// lasts as long as the wait, so none is pending when a communicator is freed or MPI finalized.
    pub(super) fn wait_outside_mpi(&self, mut is_done: impl FnMut() -> bool) {
        // SAFETY: there are no bytes.
        let mut idle = unsafe {
            Request::start(None, |request| {
                call!(MPI_Irecv(
                    target(&mut []),
                    0,
                    byte(),
                    self.rank,
                    UNUSED,
                    self.raw,
                    request
                ))
            })
        };
        self.active.wait(|| is_done() || idle.is_done(self.active));
        idle.cancel();
    }
}

#[cfg(feature = "merge")]
pub(crate) use owned::{OwnedSend, any_tag};

/// What only serde values need.
#[cfg(feature = "merge")]
mod owned {
    use super::*;
    use crate::layout::bytes::bytes_of;

    pub(crate) fn any_tag() -> Tag {
        // SAFETY: a constant of the library.
        unsafe { ffi::RSMPI_ANY_TAG }
    }

    /// A send that owns its bytes. If it is never completed, they leak.
    pub(crate) struct OwnedSend {
        request: Request,
        bytes: mem::ManuallyDrop<Vec<u8>>,
    }

    impl OwnedSend {
        /// Whether it is complete, after waiting for that if `block` is set.
        pub(crate) fn advance(&mut self, active: &Active, block: bool) -> bool {
            let is_done = self.request.advance(active, block);
            if is_done {
                *self.bytes = Vec::new();
            }
            is_done
        }
    }

    impl Comm<'_> {
        /// Replaces `bytes` by the next message, if one has begun to arrive or `block` is set.
        pub(crate) fn receive(
            &self,
            from: Rank,
            tag: Tag,
            bytes: &mut Vec<u8>,
            block: bool,
        ) -> Option<Status> {
            self.receive_with(from, tag, block, |len| {
                // Never empty, so that the address is a real one.
                bytes.reserve_exact(len.max(1).saturating_sub(bytes.len()));
                bytes.resize(len, 0);
                bytes.as_mut_ptr().cast()
            })
        }

        pub(crate) fn send(&self, to: Rank, tag: Tag, bytes: &[u8]) {
            self.sending(tag, [(to, bytes_of(bytes))], || ());
        }

        pub(crate) fn send_later(&self, to: Rank, tag: Tag, bytes: Vec<u8>) -> OwnedSend {
            // SAFETY: the bytes stay on the heap until the request is complete.
            let request = unsafe { self.start_send(to, tag, bytes_of(&bytes)) };
            OwnedSend {
                request,
                bytes: mem::ManuallyDrop::new(bytes),
            }
        }
    }
}
