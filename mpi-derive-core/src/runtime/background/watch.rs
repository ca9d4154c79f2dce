//! What the watch for deadlocks needs to know of background work.

use super::list::{List, REDUCTIONS};
use super::progress::advance_exchanges;
use crate::runtime::active::Active;

/// Completes every exchange and reduction that needs no further waiting, so that the ledger does not show it as
/// under way.
pub(crate) fn complete_what_is_ready(active: &Active) {
    advance_exchanges(active);
    REDUCTIONS.sweep(active);
}

impl List {
    /// Called by a wait's condition, to say that it ends when any work on this list is complete.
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
