//! MPI's collectives with a count per rank, on the bytes of whole values.

use super::cache::TypeMap;
use super::comm::Comm;
use super::handle::{Draft, Kept, count};
use super::view::never_dangling;
use mpi::ffi::{self, MPI_Datatype};
use mpi::{Count, Rank};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

/// Counts, and where each rank's values start when they lie one after another.
struct Partition {
    counts: Vec<Count>,
    starts: Vec<Count>,
    total: usize,
}

impl Partition {
    fn new(counts: Vec<Count>) -> Self {
        let mut total = 0;
        let start_of = |len: &Count| {
            total += *len as usize;
            count(total) - len
        };
        Self {
            starts: counts.iter().map(start_of).collect(),
            counts,
            total,
        }
    }

    /// The values that `receive` gets MPI to write, given their address and datatype.
    ///
    /// # Safety
    ///
    /// `receive` must write all `self.total` values.
    unsafe fn collect<T>(&self, receive: impl FnOnce(*mut c_void, MPI_Datatype)) -> Vec<T> {
        static BYTES: TypeMap<Kept<MPI_Datatype>> = TypeMap::new();
        let mut values = Vec::<T>::with_capacity(self.total);
        if size_of::<T>() > 0 {
            let datatype = BYTES
                .slot::<T>()
                .get_or_init(|| Draft::bytes(size_of::<T>()).commit());
            receive(
                never_dangling(values.as_mut_ptr(), self.total, self),
                datatype.0,
            );
        }
        // SAFETY: the caller's promise.
        unsafe { values.set_len(self.total) };
        values
    }
}

impl Comm<'_> {
    /// `MPI_Gatherv` to `root`, or `MPI_Allgatherv` without one. Other ranks get nothing.
    ///
    /// # Safety
    ///
    /// Every rank must pass the same type, root and counts, which are the lengths of their `values`.
    /// A copy of the bytes of a `T` must be a value of its own.
    pub(crate) unsafe fn concat<T>(
        &self,
        root: Option<Rank>,
        values: &[T],
        counts: Vec<Count>,
    ) -> Vec<T> {
        let all = Partition::new(if root.is_none_or(|root| root == self.rank) {
            counts
        } else {
            Vec::new()
        });
        let (send, len) = (
            never_dangling(values.as_ptr().cast_mut(), values.len(), self),
            count(values.len()),
        );
        let (counts, starts) = (all.counts.as_ptr(), all.starts.as_ptr());
        // SAFETY: MPI fills the partition on the ranks that have one, and ignores it on the others.
        unsafe {
            all.collect(|receive, bytes| match root {
                Some(root) => call!(MPI_Gatherv(
                    send, len, bytes, receive, counts, starts, bytes, root, self.raw
                )),
                None => call!(MPI_Allgatherv(
                    send, len, bytes, receive, counts, starts, bytes, self.raw
                )),
            })
        }
    }

    /// `MPI_Alltoallv`, sending each of `values` to its entry of `destinations`.
    ///
    /// # Safety
    ///
    /// Every rank must pass the same type, a copy of whose bytes must be a value of its own. There
    /// must be a destination for each value, and `counts` must say how often each rank is one.
    pub(crate) unsafe fn exchange<T>(
        &self,
        values: &[T],
        destinations: &[Rank],
        counts: Vec<Count>,
    ) -> Vec<T> {
        let outgoing = Partition::new(counts);
        let mut sorted: Box<[MaybeUninit<T>]> = Box::new_uninit_slice(values.len());
        let first = sorted.as_mut_ptr().cast::<T>();
        let mut next: Vec<*mut T> = outgoing
            .starts
            .iter()
            .map(|start| first.wrapping_add(*start as usize))
            .collect();
        for (value, destination) in values.iter().zip(destinations) {
            let next = &mut next[*destination as usize];
            let slot = std::mem::replace(next, next.wrapping_add(1));
            // SAFETY: the counts leave each value a slot of its own. The copy is never dropped.
            unsafe { ptr::copy_nonoverlapping(value, slot, 1) };
        }

        let mut counts = vec![0; self.len()];
        let send = never_dangling(sorted.as_mut_ptr(), values.len(), self);
        // SAFETY: the counts are exchanged first, so each rank receives exactly what is sent to it.
        unsafe {
            let int = ffi::RSMPI_INT32_T;
            call!(MPI_Alltoall(
                outgoing.counts.as_ptr().cast(),
                1,
                int,
                counts.as_mut_ptr().cast(),
                1,
                int,
                self.raw
            ));
            let incoming = Partition::new(counts);
            incoming.collect(|receive, bytes| {
                call!(MPI_Alltoallv(
                    send,
                    outgoing.counts.as_ptr(),
                    outgoing.starts.as_ptr(),
                    bytes,
                    receive,
                    incoming.counts.as_ptr(),
                    incoming.starts.as_ptr(),
                    bytes,
                    self.raw,
                ));
            })
        }
    }
}
