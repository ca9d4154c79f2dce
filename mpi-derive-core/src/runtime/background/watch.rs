//! What the watch for deadlocks needs to know of background work.

use super::list::{List, REDUCTIONS};
use super::progress::advance_exchanges;
use crate::runtime::active::Active;

/// Completes the exchanges and reductions that can be, so that the ledger shows none of them as under way.
pub(crate) fn complete_what_is_ready(active: &Active) {
    advance_exchanges(active);
    REDUCTIONS.sweep(active);
}

impl List {
    /// From within the condition of a wait: says that it is for any of the work on the list.
    pub(super) fn describe_wait_for_any(&self, active: &Active) {
        if active.is_describing_wait() {
            for (_, entry) in self.entries(|_, _| true) {
                if let Ok(entry) = entry.try_lock() {
                    entry.work.describe_wait(active);
                }
            }
        }
    }
}
