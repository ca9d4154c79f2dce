//! What each thread that uses MPI is doing, for other threads to see.

use super::site::Site;
use super::state::lock;
use mpi::Rank;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Only its own thread writes a record, so that costs no more than a plain store.
#[derive(Default)]
pub(super) struct Record {
    /// Cleared when the thread ends, for another to take the record.
    pub(super) is_taken: AtomicBool,
    /// How many calls of ours the thread is in.
    pub(super) depth: AtomicUsize,
    /// Goes up when a wait starts and when it ends, so it is odd during one.
    pub(super) waits: AtomicU64,
    pub(super) awaited: AtomicU64,
    /// The call of the last wait, and a digest of its addresses that saves taking the lock.
    pub(super) waiter: Mutex<Option<Waiter>>,
    pub(super) waiter_key: AtomicUsize,
}

/// A call that waits.
#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub(super) site: Site,
    /// The earlier call that started what this one waits for.
    pub(super) origin: Option<Site>,
    /// Whether the ranks that it waits for are counted in the world.
    pub(super) is_on_world: bool,
}

pub(super) static RECORDS: Mutex<Vec<&'static Record>> = Mutex::new(Vec::new());

impl Record {
    pub(super) fn take() -> &'static Self {
        let mut all = lock(&RECORDS);
        let free = all
            .iter()
            .copied()
            .find(|record| !record.is_taken.load(Relaxed));
        let record = free.unwrap_or_else(|| {
            all.push(Box::leak(Box::default()));
            all[all.len() - 1]
        });
        record.is_taken.store(true, Relaxed);
        record
    }
}

/// The ranks that a wait is for, as far as they are known: a first one, and a bit for each of the 32 from there on.
#[derive(Clone, Copy)]
pub(crate) struct Awaited(pub(super) u64);

impl Awaited {
    pub(crate) const UNKNOWN: Self = Self(0);

    /// Unknown if `rank` is one of MPI's wildcards.
    #[inline]
    pub(crate) fn rank(rank: Rank) -> Self {
        Self((rank as u64) << 32 | u64::from(rank >= 0))
    }

    /// The first of these rising `ranks`, and those near it.
    pub(crate) fn ranks(mut ranks: impl Iterator<Item = Rank>) -> Self {
        let Some(first) = ranks.next() else {
            return Self::UNKNOWN;
        };
        let bits = ranks.filter_map(|rank| 1_u32.checked_shl((rank - first) as u32));
        Self(bits.fold(Self::rank(first).0, |all, bit| all | u64::from(bit)))
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Rank> {
        let bits = (0..32).filter(move |bit| self.0 >> bit & 1 == 1);
        bits.map(move |bit| (self.0 >> 32) as Rank + bit)
    }
}
