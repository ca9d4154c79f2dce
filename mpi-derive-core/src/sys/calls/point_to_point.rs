//! Point-to-point messages of bytes, of any length.

use crate::layout::bytes::Bytes;
use crate::sys::comm::communicator::Comm;
use crate::sys::handles::datatype::{as_count, byte, source, target};
use mpi::ffi::{self, MPI_Request};
use mpi::point_to_point::Status;
use mpi::{Rank, Tag};
use std::mem;

/// The tag of a collective's messages on a private communicator. Each call receives all of its own.
pub(crate) const IN_ORDER: Tag = 0;

/// One rank's part of [`Comm::exchange`].
pub(crate) type Part<B> = (Rank, B);

impl Comm<'_> {
    /// Sends and receives all these at once. Empty parts are left out, at both ends.
    pub(crate) fn exchange<'b>(
        &self,
        sent: impl Iterator<Item = Part<&'b Bytes>>,
        received: impl Iterator<Item = Part<&'b mut Bytes>>,
    ) {
        let sent: Vec<_> = sent.filter(|(_, bytes)| !bytes.is_empty()).collect();
        let received: Vec<_> = received.filter(|(_, bytes)| !bytes.is_empty()).collect();
        let mut requests = Vec::with_capacity(sent.len() + received.len());
        // SAFETY: the buffers are borrowed until every request is complete.
        unsafe {
            requests.extend(
                received
                    .into_iter()
                    .map(|(rank, bytes)| self.start_receive(rank, IN_ORDER, bytes)),
            );
            requests.extend(
                sent.into_iter()
                    .map(|(rank, bytes)| self.start_send(rank, IN_ORDER, bytes)),
            );
            requests
                .iter_mut()
                .for_each(|request| _ = advance(request, true));
        }
    }

    /// # Safety
    ///
    /// `bytes` must stay as they are until the request is complete.
    #[inline]
    pub(in crate::sys) unsafe fn start_send(
        &self,
        to: Rank,
        tag: Tag,
        bytes: &Bytes,
    ) -> MPI_Request {
        // SAFETY: the caller's promise.
        as_count(bytes.len(), |len, datatype| unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Isend(
                source(bytes),
                len,
                datatype,
                to,
                tag,
                self.raw,
                &mut request
            ));
            request
        })
    }

    /// # Safety
    ///
    /// `bytes` must not be touched until the request is complete.
    #[inline]
    pub(in crate::sys) unsafe fn start_receive(
        &self,
        from: Rank,
        tag: Tag,
        bytes: &mut Bytes,
    ) -> MPI_Request {
        // SAFETY: the caller's promise.
        as_count(bytes.len(), |len, datatype| unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Irecv(
                target(bytes),
                len,
                datatype,
                from,
                tag,
                self.raw,
                &mut request
            ));
            request
        })
    }

    /// Replaces `bytes` by the next message. The source and the tag may be MPI's wildcards, as the
    /// probe keeps its message from other threads.
    pub(crate) fn receive(&self, from: Rank, tag: Tag, bytes: &mut Vec<u8>) -> Status {
        // SAFETY: all zeros are a status, and the buffer is sized for the probed message.
        unsafe {
            let (mut message, mut status, mut len) = (ffi::RSMPI_MESSAGE_NULL, mem::zeroed(), 0);
            call!(MPI_Mprobe(from, tag, self.raw, &mut message, &mut status));
            call!(MPI_Get_elements_x(&status, byte(), &mut len));
            // Never empty, so that the address is a real one.
            bytes.reserve_exact((len as usize).max(1).saturating_sub(bytes.len()));
            bytes.resize(len as usize, 0);
            as_count(bytes.len(), |len, datatype| {
                call!(MPI_Mrecv(
                    bytes.as_mut_ptr().cast(),
                    len,
                    datatype,
                    &mut message,
                    &mut status
                ));
            });
            Status::from_raw(status)
        }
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

/// Whether `request` is complete, after waiting for that if `block` is set.
///
/// # Safety
///
/// `request` must be null, or one that was started and whose buffers are still there.
#[inline]
pub(in crate::sys) unsafe fn advance(request: &mut MPI_Request, block: bool) -> bool {
    let mut done = 1;
    // SAFETY: the caller's promise.
    unsafe {
        if block {
            call!(MPI_Wait(request, ffi::RSMPI_STATUS_IGNORE));
        } else {
            call!(MPI_Test(request, &mut done, ffi::RSMPI_STATUS_IGNORE));
        }
    }
    done != 0
}

#[cfg(feature = "merge")]
pub(crate) use pieces::{Sending, any_tag};

/// What only streams of serde values need.
#[cfg(feature = "merge")]
mod pieces {
    use super::*;
    use crate::layout::bytes::bytes_of;
    use std::marker::PhantomData;

    pub(crate) fn any_tag() -> Tag {
        // SAFETY: a constant of the library.
        unsafe { ffi::RSMPI_ANY_TAG }
    }

    /// A send that owns its bytes. Dropping it waits.
    pub(crate) struct Sending<'a> {
        request: MPI_Request,
        _bytes: Vec<u8>,
        comm: PhantomData<Comm<'a>>,
    }

    impl Sending<'_> {
        pub(crate) fn is_done(&mut self) -> bool {
            // SAFETY: the request owns its buffer.
            unsafe { advance(&mut self.request, false) }
        }
    }

    impl Drop for Sending<'_> {
        fn drop(&mut self) {
            // SAFETY: the request owns its buffer.
            unsafe { advance(&mut self.request, true) };
        }
    }

    impl<'a> Comm<'a> {
        pub(crate) fn send(&self, to: Rank, tag: Tag, bytes: &[u8]) {
            // SAFETY: the buffer has that many bytes.
            as_count(bytes.len(), |len, datatype| unsafe {
                call!(MPI_Send(
                    source(bytes_of(bytes)),
                    len,
                    datatype,
                    to,
                    tag,
                    self.raw
                ));
            });
        }

        pub(crate) fn send_later(&self, to: Rank, bytes: Vec<u8>) -> Sending<'a> {
            Sending {
                // SAFETY: the bytes stay on the heap until the request is dropped, which waits.
                request: unsafe { self.start_send(to, IN_ORDER, bytes_of(&bytes)) },
                _bytes: bytes,
                comm: PhantomData,
            }
        }
    }
}
