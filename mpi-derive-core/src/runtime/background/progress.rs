//! Moving background work on while the rank is in other calls. MPI only makes progress inside its own calls.

use super::list::{EXCHANGES, List, Shared};
use super::work::polling;
use crate::runtime::active::Active;
use crate::sys::state::lock;

/// Moves every open exchange on. A neighbour may be waiting for this rank to receive the body of an exchange,
/// although the user has not called its `wait` yet.
pub(super) fn advance_exchanges(active: &Active) {
    let is_open = |entry: &Shared| entry.try_lock().is_ok_and(|entry| entry.origin.is_some());
    for (_, entry) in EXCHANGES.entries(|_, entry| is_open(entry)) {
        if let Ok(mut entry) = entry.try_lock() {
            polling(|| entry.work.is_done(active));
        }
    }
}

impl List {
    /// Tests the newest entry, if there is one, so that MPI makes progress.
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
