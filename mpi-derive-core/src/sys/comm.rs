//! A communicator that this thread may use, and the small collectives on it.

use super::abort::{if_combining, on_panic};
use super::active::Active;
use super::handles::datatype::{as_count, byte, count};
use crate::layout::bytes::bytes_of;
use bytemuck::Pod;
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::Communicator;
use std::mem;

/// A live communicator, for the length of one call.
#[derive(Clone, Copy)]
pub(crate) struct Comm<'a> {
    pub(super) raw: MPI_Comm,
    pub(crate) active: &'a Active,
    pub(crate) rank: Rank,
    pub(crate) size: Rank,
    /// The ranks as the world numbers them, or empty if MPI must be asked.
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
        }
        if comm.size > 1 {
            if_combining(active.site.what);
        }
        comm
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

    #[inline]
    pub(super) fn is_world(&self) -> bool {
        // SAFETY: a constant of the library.
        self.raw == unsafe { ffi::RSMPI_COMM_WORLD }
    }

    #[inline]
    pub(crate) fn is_inter(&self) -> bool {
        let mut is_inter = 0;
        if !self.is_world() {
            // SAFETY: the call only writes its flag.
            unsafe { call!(MPI_Comm_test_inter(self.raw, &mut is_inter)) };
        }
        is_inter != 0
    }

    /// Whether this job is connected to one that spawned it. Dropping rsmpi's `parent()` would wait for that.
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

    /// The world's number for `rank`, by which messages name it. `None` for a wildcard, and for a
    /// process of another job.
    #[inline]
    pub(crate) fn world_rank(&self, rank: Rank) -> Option<Rank> {
        match self.in_world.get(usize::try_from(rank).ok()?) {
            Some(known) => Some(*known),
            None if self.is_world() => Some(rank),
            None => self.translate(rank),
        }
    }

    fn translate(&self, rank: Rank) -> Option<Rank> {
        let (mut size, mut translated) = (0, -1);
        // SAFETY: the communicators are live. MPI overwrites the null handles, which are freed after
        // their use, and the rank is in its group.
        unsafe {
            let [mut peers, mut world] = mem::zeroed();
            match self.is_inter() {
                true => call!(MPI_Comm_remote_group(self.raw, &mut peers)),
                false => call!(MPI_Comm_group(self.raw, &mut peers)),
            }
            call!(MPI_Comm_group(ffi::RSMPI_COMM_WORLD, &mut world));
            call!(MPI_Group_size(peers, &mut size));
            if rank < size {
                call!(MPI_Group_translate_ranks(
                    peers,
                    1,
                    &rank,
                    world,
                    &mut translated
                ));
            }
            call!(MPI_Group_free(&mut peers));
            call!(MPI_Group_free(&mut world));
        }
        // `MPI_UNDEFINED` is negative.
        (translated >= 0).then_some(translated)
    }

    /// The least of each of `numbers` over the ranks. Both libraries get this right for signed types.
    pub(crate) fn all_min<const N: usize>(&self, numbers: [i32; N]) -> [i32; N] {
        let mut least = numbers;
        if self.size > 1 {
            let (send, receive) = (numbers.as_ptr().cast(), least.as_mut_ptr().cast());
            // SAFETY: both buffers have `N` numbers.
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

    /// Whether `holds` on every rank.
    pub(crate) fn on_all(&self, holds: bool) -> bool {
        self.all_min([i32::from(holds)]) == [1]
    }

    /// The lowest rank on which `holds`.
    pub(crate) fn lowest(&self, holds: bool) -> Option<Rank> {
        let [rank] = self.all_min([if holds { self.rank } else { self.size }]);
        (rank < self.size).then_some(rank)
    }

    /// Every rank's `own`, in rank order.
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

    /// Replaces `items` by those of `root`.
    pub(crate) fn broadcast<T: Pod>(&self, root: Rank, items: &mut Vec<T>) {
        let mut len = items.len();
        // SAFETY: any bytes are a `usize` or a `T`, and those of the root are initialised.
        unsafe {
            self.broadcast_at(root, (&raw mut len).cast(), size_of::<usize>());
            items.resize(len, T::zeroed());
            self.broadcast_at(root, items.as_mut_ptr().cast(), bytes_of(items).len());
        }
    }

    /// # Safety
    ///
    /// `len` bytes at `start` must be writable.
    unsafe fn broadcast_at(&self, root: Rank, start: *mut u8, len: usize) {
        if self.size > 1 && len > 0 {
            // SAFETY: the caller's promise.
            let call = |len, datatype| unsafe {
                call!(MPI_Bcast(start.cast(), len, datatype, root, self.raw))
            };
            as_count(len, call);
        }
    }

    /// The `text` of `root`.
    pub(crate) fn broadcast_text(&self, root: Rank, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.broadcast(root, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
