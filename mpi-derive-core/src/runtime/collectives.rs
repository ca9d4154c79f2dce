//! MPI's blocking collectives, on bytes. The watch for deadlocks can't see them, so every rank must be known to
//! have come to the call first.

use super::arguments::{source, target};
use super::comm::Comm;
use super::request::LONGEST_MESSAGE;
use crate::layout::bytes::Bytes;
use crate::layout::shape::Basic;
use crate::packed::bytes::bytes_of_values;
use crate::reduce::facts::Float;
use crate::sys::handles::datatype::{byte, count, predefined};
use bytemuck::Pod;
use mpi::{Rank, ffi};
use std::slice;

impl Comm<'_> {
    /// The least of each of `numbers` over the ranks. Both libraries get this right for signed types.
    pub(crate) fn all_min<const N: usize>(&self, numbers: [i32; N]) -> [i32; N] {
        let mut least = numbers;
        if self.size > 1 {
            let (send, receive) = (numbers.as_ptr().cast(), least.as_mut_ptr().cast());
            // SAFETY: the communicator is live (I5), and both buffers have `N` numbers.
            unsafe {
                call!(MPI_Allreduce(
                    send,
                    receive,
                    count(N),
                    ffi::RSMPI_INT32_T,
                    ffi::RSMPI_MIN,
                    self.raw
                ))
            };
        }
        least
    }

    /// Whether `holds` is true on every rank.
    pub(crate) fn on_all(&self, holds: bool) -> bool {
        self.all_min([i32::from(holds)]) == [1]
    }

    /// The lowest rank on which `holds` is true.
    pub(crate) fn lowest(&self, holds: bool) -> Option<Rank> {
        let [rank] = self.all_min([if holds { self.rank } else { self.size }]);
        (rank < self.size).then_some(rank)
    }

    /// Every rank's `own` value, in rank order.
    pub(crate) fn all_gather<T: Pod>(&self, own: T) -> Vec<T> {
        let mut all = vec![own; self.len()];
        if self.size > 1 {
            let (send, receive, len) = (
                (&raw const own).cast(),
                all.as_mut_ptr().cast(),
                count(size_of::<T>()),
            );
            // SAFETY: there is room for a `T` from each rank, and any bytes are one.
            unsafe {
                call!(MPI_Allgather(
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
        all
    }

    /// Fills `all` with every rank's `own` bytes, which have these `lens`.
    pub(crate) fn all_gather_bytes(
        &self,
        own: &Bytes,
        all: &mut Bytes,
        lens: impl Iterator<Item = usize>,
    ) {
        let mut end = 0;
        let place = |len: usize| {
            end += len;
            (count(end - len), count(len))
        };
        let (starts, lens): (Vec<_>, Vec<_>) = lens.map(place).unzip();
        assert!(lens.len() == self.len() && end == all.len());
        let (send, len, receive) = (source(own), count(own.len()), target(all));
        // SAFETY: there is a part for each rank, and together they are `all`.
        unsafe {
            call!(MPI_Allgatherv(
                send,
                len,
                byte(),
                receive,
                lens.as_ptr(),
                starts.as_ptr(),
                byte(),
                self.raw
            ))
        };
    }

    /// Overwrites `bytes` with those of `root`, which must have as many.
    pub(crate) fn broadcast_bytes(&self, root: Rank, bytes: &mut Bytes) {
        if self.size == 1 {
            return;
        }
        for part in bytes.chunks_mut(LONGEST_MESSAGE) {
            let len = count(part.len());
            // SAFETY: the part has that many bytes, and is borrowed for the length of the call.
            unsafe { call!(MPI_Bcast(target(part), len, byte(), root, self.raw)) };
        }
    }

    /// As [`Self::broadcast_bytes`], for values that any bytes make valid.
    fn overwrite<T: Pod>(&self, root: Rank, values: &mut [T]) {
        // SAFETY: the root's bytes are those of `Pod` values too, and so are all initialised.
        self.broadcast_bytes(root, unsafe { bytes_of_values(values) });
    }

    /// Replaces `items` by those of `root`.
    pub(crate) fn broadcast<T: Pod>(&self, root: Rank, items: &mut Vec<T>) {
        let mut len = items.len();
        self.overwrite(root, slice::from_mut(&mut len));
        items.resize(len, T::zeroed());
        self.overwrite(root, items);
    }

    /// The `text` of `root`.
    pub(crate) fn broadcast_text(&self, root: Rank, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.broadcast(root, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Sends each rank its number, and gives the number from each. One rank skips `MPI_Alltoall`, as MPICH's would
    /// match the user's messages there.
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
                ffi::RSMPI_SUM
            ))
        }
    }
}
