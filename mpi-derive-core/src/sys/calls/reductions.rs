//! MPI's blocking reductions, on bytes. Every rank must make the same call with the same length.

use crate::layout::bytes::{Bytes, with_scratch};
use crate::sys::comm::communicator::Comm;
use crate::sys::handles::callback::Kernel;
use crate::sys::handles::datatype::{count, source, target};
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
    /// How many ranks, from 0 on, have their values in this rank's result. 0 if it gets none.
    #[inline]
    pub(crate) fn sources(self, comm: &Comm) -> usize {
        match self {
            Self::To(root) if root != comm.rank => 0,
            Self::All | Self::To(_) => comm.len(),
            Self::Scan => comm.index() + 1,
            Self::ExclusiveScan => comm.index(),
        }
    }

    /// Whether this rank gets a result.
    #[inline]
    pub(crate) fn reaches(self, comm: &Comm) -> bool {
        self.sources(comm) > 0
    }

    #[inline]
    pub(crate) fn is_scan(self) -> bool {
        matches!(self, Self::Scan | Self::ExclusiveScan)
    }
}

impl Comm<'_> {
    /// Reduces the values in `bytes` in place. On a rank that gets no result, they stay as they are.
    pub(crate) fn reduce(&self, flow: Flow, kernel: &Kernel, bytes: &mut Bytes) {
        let (datatype, op) = (kernel.datatype.0, kernel.operation.0);
        let len = count(bytes.len() / kernel.unit);
        // SAFETY: the buffers passed below have `len` of the datatype, or are not used on this rank.
        let reduce = |send: *const c_void, receive: *mut c_void| unsafe {
            match flow {
                Flow::All => call!(MPI_Allreduce(send, receive, len, datatype, op, self.raw)),
                Flow::To(root) => {
                    call!(MPI_Reduce(send, receive, len, datatype, op, root, self.raw))
                }
                Flow::Scan => call!(MPI_Scan(send, receive, len, datatype, op, self.raw)),
                Flow::ExclusiveScan => {
                    call!(MPI_Exscan(send, receive, len, datatype, op, self.raw))
                }
            }
        };
        match (flow, self.library.in_place()) {
            (Flow::All | Flow::Scan, Some(in_place)) => reduce(in_place, target(bytes)),
            (Flow::To(root), _) if root != self.rank => reduce(source(bytes), ptr::null_mut()),
            // MPICH crashes on `MPI_Reduce` in place at a root other than 0.
            _ => with_scratch(bytes.len(), |result| {
                reduce(source(bytes), target(result));
                if flow.reaches(self) {
                    bytes.copy_from_slice(result);
                }
            }),
        }
    }

    /// `MPI_Reduce_scatter`, where `lens` are the bytes of each rank's part. Never in place, on which
    /// MPICH asserts when the parts differ.
    pub(crate) fn reduce_scatter(
        &self,
        kernel: &Kernel,
        all: &Bytes,
        lens: impl Iterator<Item = usize>,
        own: &mut Bytes,
    ) {
        let counts: Vec<Count> = lens.map(|len| count(len / kernel.unit)).collect();
        let bytes = |count: &Count| *count as usize * kernel.unit;
        assert!(counts.len() == self.len() && counts.iter().map(bytes).sum::<usize>() == all.len());
        assert!(bytes(&counts[self.index()]) == own.len());
        let (datatype, op) = (kernel.datatype.0, kernel.operation.0);
        // SAFETY: the counts fit both buffers.
        unsafe {
            call!(MPI_Reduce_scatter(
                source(all),
                target(own),
                counts.as_ptr(),
                datatype,
                op,
                self.raw
            ))
        }
    }
}
