//! Completing the work that the user has left.
//!
//! All work is completed at finalization, as MPICH hangs the other ranks on a request that never is. A reduction
//! must not outlive its communicator either, as Open MPI would crash.

use super::list::{BODIES, EXCHANGES, List, REDUCTIONS, SENDS};
use super::work::IS_POLLING;
use crate::runtime::reference::Reference;
use crate::runtime::state::is_deadlocked;
use crate::sys::state::lock;

/// Waits for all the work.
pub(crate) fn complete_all() {
    for list in [&REDUCTIONS, &EXCHANGES, &BODIES, &SENDS] {
        list.complete();
    }
}

impl List {
    /// Waits for all the work on the list.
    fn complete(&self) {
        for (_, entry) in self.entries(|_, _| true) {
            let mut entry = lock(&entry);
            if let Some(active) = entry.clean_up() {
                active.wait(|| entry.is_done(&active));
            }
        }
    }

    /// Makes it safe to free the communicator with this `context`. Its unfinished work gets a `reference` to it,
    /// or else is waited for. That wait only gives up in a deadlock, in which the work can't get any further.
    pub(in crate::runtime) fn before_free(
        &self,
        context: u64,
        reference: impl Fn() -> Option<Reference>,
    ) {
        // MPICH holds a communicator itself, and frees it from within the test of its last request.
        if IS_POLLING.get() {
            return;
        }
        for (_, entry) in self.entries(|other, _| other == context) {
            let mut entry = lock(&entry);
            let Some(active) = entry.clean_up().filter(|active| !entry.is_done(active)) else {
                continue;
            };
            entry.reference = reference();
            if entry.reference.is_none() {
                active.wait(|| {
                    active.describe_wait(|waiting_for| waiting_for.is_in_destructor = true);
                    is_deadlocked() || entry.is_done(&active)
                });
            }
        }
    }
}
