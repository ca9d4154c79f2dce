//! An intra-communicator that this thread may use.

use super::abort::on_panic;
use super::handle::count;
use super::library::{self, Library};
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::Communicator;
use std::marker::PhantomData;

/// Holding one proves that MPI is running and that this thread may call it.
#[derive(Clone, Copy)]
pub(crate) struct Comm<'a> {
    pub(super) raw: MPI_Comm,
    pub(super) library: &'static Library,
    pub(crate) rank: Rank,
    pub(crate) size: Rank,
    borrow: PhantomData<*const &'a ()>,
}

impl<'a> Comm<'a> {
    /// `None` for an inter-communicator. Panics, naming `what`, if this thread may not call MPI.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn of(communicator: &'a (impl Communicator + ?Sized), what: &str) -> Option<Self> {
        let (library, raw) = (library::enter(what), communicator.as_raw());
        let (mut is_inter, mut rank, mut size) = (0, library.world_rank, library.world_size);
        // SAFETY: the communicator is borrowed, so its handle is live.
        unsafe {
            if raw != ffi::RSMPI_COMM_WORLD {
                call!(MPI_Comm_test_inter(raw, &mut is_inter));
                call!(MPI_Comm_rank(raw, &mut rank));
                call!(MPI_Comm_size(raw, &mut size));
            }
        }
        (is_inter == 0).then_some(Self {
            raw,
            library,
            rank,
            size,
            borrow: PhantomData,
        })
    }

    /// The number of ranks.
    pub(crate) fn len(&self) -> usize {
        self.size as usize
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

    /// Every rank's `words`, in rank order.
    pub(crate) fn all_gather<const N: usize>(&self, words: [u64; N]) -> Vec<[u64; N]> {
        let mut all = vec![[0; N]; self.len()];
        // SAFETY: there is room for `N` words from each rank.
        unsafe {
            let (len, word) = (count(N), ffi::RSMPI_UINT64_T);
            call!(MPI_Allgather(
                words.as_ptr().cast(),
                len,
                word,
                all.as_mut_ptr().cast(),
                len,
                word,
                self.raw
            ));
        }
        all
    }

    /// Replaces `bytes` by those of `root`.
    pub(crate) fn broadcast(&self, root: Rank, bytes: &mut Vec<u8>) {
        let mut len = count(bytes.len());
        // SAFETY: one count, and then a buffer of that many bytes.
        unsafe {
            call!(MPI_Bcast(
                (&raw mut len).cast(),
                1,
                ffi::RSMPI_INT32_T,
                root,
                self.raw
            ));
            bytes.resize(len as usize, 0);
            if len > 0 {
                call!(MPI_Bcast(
                    bytes.as_mut_ptr().cast(),
                    len,
                    ffi::RSMPI_UINT8_T,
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
}
