//! Sending a message of middle length as one of Open MPI's fragments.
//!
//! Within a node, Open MPI has the kernel fetch any contiguous message that is not short. Up to the
//! size of a fragment, its own two copies take a quarter less time. It makes those if the datatype is
//! crossed, so the sender crosses the bytes beforehand and they arrive in order. Without this, a
//! halo of 1,000 particles takes a quarter longer.

use super::comm::Comm;
use super::handles::datatype::{Datatype, DatatypeHandle, count, source};
use super::message_buffer::MessageBuffer;
use super::raw_request::Request;
use crate::layout::bytes::WORD;
use mpi::{Rank, Tag};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

/// The size of the datatype.
const UNIT: usize = 2 << 10;
const MIDDLE: RangeInclusive<usize> = 2 * UNIT..=15 * UNIT;

impl Comm<'_> {
    #[inline]
    fn is_fragment(&self, len: usize) -> bool {
        !self.active.library.is_mpich && MIDDLE.contains(&len)
    }

    /// The most bytes that [`Self::start_padded`] sends for a message of up to `len`.
    #[inline]
    pub(super) fn padded(&self, len: usize) -> usize {
        match self.is_fragment(len) {
            true => len.next_multiple_of(UNIT),
            false => len,
        }
    }

    /// Sends `message`, which must have room to be [padded](Self::padded), and spoils it. Only
    /// a rank that is near, on this node, gets it as a fragment.
    ///
    /// # Safety
    ///
    /// It must stay as it is then, until the request is complete.
    #[inline]
    pub(super) unsafe fn start_padded(
        &self,
        (to, is_near): (Rank, bool),
        tag: Tag,
        message: &mut MessageBuffer,
    ) -> Request {
        static CROSSED: OnceLock<DatatypeHandle> = OnceLock::new();
        let len = message.get().len();
        if !is_near || !self.is_fragment(len) {
            // SAFETY: the caller's promise.
            return unsafe { self.start_send(to, tag, message.get()) };
        }
        let bytes = message.extended(self.padded(len));
        for unit in bytes.chunks_exact_mut(UNIT) {
            let (first, rest) = unit.split_at_mut(WORD);
            first.swap_with_slice(&mut rest[..WORD]);
        }
        let datatype = CROSSED.get_or_init(|| Datatype::crossed(UNIT).keep()).0;
        let units = count(bytes.len() / UNIT);
        // SAFETY: the caller's promise, and the bytes are that many units.
        unsafe {
            Request::start(self.world_rank(to), |request| {
                call!(MPI_Isend(
                    source(bytes),
                    units,
                    datatype,
                    to,
                    tag,
                    self.raw,
                    request
                ))
            })
        }
    }
}
