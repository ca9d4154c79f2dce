//! MPI's blocking reductions, on bytes. Every rank must make the same call with the same length.

use super::comm::Comm;
use super::handles::callback::{Fold, Kernel};
use super::handles::datatype::{count, predefined, source, target};
use crate::layout::bytes::{Bytes, with_scratch};
use crate::layout::shape::Basic;
use crate::reduce::plan::Float;
use crate::reduce::reducer::Facts;
use mpi::Rank;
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
    /// Reduces the values in `bytes` in place, by `fold`. On a rank that gets no result, they stay as they are.
    pub(crate) fn reduce(&self, flow: Flow, facts: &Facts, fold: &Fold, bytes: &mut Bytes) {
        let kernel = Kernel::new(self.active, facts, false, fold);
        let (datatype, op, len) = (
            kernel.datatype.0,
            kernel.operation.0,
            count(bytes.len() / kernel.unit),
        );
        let root = if let Flow::To(root) = flow { root } else { 0 };
        let reduce = |send: *const c_void, receive: *mut c_void| {
            // SAFETY: the buffers passed below have `len` of the datatype, or are not used on this rank.
            unsafe {
                match flow {
                    Flow::All | Flow::To(_) => {
                        call!(MPI_Reduce(send, receive, len, datatype, op, root, self.raw))
                    }
                    Flow::Scan => call!(MPI_Scan(send, receive, len, datatype, op, self.raw)),
                    Flow::ExclusiveScan => {
                        call!(MPI_Exscan(send, receive, len, datatype, op, self.raw))
                    }
                }
            }
        };
        match (flow, self.active.library.in_place()) {
            (Flow::Scan, Some(in_place)) => reduce(in_place, target(bytes)),
            (Flow::All | Flow::To(_), _) if root != self.rank => {
                reduce(source(bytes), ptr::null_mut())
            }
            // MPICH crashes on `MPI_Reduce` in place at a root other than 0.
            _ => with_scratch(bytes.len(), |result| {
                reduce(source(bytes), target(result));
                if flow.reaches(self) {
                    bytes.copy_from_slice(result);
                }
            }),
        }
        // Some of MPICH's algorithms for `MPI_Allreduce` give each rank its own rounding.
        if flow == Flow::All {
            self.broadcast_bytes(root, bytes);
        }
    }

    /// Adds the floats in `terms` to those in `sums`. Both must be aligned.
    pub(crate) fn add_floats(&self, float: Float, terms: &Bytes, sums: &mut Bytes) {
        let size = float as usize;
        assert!(
            terms.len() == sums.len()
                && (source(terms).addr() | target(sums).addr()).is_multiple_of(size)
        );
        let (len, datatype) = (count(terms.len() / size), predefined(Basic::Float(size)));
        // SAFETY: both buffers have that many floats.
        unsafe {
            call!(MPI_Reduce_local(
                source(terms),
                target(sums),
                len,
                datatype,
                mpi::ffi::RSMPI_SUM
            ))
        }
    }
}
