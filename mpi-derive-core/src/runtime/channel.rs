//! Point-to-point messages on a private duplicate of a communicator, where no receive of the
//! user's can match them.
//!
//! MPICH has about 2,000 communicators, so a duplicate is made on first use and freed with its parent.

use super::comm::Comm;
use super::handle::count;
use super::library::never_copy;
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

/// The key of the attribute that holds a boxed duplicate.
static KEY: OnceLock<c_int> = OnceLock::new();

pub(crate) struct Channel<'a> {
    parent: &'a Comm<'a>,
    raw: MPI_Comm,
}

/// The two ends of a message.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    /// Between this rank and that one.
    Peer(Rank),
    /// From that rank to all others.
    Broadcast(Rank),
}

impl<'a> Channel<'a> {
    /// Collective on first use.
    pub(crate) fn of(parent: &'a Comm<'a>) -> Self {
        // SAFETY: the parent is live, and takes over the box until `free` gets it back.
        let raw = unsafe {
            let key = *KEY.get_or_init(|| {
                let mut key = 0;
                call!(MPI_Comm_create_keyval(
                    Some(never_copy),
                    Some(free),
                    &mut key,
                    ptr::null_mut()
                ));
                key
            });
            duplicate_of(parent.raw, key).unwrap_or_else(|| {
                let mut raw = ffi::RSMPI_COMM_NULL;
                call!(MPI_Comm_dup(parent.raw, &mut raw));
                call!(MPI_Comm_set_attr(
                    parent.raw,
                    key,
                    Box::into_raw(Box::new(raw)).cast()
                ));
                raw
            })
        };
        Self { parent, raw }
    }

    /// Sends `bytes`, which must not be empty, and leaves them as they are.
    pub(crate) fn send(&self, route: Route, bytes: &mut Vec<u8>) {
        match route {
            // SAFETY: the buffer has that many bytes.
            Route::Peer(rank) => unsafe {
                call!(MPI_Send(
                    bytes.as_ptr().cast(),
                    count(bytes.len()),
                    ffi::RSMPI_UINT8_T,
                    rank,
                    0,
                    self.raw
                ));
            },
            Route::Broadcast(root) => self.parent.broadcast(root, bytes),
        }
    }

    /// Sends `sent` to `peer` while receiving from it, so that both may do this at once.
    pub(crate) fn swap(&self, peer: Rank, sent: &[u8], received: &mut Vec<u8>) {
        // SAFETY: `sent` is borrowed until the request is complete.
        unsafe {
            let (len, mut request) = (count(sent.len()), ffi::RSMPI_REQUEST_NULL);
            call!(MPI_Isend(
                sent.as_ptr().cast(),
                len,
                ffi::RSMPI_UINT8_T,
                peer,
                0,
                self.raw,
                &mut request
            ));
            self.receive(Route::Peer(peer), received);
            call!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE));
        }
    }

    /// Replaces `bytes` by the next message.
    pub(crate) fn receive(&self, route: Route, bytes: &mut Vec<u8>) {
        match route {
            // SAFETY: all zeros are a status, and the buffer is sized for the probed message.
            Route::Peer(rank) => unsafe {
                let (mut status, mut len, byte) = (std::mem::zeroed(), 0, ffi::RSMPI_UINT8_T);
                call!(MPI_Probe(rank, 0, self.raw, &mut status));
                call!(MPI_Get_count(&status, byte, &mut len));
                bytes.resize(len as usize, 0);
                call!(MPI_Recv(
                    bytes.as_mut_ptr().cast(),
                    len,
                    byte,
                    rank,
                    0,
                    self.raw,
                    &mut status
                ));
            },
            Route::Broadcast(root) => self.parent.broadcast(root, bytes),
        }
    }
}

/// # Safety
///
/// `parent` must be live, and `key` must be [`KEY`].
unsafe fn duplicate_of(parent: MPI_Comm, key: c_int) -> Option<MPI_Comm> {
    let (mut boxed, mut found) = (ptr::null_mut::<MPI_Comm>(), 0);
    // SAFETY: an attribute under this key is a boxed handle.
    unsafe {
        call!(MPI_Comm_get_attr(
            parent,
            key,
            (&raw mut boxed).cast(),
            &mut found
        ));
        (found != 0).then(|| *boxed)
    }
}

unsafe extern "C" fn free(_: MPI_Comm, _: c_int, boxed: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: MPI hands the attribute back once, and it is the box from `Channel::of`.
    unsafe { ffi::MPI_Comm_free(&mut *Box::from_raw(boxed.cast::<MPI_Comm>())) }
}

/// Called at finalization. Open MPI deletes `MPI_COMM_WORLD`'s attributes too late to free anything.
pub(super) fn close_world() {
    if let Some(mut key) = KEY.get().copied() {
        // SAFETY: MPI still works, and nothing uses the key after this.
        unsafe {
            if duplicate_of(ffi::RSMPI_COMM_WORLD, key).is_some() {
                call!(MPI_Comm_delete_attr(ffi::RSMPI_COMM_WORLD, key));
            }
            call!(MPI_Comm_free_keyval(&mut key));
        }
    }
}
