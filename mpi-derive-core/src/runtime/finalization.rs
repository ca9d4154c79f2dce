//! What the run time does when MPI is finalized.

use super::state::CALLS;
use crate::sys::abort::abort;
use crate::sys::library::CLEAR_UP;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// What is cleared up at finalization, in this order. Each stage may still use what the later ones free.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Work,
    Communicators,
    Lineage,
    Probe,
}

/// The function of each stage that has anything to do. These functions are among the calls upward in
/// `docs/architecture.md`.
static STAGES: [OnceLock<fn()>; 4] = [const { OnceLock::new() }; 4];

/// Has finalization run the stages. The first call of each thread does this.
pub(super) fn register() {
    CLEAR_UP.get_or_init(|| run_stages);
}

/// Has `clear_up` run at finalization. A stage has one function.
pub(super) fn at_finalization(stage: Stage, clear_up: fn()) {
    STAGES[stage as usize].get_or_init(|| clear_up);
}

fn run_stages() {
    if CALLS.load(Relaxed) > 0 {
        abort(
            "finalized MPI in the middle of a call; keep the `Universe` alive until the call returns",
        );
    }
    for clear_up in STAGES.iter().filter_map(OnceLock::get) {
        clear_up();
    }
}
