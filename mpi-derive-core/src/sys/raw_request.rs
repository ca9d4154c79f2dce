//! The bare request of a mailbox.

use super::active::Active;
use mpi::Rank;
use mpi::ffi::{self, MPI_Request};
use std::mem;

/// A request, which whoever started it must complete before its buffers go.
#[derive(Default)]
#[must_use]
pub(crate) struct Request(Option<(MPI_Request, Option<Rank>)>);

// SAFETY: the handle only names an object of MPI's, and using it takes an `Active`.
unsafe impl Send for Request {}

impl Request {
    /// `start` must call one of MPI's functions that start a request, with the address that it is given.
    ///
    /// # Safety
    ///
    /// That call's buffers must be left to MPI until the request is complete.
    #[inline]
    pub(super) unsafe fn start(peer: Option<Rank>, start: impl FnOnce(*mut MPI_Request)) -> Self {
        // SAFETY: a handle is an integer or a pointer, and MPI overwrites it.
        let mut raw = unsafe { mem::zeroed() };
        start(&mut raw);
        Self(Some((raw, peer)))
    }

    /// Whether the request is complete, after waiting for that if `block` is set.
    #[inline]
    pub(crate) fn advance(&mut self, active: &Active, block: bool) -> bool {
        if block {
            active.wait(|| self.is_done(active));
        }
        self.is_done(active)
    }

    #[inline]
    pub(crate) fn is_done(&mut self, active: &Active) -> bool {
        let Some((raw, peer)) = &mut self.0 else {
            return true;
        };
        let mut done = 0;
        // SAFETY: the request is active, so its buffers are there.
        unsafe { call!(MPI_Test(raw, &mut done, ffi::RSMPI_STATUS_IGNORE)) };
        active.awaits(|| peer.filter(|_| done == 0));
        self.0.take_if(|_| done != 0).is_some()
    }

    /// Completes a receive for which no message will come.
    pub(super) fn cancel(&mut self) {
        if let Some((mut raw, _)) = self.0.take() {
            // SAFETY: the request is active, and waiting for a cancelled one returns at once.
            unsafe {
                call!(MPI_Cancel(&mut raw));
                call!(MPI_Wait(&mut raw, ffi::RSMPI_STATUS_IGNORE));
            }
        }
    }
}
