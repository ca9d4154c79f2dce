//! MPI's blocking reductions, on bytes.

use super::comm::Comm;
use super::handle::count;
use super::kernel::{Format, Kernel};
use super::scratch::{Bytes, with_scratch};
use mpi::{Count, Rank};
use std::ffi::c_void;
use std::ptr;

/// Which ranks get a result, and of whose values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    /// `MPI_Allreduce`
    All,
    /// `MPI_Reduce`
    To(Rank),
    /// `MPI_Scan`
    Scan,
    /// `MPI_Exscan`
    ExclusiveScan,
}

impl Flow {
    /// Whether this rank gets a result.
    #[inline]
    pub(crate) fn reaches(self, comm: &Comm) -> bool {
        match self {
            Self::All | Self::Scan => true,
            Self::To(root) => comm.rank == root,
            Self::ExclusiveScan => comm.rank > 0,
        }
    }
}

impl Comm<'_> {
    /// Reduces the elements in `bytes` in place. On a rank that gets no result, they stay as they are.
    ///
    /// # Safety
    ///
    /// `F::SIZE` must not be 0, and `bytes` must hold elements of `F`. Every rank must pass the same
    /// flow, format and length, unless the format can tell its own elements from any others.
    #[inline]
    pub(crate) unsafe fn reduce<F: Format>(&self, flow: Flow, bytes: &mut Bytes) {
        let (Kernel { datatype, op }, len) =
            (Kernel::of::<F>(), count(bytes.len() / Kernel::unit::<F>()));
        // SAFETY: the buffers passed below are `len` elements each, or are not used on this rank.
        let reduce = |send: *const c_void, receive: *mut c_void| unsafe {
            match flow {
                Flow::All => call!(MPI_Allreduce(
                    send, receive, len, datatype.0, op.0, self.raw
                )),
                Flow::To(root) => call!(MPI_Reduce(
                    send, receive, len, datatype.0, op.0, root, self.raw
                )),
                Flow::Scan => call!(MPI_Scan(send, receive, len, datatype.0, op.0, self.raw)),
                Flow::ExclusiveScan => {
                    call!(MPI_Exscan(send, receive, len, datatype.0, op.0, self.raw))
                }
            }
        };
        match (flow, self.library.in_place()) {
            (Flow::All | Flow::Scan, Some(in_place)) => reduce(in_place, bytes.as_mut_ptr().cast()),
            (Flow::To(root), _) if root != self.rank => {
                reduce(bytes.as_ptr().cast(), ptr::null_mut())
            }
            // MPICH crashes on `MPI_Reduce` in place at a root other than 0.
            _ => with_scratch(bytes.len(), |result| {
                reduce(bytes.as_ptr().cast(), result.as_mut_ptr().cast());
                if flow.reaches(self) {
                    bytes.copy_from_slice(result);
                }
            }),
        }
    }

    /// `MPI_Reduce_scatter`. Never in place, on which MPICH asserts when the counts differ.
    ///
    /// # Safety
    ///
    /// As for [`Self::reduce`]. There must be one length per rank, the same on each. `send` must hold
    /// their sum, and `receive` have room for this rank's.
    pub(crate) unsafe fn reduce_scatter<F: Format>(
        &self,
        send: &Bytes,
        lens: &[usize],
        receive: &mut Bytes,
    ) {
        let Kernel { datatype, op } = Kernel::of::<F>();
        let counts: Vec<Count> = lens
            .iter()
            .map(|len| count(len * F::SIZE / Kernel::unit::<F>()))
            .collect();
        // SAFETY: the caller's promise.
        unsafe {
            call!(MPI_Reduce_scatter(
                send.as_ptr().cast(),
                receive.as_mut_ptr().cast(),
                counts.as_ptr(),
                datatype.0,
                op.0,
                self.raw
            ));
        }
    }
}
