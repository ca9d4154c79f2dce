//! Point-to-point messages of bytes, of any length.

use super::active::Active;
use super::comm::Comm;
use super::handles::datatype::{Datatype, byte, source, target};
use super::raw_request::Request;
use crate::layout::bytes::{Buffer, Bytes};
use mpi::ffi;
use mpi::point_to_point::Status;
use mpi::{Rank, Tag};
use std::cell::Cell;
use std::ffi::c_void;
use std::mem;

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

/// What only serde values need.
#[cfg(feature = "merge")]
mod owned {
    use super::*;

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
    }
}

/// Calls `work` with a count and a datatype that make up `len` bytes, however many those are.
#[inline]
fn as_count<R>(len: usize, work: impl FnOnce(std::ffi::c_int, ffi::MPI_Datatype) -> R) -> R {
    match std::ffi::c_int::try_from(len) {
        Ok(len) => work(len, byte()),
        Err(_) => work(1, Datatype::bytes(len).commit().raw()),
    }
}
