//! Keeping a communicator alive after the user has freed it.
//!
//! Open MPI crashes if a communicator goes during an `MPI_Iallreduce` on it. We could wait for the reduction when
//! the communicator is freed. But a `?` that drops the communicator would then wait for ranks that may never come.

use super::settings::is_open_mpi;
use mpi::ffi::{self, MPI_Comm, MPI_Request};
use std::ptr;
use std::sync::OnceLock;

/// A persistent send that is never started, which holds a reference to its communicator.
pub(super) struct Reference(MPI_Request);

// SAFETY: a handle only names an object of MPI's. It is freed in a call that completes the reduction.
unsafe impl Send for Reference {}

impl Reference {
    /// A reference to `comm`. `None` if a persistent send would not keep the communicator alive, as under UCX.
    ///
    /// # Safety
    ///
    /// `comm` must be live, and this thread allowed to call MPI.
    pub(super) unsafe fn to(comm: MPI_Comm) -> Option<Self> {
        static WORKS: OnceLock<bool> = OnceLock::new();
        // SAFETY: the library is Open MPI, and the caller has promised that this thread may call it.
        let is_possible = *WORKS.get_or_init(|| is_open_mpi() && unsafe { works() });
        // SAFETY: the caller has promised that the communicator is live.
        is_possible.then(|| unsafe { Self::new(comm) })
    }

    /// # Safety
    ///
    /// As for [`Self::to`].
    unsafe fn new(comm: MPI_Comm) -> Self {
        // SAFETY: the communicator is live and has a rank 0. The send has no bytes, and is never started.
        unsafe {
            let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
            call!(MPI_Send_init(
                ptr::null(),
                0,
                byte,
                0,
                0,
                comm,
                &mut request
            ));
            Self(request)
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: the request is ours. Finalization completes all reductions, and so drops this, first.
        unsafe { call!(MPI_Request_free(&mut self.0)) };
    }
}

/// Whether a reference keeps a communicator alive, by a trial on one of our own. Open MPI keeps a communicator in
/// its table of Fortran handles until it is really gone.
///
/// # Safety
///
/// The library must be Open MPI, and this thread allowed to call it.
unsafe fn works() -> bool {
    // SAFETY: a constant of the library.
    let mut comm = unsafe { ffi::RSMPI_COMM_NULL };
    // SAFETY: the caller has promised that this thread may call MPI, and the call only writes the handle.
    unsafe { call!(MPI_Comm_split(ffi::RSMPI_COMM_SELF, 0, 0, &mut comm)) };
    // SAFETY: the new communicator is live.
    let number = unsafe { ffi::RSMPI_Comm_c2f(comm) };
    // SAFETY: likewise.
    let _reference = unsafe { Reference::new(comm) };
    let before = comm;
    // SAFETY: the handle is ours. After this, its copy is only compared.
    unsafe { call!(MPI_Comm_free(&mut comm)) };
    // SAFETY: for a number that is not in its table, Open MPI gives a null pointer.
    let after = unsafe { ffi::RSMPI_Comm_f2c(number) };
    after == before
}
