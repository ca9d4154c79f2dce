//! An `MPI_Iallreduce` that owns its buffers.

use super::comm::Comm;
use super::kernel::{Format, Kernel};
use super::library;
use super::scratch::Bytes;
use mpi::ffi::{self, MPI_Request};
use std::ptr::NonNull;

const WHAT: &str = "the handle of `immediate_all_reduce`";

/// If it is never completed, its buffers leak.
pub(super) struct Request {
    active: Option<Handles>,
    /// What is sent, then the result. A `Box` would claim sole access while MPI writes.
    buffers: NonNull<Bytes>,
}

struct Handles {
    reduction: MPI_Request,
    /// A send that is never started. Open MPI crashes if a communicator is freed during a
    /// non-blocking collective, but keeps it for as long as a point-to-point request names it.
    anchor: MPI_Request,
}

impl Request {
    /// # Safety
    ///
    /// As for [`Comm::reduce`], of the one element that `write` makes.
    pub(super) unsafe fn start<F: Format>(comm: &Comm, write: impl FnOnce(&mut Bytes)) -> Self {
        let Kernel { datatype, op } = Kernel::of::<F>();
        let buffers = Box::leak(Box::new_uninit_slice(2 * F::SIZE));
        write(&mut buffers[..F::SIZE]);
        let buffers = NonNull::from(buffers);
        // SAFETY: each half is one element, and stays allocated until the request is complete.
        unsafe {
            let send = buffers.as_ptr().cast();
            let receive = buffers.as_ptr().byte_add(F::SIZE).cast();
            let [mut reduction, mut anchor] = [ffi::RSMPI_REQUEST_NULL; 2];
            call!(MPI_Iallreduce(
                send,
                receive,
                1,
                datatype.0,
                op.0,
                comm.raw,
                &mut reduction
            ));
            call!(MPI_Send_init(
                send,
                0,
                ffi::RSMPI_UINT8_T,
                comm.rank,
                0,
                comm.raw,
                &mut anchor
            ));
            Self {
                active: Some(Handles { reduction, anchor }),
                buffers,
            }
        }
    }

    pub(super) fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub(super) fn is_done(&mut self) -> bool {
        self.advance(false);
        !self.is_active()
    }

    pub(super) fn wait(&mut self) -> &Bytes {
        self.advance(true);
        // SAFETY: the request is complete, so MPI has let go of the buffers.
        let buffers = unsafe { self.buffers.as_ref() };
        &buffers[buffers.len() / 2..]
    }

    fn advance(&mut self, to_the_end: bool) {
        let Some(Handles { reduction, anchor }) = &mut self.active else {
            return;
        };
        library::enter(WHAT);
        let mut done = 1;
        // SAFETY: both requests are ours, and are forgotten once they are freed.
        unsafe {
            if to_the_end {
                call!(MPI_Wait(reduction, ffi::RSMPI_STATUS_IGNORE));
            } else {
                call!(MPI_Test(reduction, &mut done, ffi::RSMPI_STATUS_IGNORE));
            }
            if done != 0 {
                call!(MPI_Request_free(anchor));
                self.active = None;
            }
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if !self.is_active() {
            // SAFETY: the buffers came from a `Box`, and MPI has let go of them.
            drop(unsafe { Box::from_raw(self.buffers.as_ptr()) });
        }
    }
}
