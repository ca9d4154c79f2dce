//! Moving background work on while the rank is in other calls. MPI only makes progress inside its own calls.

use super::list::{EXCHANGES, List, Shared};
use super::work::polling;
use crate::runtime::active::Active;
use crate::sys::state::lock;

/// A neighbour may be waiting for this rank to take the body of an exchange that it has not waited for yet.
pub(super) fn advance_exchanges(active: &Active) {
    let is_open = |entry: &Shared| entry.try_lock().is_ok_and(|entry| entry.origin.is_some());
    for (_, entry) in EXCHANGES.entries(|_, entry| is_open(entry)) {
        if let Ok(mut entry) = entry.try_lock() {
            polling(|| entry.work.is_done(active));
        }
    }
}

impl List {
    /// Lets MPI make progress, if some work is listed.
    pub(crate) fn test_newest(&self, active: &Active) {
        let newest = lock(&self.all)
            .values()
            .next_back()
            .map(|(_, entry)| entry.clone());
        if let Some(mut entry) = newest.as_ref().and_then(|entry| entry.try_lock().ok()) {
            entry.is_done(active);
        }
    }
}
