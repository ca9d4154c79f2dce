//! Keeping a list short: new work first sweeps the list, and waits while the list is full.

use super::list::List;
use crate::runtime::active::Active;
use crate::sys::state::lock;
use std::sync::atomic::Ordering::Relaxed;

/// A list that is shorter than this is not swept.
const SHORTEST_SWEPT: usize = 4;
/// How many of the oldest entries of a full list are tested one by one. MPI may complete just one request in a
/// call, which would not repay a sweep of the whole list.
const TESTS_WHEN_FULL: usize = 128;

impl List {
    /// Called before work is added. Sweeps the list if it has doubled since the last sweep, and no more often, as
    /// on Open MPI any test takes time for each queued send. If the list is full, it waits until some work is
    /// complete.
    pub(crate) fn make_room(&self, active: &Active) {
        let (mut len, most) = (lock(&self.all).len(), self.most.unwrap_or(usize::MAX));
        // Threads that race here only change when the next sweep is.
        let shortest = self.shortest.load(Relaxed);
        self.shortest.store(shortest.min(len), Relaxed);
        if len >= (2 * shortest).clamp(SHORTEST_SWEPT, most) {
            active.wait_long(&mut || {
                len = if len >= most {
                    self.sweep_when_full(active)
                } else {
                    self.sweep(active)
                };
                len < most
            });
            self.shortest.store(len, Relaxed);
        }
    }

    /// One poll of a wait for room. Gives the number of entries that are left. Work tends to complete in order, so
    /// the whole list is only swept if none of the oldest entries is complete.
    pub(in crate::runtime) fn sweep_when_full(&self, active: &Active) -> usize {
        let oldest: Vec<_> = (lock(&self.all).iter().take(TESTS_WHEN_FULL))
            .map(|(id, (_, entry))| (*id, entry.clone()))
            .collect();
        let mut has_shrunk = false;
        for (id, entry) in oldest {
            if entry
                .try_lock()
                .is_ok_and(|mut entry| entry.is_done(active))
            {
                has_shrunk |= lock(&self.all).remove(&id).is_some();
            }
        }
        if !has_shrunk {
            self.sweep(active);
        }
        self.describe_wait_for_any(active);
        lock(&self.all).len()
    }
}
