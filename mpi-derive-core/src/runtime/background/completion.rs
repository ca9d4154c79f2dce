//! Completing the work that the user has left.
//!
//! All work is completed at finalization, as MPICH hangs the other ranks on a request that never is. A reduction
//! must not outlive its communicator either, as Open MPI would crash.

use super::list::{BODIES, EXCHANGES, List, REDUCTIONS, SENDS};
use super::work::IS_POLLING;
use crate::runtime::reference::Reference;
use crate::runtime::state::is_deadlocked;
use crate::sys::state::lock;

/// Waits for the work on every list.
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

    /// Makes it safe to free the communicator with this `context`. Each piece of unfinished work on it gets a
    /// `reference` to the communicator, or is waited for if MPI gives none. That wait only gives up in a deadlock,
    /// where the work can't get any further.
    pub(in crate::runtime) fn before_free(
        &self,
        context: u64,
        reference: impl Fn() -> Option<Reference>,
    ) {
        // MPICH keeps a communicator alive itself, and frees it inside our test of its last request. That work's
        // entry is locked.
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
