//! The one way to wait for other ranks. It prints the stall line, keeps the timeout, and lets the watch
//! for deadlocks take its steps.
//!
//! The only other calls that block are MPI's own collectives, once all ranks are known to be there.

use super::active::Active;
use super::listing::name_ranks;
use super::waiting_for::WaitingFor;
use crate::sys::abort::{abort, say};
use crate::sys::state::{lock, note_movement};
use mpi::Rank;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{mem, thread};

/// How often a wait polls before it starts to yield, and to read the clock: a few microseconds.
const EAGER_POLLS: u32 = 256;
/// One poll adds at most this to the time waited, so that the time for which a job is suspended does not count.
const LONGEST_POLL: Duration = Duration::from_millis(500);
/// The time that other ranks get to print their lines, before a timeout ends the job.
const TIME_TO_PRINT: Duration = Duration::from_secs(2);

/// Moves other calls' background work on. A long wait calls it once in [`POLLS_PER_MEANWHILE`] polls. It is a call
/// upward.
pub(super) static MEANWHILE: OnceLock<fn(&Active)> = OnceLock::new();
const POLLS_PER_MEANWHILE: u64 = 256;

/// Polls a wait's condition, and gives what the wait is waiting for, or `None` if it has just ended. It may be
/// called only once.
pub(crate) type DescribeWait<'a> = &'a mut dyn FnMut() -> Option<WaitingFor>;

/// Takes a step of the watch for deadlocks. A wait that has lasted [`WATCH_AFTER`] calls this hook at every poll.
/// It is one of the calls upward in `docs/architecture.md`.
pub(crate) static WATCH: OnceLock<fn(&Active, DescribeWait)> = OnceLock::new();
const WATCH_AFTER: Duration = Duration::from_secs(1);

impl Active {
    /// Calls `is_done` until it gives `true`. That condition must not block, and must call into MPI, which only
    /// moves this rank's messages inside its own calls. It should also [describe](Self::describe_wait) what it is
    /// waiting for.
    #[inline(always)]
    pub(crate) fn wait(&self, mut is_done: impl FnMut() -> bool) {
        if !(0..EAGER_POLLS).any(|_| is_done()) {
            self.wait_long(&mut is_done);
        }
    }

    /// As [`Self::wait`], for a condition that takes too long to be polled eagerly.
    #[cold]
    pub(super) fn wait_long(&self, is_done: &mut dyn FnMut() -> bool) {
        note_movement();
        // This wait may be inside the condition of another wait, whose description must not get this one's.
        let outer = self.waiting_for.take();
        let (mut waited, mut last_poll) = (Duration::ZERO, Instant::now());
        let (mut stall, timeout) = (self.settings.stall, self.settings.timeout);
        // The hooks use other communicators, each of which overwrites the call's group.
        let group = self.group.get();
        for polls in 1_u64.. {
            if polls % POLLS_PER_MEANWHILE == 0
                && let Some(meanwhile) = MEANWHILE.get()
            {
                meanwhile(self);
            }
            // With more ranks than cores, the awaited rank may need this rank's core.
            thread::yield_now();
            let before = mem::replace(&mut last_poll, Instant::now());
            waited += (last_poll - before).min(LONGEST_POLL);

            let mut has_ended = false;
            if waited >= WATCH_AFTER
                && let Some(watch) = WATCH.get()
            {
                watch(self, &mut || {
                    self.group.set(group);
                    let waiting_for = self.poll_and_describe(is_done);
                    has_ended = waiting_for.is_none();
                    waiting_for
                });
            }
            self.group.set(group);
            if has_ended || is_done() {
                break;
            }

            let has_stalled = stall.take_if(|limit| waited >= *limit).is_some();
            let has_timed_out = timeout.is_some_and(|limit| waited >= limit);
            if has_stalled || has_timed_out {
                let Some(waiting_for) = self.poll_and_describe(is_done) else {
                    break;
                };
                self.report(waiting_for.peers, waited, has_timed_out);
            }
        }
        self.waiting_for.replace(outer);
    }

    /// Where this call waits, as messages name it.
    pub(crate) fn place(&self) -> String {
        match self.origin {
            Some(origin) => format!("{}, which follows {origin}", self.site),
            None => self.site.to_string(),
        }
    }

    /// Prints the stall line, once for each place. After a timeout it prints the line in any case, and ends the
    /// job.
    fn report(&self, mut awaited: Vec<Rank>, waited: Duration, has_timed_out: bool) {
        static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let (rank, mut place) = (self.library.world_rank, self.place());
        if lock(&REPORTED).insert(place.clone()) || has_timed_out {
            awaited.sort_unstable();
            awaited.dedup();
            awaited.retain(|other| *other != rank);
            if !awaited.is_empty() {
                place += &format!(", for {}", name_ranks(&awaited));
            }
            let seconds = waited.as_secs_f64();
            say(format_args!(
                "rank {rank} waits in {place} ({seconds:.1} s so far)"
            ));
        }
        if has_timed_out {
            thread::sleep(TIME_TO_PRINT + staggered(TIME_TO_PRINT / 8, rank));
            abort("has waited for longer than MPI_DERIVE_TIMEOUT_SECONDS");
        }
    }
}

/// A delay that grows with the `rank`, so that of many ranks that fail alike, the lowest ends the job.
pub(crate) fn staggered(step: Duration, rank: Rank) -> Duration {
    step * (rank as u32 + 1).ilog2()
}
