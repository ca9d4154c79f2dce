//! Communicators of our own, on which no receive of the user's can match our messages.

use super::communicator::Comm;
use crate::sys::handles::datatype::Shared;
use crate::sys::lifecycle::state::is_finalized;
use mpi::ffi::{self, MPI_Comm};
use std::ffi::c_int;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIVE: AtomicUsize = AtomicUsize::new(0);

/// A communicator that is freed when it is dropped. Making one is collective, and gives `None` on
/// every rank if MPI has none left: MPICH has about 2,000.
pub(crate) struct Private(Shared<Comm<'static>>);

impl Private {
    pub(crate) fn duplicate(parent: &Comm) -> Option<Self> {
        // SAFETY: the parent is live.
        Self::create(parent, |new| unsafe { ffi::MPI_Comm_dup(parent.raw, new) })
    }

    /// The ranks that pass this `color`, in the order of their `key`s.
    pub(in crate::sys) fn split(parent: &Comm, color: c_int, key: c_int) -> Option<Self> {
        // SAFETY: the parent is live.
        Self::create(parent, |new| unsafe {
            ffi::MPI_Comm_split(parent.raw, color, key, new)
        })
    }

    /// The ranks on this node, in their order.
    pub(in crate::sys) fn node(parent: &Comm) -> Option<Self> {
        // SAFETY: the parent is live, and the other handles are constants of the library.
        Self::create(parent, |new| unsafe {
            ffi::MPI_Comm_split_type(
                parent.raw,
                ffi::RSMPI_COMM_TYPE_SHARED,
                parent.rank,
                ffi::RSMPI_INFO_NULL,
                new,
            )
        })
    }

    fn create(parent: &Comm, construct: impl FnOnce(*mut MPI_Comm) -> c_int) -> Option<Self> {
        // SAFETY: MPI overwrites the null handles. The parent gets its own error handler back, and
        // the new communicator lives until it is dropped.
        let made = unsafe {
            let (mut handler, mut raw) = (mem::zeroed(), ffi::RSMPI_COMM_NULL);
            call!(MPI_Comm_get_errhandler(parent.raw, &mut handler));
            call!(MPI_Comm_set_errhandler(
                parent.raw,
                ffi::RSMPI_ERRORS_RETURN
            ));
            let code = construct(&mut raw);
            call!(MPI_Comm_set_errhandler(parent.raw, handler));
            call!(MPI_Errhandler_free(&mut handler));
            (code == 0).then(|| {
                LIVE.fetch_add(1, Relaxed);
                Self(Shared(Comm::from_raw(raw, parent.library)))
            })
        };
        let everywhere = parent.on_all(made.is_some());
        made.filter(|_| everywhere)
    }

    /// How many this process has.
    pub(in crate::sys) fn live() -> usize {
        LIVE.load(Relaxed)
    }

    /// The caller must know that this thread may call MPI.
    #[inline]
    pub(crate) fn comm(&self) -> Comm<'_> {
        self.0.0
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
        if !is_finalized() {
            // SAFETY: the handle is ours.
            unsafe { call!(MPI_Comm_free(&mut self.0.0.raw)) };
        }
    }
}
