//! MPI's collectives with a count per rank, on bytes. Every rank must make the same call, and expect
//! what the others send.

use super::comm::Comm;
use super::handles::datatype::{byte, count, predefined, source, target};
use crate::layout::bytes::Bytes;
use crate::layout::shape::Basic;
use crate::reduce::plan::Float;
use mpi::{Count, Rank};

/// How a buffer is split among the ranks. It can be used again, to save allocating.
#[derive(Default)]
pub(crate) struct Partition {
    counts: Vec<Count>,
    starts: Vec<Count>,
    total: usize,
}

impl Partition {
    /// Makes these the lengths of the ranks' parts, which lie one after another. Panics if they add
    /// up to more than a count holds.
    #[inline]
    pub(crate) fn set(&mut self, lens: impl Iterator<Item = usize>) -> &Self {
        self.counts.clear();
        self.starts.clear();
        self.total = 0;
        for len in lens {
            self.starts.push(count(self.total));
            self.counts.push(count(len));
            self.total += len;
        }
        self
    }

    /// The counts and the starts, once it is certain that they stay within `buffer`.
    #[inline]
    fn of(&self, comm: &Comm, buffer: &Bytes) -> (*const Count, *const Count) {
        assert!(self.counts.len() == comm.len() && self.total == buffer.len());
        (self.counts.as_ptr(), self.starts.as_ptr())
    }
}

impl Comm<'_> {
    /// `MPI_Gatherv` to `root`, or `MPI_Allgatherv` without one.
    pub(crate) fn gather(
        &self,
        root: Option<Rank>,
        own: &Bytes,
        all: &mut Bytes,
        parts: &Partition,
    ) {
        let (counts, starts) = parts.of(self, all);
        let (send, len, receive) = (source(own), count(own.len()), target(all));
        // SAFETY: the parts are within `all`.
        unsafe {
            match root {
                Some(root) => call!(MPI_Gatherv(
                    send,
                    len,
                    byte(),
                    receive,
                    counts,
                    starts,
                    byte(),
                    root,
                    self.raw
                )),
                None => call!(MPI_Allgatherv(
                    send,
                    len,
                    byte(),
                    receive,
                    counts,
                    starts,
                    byte(),
                    self.raw
                )),
            }
        };
    }

    /// `MPI_Scatterv`.
    pub(crate) fn scatter(&self, root: Rank, all: &Bytes, parts: &Partition, own: &mut Bytes) {
        let (counts, starts) = parts.of(self, all);
        let (len, receive) = (count(own.len()), target(own));
        // SAFETY: the parts are within `all`.
        unsafe {
            call!(MPI_Scatterv(
                source(all),
                counts,
                starts,
                byte(),
                receive,
                len,
                byte(),
                root,
                self.raw
            ))
        };
    }

    /// `MPI_Alltoallv`.
    pub(crate) fn all_to_all(
        &self,
        sent: &Bytes,
        sent_parts: &Partition,
        received: &mut Bytes,
        received_parts: &Partition,
    ) {
        let (counts, starts) = sent_parts.of(self, sent);
        let (lens, places) = received_parts.of(self, received);
        // SAFETY: the parts are within their buffers.
        unsafe {
            call!(MPI_Alltoallv(
                source(sent),
                counts,
                starts,
                byte(),
                target(received),
                lens,
                places,
                byte(),
                self.raw
            ))
        };
    }

    /// `MPI_Alltoall` of one number for each rank. On one rank, MPICH would match the user's messages.
    pub(crate) fn swap_numbers(&self, sent: &[usize]) -> Vec<usize> {
        assert_eq!(sent.len(), self.len());
        let (len, mut received) = (count(size_of::<usize>()), sent.to_vec());
        if self.size > 1 {
            let (send, receive) = (sent.as_ptr().cast(), received.as_mut_ptr().cast());
            // SAFETY: each buffer has a number for each rank, and any bytes are a number.
            unsafe {
                call!(MPI_Alltoall(
                    send,
                    len,
                    byte(),
                    receive,
                    len,
                    byte(),
                    self.raw
                ))
            };
        }
        received
    }
}

impl Comm<'_> {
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
