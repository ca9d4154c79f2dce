//! A communicator that this thread may use, and the small collectives on it.

use crate::sys::handles::datatype::{byte, count};
use crate::sys::lifecycle::abort::{if_combining, on_panic};
use crate::sys::lifecycle::library;
use crate::sys::lifecycle::state::Library;
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::Communicator;
use std::marker::PhantomData;

/// Holding one proves that MPI is running and that this thread may call it.
#[derive(Clone, Copy)]
pub(crate) struct Comm<'a> {
    pub(in crate::sys) raw: MPI_Comm,
    pub(in crate::sys) library: &'static Library,
    pub(crate) rank: Rank,
    pub(crate) size: Rank,
    /// No collective of ours takes an inter-communicator.
    pub(crate) is_inter: bool,
    borrow: PhantomData<*const &'a ()>,
}

impl<'a> Comm<'a> {
    /// Panics, naming `what`, if this thread may not call MPI.
    #[inline]
    #[track_caller]
    pub(crate) fn of(communicator: &'a (impl Communicator + ?Sized), what: &str) -> Self {
        let library = library::enter(what);
        // SAFETY: the communicator is borrowed, so its handle is live.
        let comm = unsafe { Self::from_raw(communicator.as_raw(), library) };
        if comm.size > 1 {
            if_combining(what);
        }
        comm
    }

    /// # Safety
    ///
    /// `raw` must stay live for `'a`, and this thread be allowed to call MPI.
    #[inline]
    pub(in crate::sys) unsafe fn from_raw(raw: MPI_Comm, library: &'static Library) -> Self {
        let (mut is_inter, mut rank, mut size) = (0, library.world_rank, library.world_size);
        // SAFETY: the caller's promise.
        unsafe {
            if raw != ffi::RSMPI_COMM_WORLD {
                call!(MPI_Comm_test_inter(raw, &mut is_inter));
                call!(MPI_Comm_rank(raw, &mut rank));
                call!(MPI_Comm_size(raw, &mut size));
            }
        }
        Self {
            raw,
            library,
            rank,
            size,
            is_inter: is_inter != 0,
            borrow: PhantomData,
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

    #[inline]
    pub(in crate::sys) fn is_world(&self) -> bool {
        // SAFETY: a constant of the library.
        self.raw == unsafe { ffi::RSMPI_COMM_WORLD }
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

    /// Runs the collective `what`. If it panics while other ranks wait for this one, the job ends.
    #[inline]
    pub(crate) fn guard<R>(&self, what: &str, work: impl FnOnce() -> R) -> R {
        if self.size == 1 {
            work()
        } else {
            on_panic(|| what.to_owned(), work)
        }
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

    /// Every rank's `words`, in rank order.
    pub(crate) fn all_gather<const N: usize>(&self, words: [u64; N]) -> Vec<[u64; N]> {
        let mut all = vec![words; self.len()];
        if self.size > 1 {
            let (send, receive) = (words.as_ptr().cast(), all.as_mut_ptr().cast());
            let len = count(size_of_val(&words));
            // SAFETY: there is room for `N` words from each rank.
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

    /// Replaces `items`, which are less than 2 GiB, by those of `root`.
    pub(crate) fn broadcast<T: bytemuck::Pod>(&self, root: Rank, items: &mut Vec<T>) {
        if self.size == 1 {
            return;
        }
        let mut len = count(items.len());
        // SAFETY: one count, and then a buffer of that many items, which may be any bytes.
        unsafe {
            call!(MPI_Bcast(
                (&raw mut len).cast(),
                1,
                ffi::RSMPI_INT32_T,
                root,
                self.raw
            ));
            items.resize(len as usize, T::zeroed());
            if len > 0 {
                let bytes = count(size_of_val(&items[..]));
                call!(MPI_Bcast(
                    items.as_mut_ptr().cast(),
                    bytes,
                    byte(),
                    root,
                    self.raw
                ));
            }
        }
    }

    /// The `text` of `root`.
    pub(crate) fn broadcast_text(&self, root: Rank, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.broadcast(root, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Lets MPI move this rank's other messages, which a rank that we are waiting for may need first.
    pub(in crate::sys) fn make_progress(&self) {
        // A probe that finds a message returns without doing so, hence a source and tag that are unlikely.
        const TAG: i32 = 32_749;
        let mut found = 0;
        // SAFETY: a probe only writes its flag.
        unsafe {
            call!(MPI_Iprobe(
                self.rank,
                TAG,
                self.raw,
                &mut found,
                ffi::RSMPI_STATUS_IGNORE
            ))
        };
    }
}
