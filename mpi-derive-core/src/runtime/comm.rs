//! A communicator that this thread may use.

use super::active::Active;
use super::user_code::if_combining;
use super::waiting_for::{CommName, Group};
use crate::sys::abort::on_panic;
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::Communicator;

/// A live communicator, for the length of one call.
#[derive(Clone, Copy)]
pub(crate) struct Comm<'a> {
    pub(super) raw: MPI_Comm,
    pub(crate) active: &'a Active,
    pub(crate) rank: Rank,
    pub(crate) size: Rank,
    /// The world's number for each rank, or empty if MPI must be asked for them.
    pub(super) in_world: &'a [Rank],
}

impl<'a> Comm<'a> {
    #[inline(always)]
    pub(crate) fn of(active: &'a Active, communicator: &'a (impl Communicator + ?Sized)) -> Self {
        let (raw, library) = (communicator.as_raw(), active.library);
        let mut comm = Self {
            raw,
            active,
            rank: library.world_rank,
            size: library.world_size,
            in_world: &[],
        };
        if !comm.is_world() {
            (comm.rank, comm.size) = (communicator.rank(), communicator.size());
            active.group.set(Group {
                lowest: library.world_rank,
                name: CommName::UNKNOWN,
                ..Group::default()
            });
        }
        if comm.size > 1 {
            if_combining(active.site.what);
        }
        comm
    }

    /// The communicator of this rank alone.
    pub(crate) fn alone(active: &'a Active) -> Self {
        let in_world = std::slice::from_ref(&active.library.world_rank);
        // SAFETY: a constant of the library.
        let raw = unsafe { ffi::RSMPI_COMM_SELF };
        Self {
            raw,
            active,
            rank: 0,
            size: 1,
            in_world,
        }
    }

    /// The number of ranks.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.size as usize
    }

    /// This rank, as an index.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.rank as usize
    }

    /// All ranks, starting with this one and wrapping round. If each rank sends in this order, they don't all send
    /// to the same rank at once.
    pub(crate) fn in_turn(&self) -> impl Iterator<Item = Rank> + use<> {
        (self.rank..self.size).chain(0..self.rank)
    }

    #[inline]
    pub(super) fn is_world(&self) -> bool {
        // SAFETY: a constant of the library.
        self.raw == unsafe { ffi::RSMPI_COMM_WORLD }
    }

    #[inline]
    pub(crate) fn is_inter(&self) -> bool {
        let mut is_inter = 0;
        if !self.is_world() {
            // SAFETY: the communicator is live (I5), and the call only writes its flag.
            unsafe { call!(MPI_Comm_test_inter(self.raw, &mut is_inter)) };
        }
        is_inter != 0
    }

    /// Whether this job is connected to one that spawned it. We don't ask rsmpi's `parent()`, as dropping its
    /// result would wait for the parent job.
    pub(crate) fn was_spawned(&self) -> bool {
        // SAFETY: the call only writes the handle, which stays MPI's.
        unsafe {
            let mut parent = ffi::RSMPI_COMM_NULL;
            call!(MPI_Comm_get_parent(&mut parent));
            parent != ffi::RSMPI_COMM_NULL
        }
    }

    /// Runs the user's code. If it panics while other ranks wait for this one, the job ends.
    #[inline]
    pub(crate) fn guard<R>(&self, work: impl FnOnce() -> R) -> R {
        match self.size {
            1 => work(),
            _ => on_panic(self.active.site.what, Some(self.active.site), work),
        }
    }
}
