//! MPI's requests. Two types hold them and keep their buffers alive: a [`Scope`](super::scope::Scope),
//! which borrows, and an [`Owned`](super::owned::Owned).

use super::active::Active;
use super::arguments::{source, target};
use super::comm::Comm;
use super::team::MOST_TARGETS;
use crate::layout::bytes::Bytes;
use crate::sys::handles::datatype::{byte, count};
use mpi::ffi::{self, MPI_Request};
use mpi::{Rank, Tag};
use smallvec::SmallVec;

/// The most bytes in one message. Longer data goes in several messages, as Open MPI on libfabric stops at 2 GiB.
pub(crate) const LONGEST_MESSAGE: usize = 1 << 30;

/// Some requests, each with the world's number for its peer. The requests of one round of the check fit without an
/// allocation.
pub(super) struct Requests {
    list: SmallVec<[(MPI_Request, Option<Rank>); MOST_TARGETS]>,
    /// How many requests at the start of the list are complete, and so null. The list is emptied once all are.
    done: usize,
}

/// Some requests, lent to the run time to test. Other folders can only pass them on, and so can't part them from their buffer.
pub(crate) struct ToTest<'a>(pub(super) &'a mut Requests);

// SAFETY: a handle only names an object of MPI's, and using one takes an `Active` (I4).
unsafe impl Send for Requests {}

impl Requests {
    pub(super) const NONE: Self = Self {
        list: SmallVec::new_const(),
        done: 0,
    };

    /// Adds the request that `start` writes to the address that it is given.
    #[inline]
    pub(super) fn start(&mut self, peer: Option<Rank>, start: impl FnOnce(*mut MPI_Request)) {
        // SAFETY: a constant of the library.
        let mut raw = unsafe { ffi::RSMPI_REQUEST_NULL };
        start(&mut raw);
        self.list.push((raw, peer));
    }

    /// # Safety
    ///
    /// `bytes` must stay as they are until the requests are complete.
    #[inline(always)]
    pub(super) unsafe fn send(&mut self, comm: &Comm, to: Rank, tag: Tag, mut bytes: &Bytes) {
        while let Some(part @ [_, ..]) = bytes.split_off(..bytes.len().min(LONGEST_MESSAGE)) {
            let (start, len) = (source(part), count(part.len()));
            // SAFETY: the part has that many bytes, and the caller has promised to leave them unchanged (I6).
            self.start(comm.world_rank(to), |request| unsafe {
                call!(MPI_Isend(start, len, byte(), to, tag, comm.raw, request))
            });
        }
    }

    /// # Safety
    ///
    /// `bytes` must not be touched until the requests are complete.
    #[inline(always)]
    pub(super) unsafe fn receive(
        &mut self,
        comm: &Comm,
        from: Rank,
        tag: Tag,
        mut bytes: &mut Bytes,
    ) {
        while let Some(part @ [_, ..]) = bytes.split_off_mut(..bytes.len().min(LONGEST_MESSAGE)) {
            let (start, len) = (target(part), count(part.len()));
            // SAFETY: the part has that many bytes, and the caller has promised not to touch them (I6).
            self.start(comm.world_rank(from), |request| unsafe {
                call!(MPI_Irecv(start, len, byte(), from, tag, comm.raw, request))
            });
        }
    }

    /// Lets MPI make progress, and says whether all the requests are complete.
    #[inline(always)]
    pub(super) fn is_done(&mut self, active: &Active) -> bool {
        let test = |(raw, peer): &mut (MPI_Request, Option<Rank>)| {
            let mut is_done = 0;
            // SAFETY: a constant of the library.
            let status = unsafe { ffi::RSMPI_STATUS_IGNORE };
            // MPICH's `MPI_Test` makes progress even if the request is complete. Over TCP, doing so
            // while another rank is in `MPI_Finalize` hangs that call on MPICH 4.0.
            if active.library.is_mpich {
                // SAFETY: the request is active, and its buffer is still alive (I6).
                unsafe { call!(MPI_Request_get_status(*raw, &mut is_done, status)) };
                if is_done != 0 {
                    // SAFETY: likewise. The request is complete, so this only frees it.
                    unsafe { call!(MPI_Wait(raw, status)) };
                }
            } else {
                // SAFETY: the request is active, and its buffer is still alive (I6).
                unsafe { call!(MPI_Test(raw, &mut is_done, status)) };
            }
            if is_done == 0 {
                active.describe_wait(|waiting_for| waiting_for.peers.extend(*peer));
            }
            is_done != 0
        };
        // Requests tend to complete in the order in which they were started, so only the oldest is tested.
        while let Some(next) = self.list.get_mut(self.done) {
            if !test(next) {
                return false;
            }
            self.done += 1;
        }
        self.list.clear();
        self.done = 0;
        true
    }

    /// Tests all these `lists` in one call, and takes the complete requests off them.
    pub(super) fn test_all(_: &Active, lists: Vec<&mut Self>) {
        let mut all = Vec::from_iter(
            lists
                .iter()
                .flat_map(|each| &each.list)
                .map(|(raw, _)| *raw),
        );
        let (mut places, mut done) = (vec![0; all.len()], 0);
        // SAFETY: there is a place for each request, and their buffers are still alive (I6). MPI overwrites the
        // complete requests with null.
        let null = unsafe {
            let (len, statuses) = (count(all.len()), ffi::RSMPI_STATUSES_IGNORE);
            call!(MPI_Testsome(
                len,
                all.as_mut_ptr(),
                &mut done,
                places.as_mut_ptr(),
                statuses
            ));
            ffi::RSMPI_REQUEST_NULL
        };
        let mut all = all.into_iter();
        for each in lists {
            each.list.retain(|_| all.next() != Some(null));
            each.done = 0;
        }
    }

    /// Asks MPI to end receives for which no message will come.
    pub(super) fn cancel(&mut self) {
        for (raw, _) in &mut self.list[self.done..] {
            // SAFETY: the request is active, and stays on the list until it is complete.
            unsafe { call!(MPI_Cancel(raw)) };
        }
    }

    /// Whether the first request is known to be complete, while a later one is pending.
    pub(super) fn is_past_first(&self) -> bool {
        self.done > 0
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }
}
