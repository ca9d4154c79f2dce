//! Receiving a message whose length is not known in advance, such as a serde value.

use crate::runtime::comm::Comm;
use crate::runtime::request::Requests;
use crate::runtime::waiting_for::WhichRanks;
use crate::sys::handles::datatype::{Datatype, byte};
use mpi::point_to_point::Status;
use mpi::{Rank, Tag, ffi};
use std::ffi::c_int;
use std::mem;

pub(crate) fn any_tag() -> Tag {
    // SAFETY: a constant of the library.
    unsafe { ffi::RSMPI_ANY_TAG }
}

impl Comm<'_> {
    /// Receives the next message from this source and tag, if it has begun to arrive. The message replaces the
    /// `bytes` from `start` on. The source and the tag may be wildcards, as a matched probe keeps its message from
    /// other threads.
    pub(crate) fn try_receive(
        &self,
        from: Rank,
        tag: Tag,
        bytes: &mut Vec<u8>,
        start: usize,
    ) -> Option<Status> {
        // SAFETY: a status is a struct of integers, and a handle is an integer or a pointer. All may be zero.
        let (mut message, mut status) = unsafe { mem::zeroed() };
        let (mut found, mut len) = (0, 0);
        // SAFETY: the communicator is live (I5), and the call only writes the flag, the handle and the status.
        unsafe {
            call!(MPI_Improbe(
                from,
                tag,
                self.raw,
                &mut found,
                &mut message,
                &mut status
            ))
        };
        if found == 0 {
            (self.active)
                .describe_wait(|waiting_for| waiting_for.peers.extend(self.world_rank(from)));
            self.describe_wait(if from < 0 {
                WhichRanks::Any
            } else {
                WhichRanks::Peers
            });
            return None;
        }
        // SAFETY: the probe has filled the status in, and the call only writes the length.
        unsafe { call!(MPI_Get_elements_x(&status, byte(), &mut len)) };
        let (status, len) = (Status::from_raw(status), len as usize);
        // The allocation is never empty, so that MPI gets a real address.
        bytes.reserve_exact((start + len).max(1).saturating_sub(bytes.len()));
        bytes.resize(start + len, 0);

        // Only a message of the user's own can be too long for a count.
        let whole = c_int::try_from(len)
            .is_err()
            .then(|| Datatype::bytes(len).commit());
        let (count, datatype) =
            (whole.as_ref()).map_or((len as c_int, byte()), |whole| (1, whole.raw()));
        let (room, mut requests) = (bytes[start..].as_mut_ptr().cast(), Requests::NONE);
        // SAFETY: there is room for the message, which stays borrowed until the wait has ended (I6).
        requests.start(None, |request| unsafe {
            call!(MPI_Imrecv(room, count, datatype, &mut message, request))
        });
        self.active.wait(|| {
            self.active.describe_wait(|waiting_for| {
                waiting_for
                    .peers
                    .extend(self.world_rank(status.source_rank()));
                waiting_for.may_end = true;
            });
            requests.is_done(self.active)
        });
        Some(status)
    }
}
