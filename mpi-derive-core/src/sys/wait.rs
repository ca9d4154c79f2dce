//! The one way to wait for other ranks. It prints the stall line, and keeps the timeout.
//!
//! The only other calls that block are MPI's own collectives, once all ranks are known to be there.

use super::abort::abort;
use super::active::Active;
use super::settings::say;
use super::site::name_ranks;
use super::state::lock;
use mpi::Rank;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// How often a wait polls before it starts to yield, and to read the clock: a few microseconds.
const EAGER_POLLS: u32 = 256;
/// The time that other ranks get to print their lines, before a timeout ends the job.
const GRACE: Duration = Duration::from_secs(2);

/// What a long wait does for other calls, once in that many polls.
pub(super) static MEANWHILE: OnceLock<fn(&Active)> = OnceLock::new();
const POLLS_PER_MEANWHILE: u64 = 256;

impl Active {
    /// Calls `is_done` until it holds. That must not block, and must call into MPI, which only moves
    /// this rank's messages from within its calls.
    #[inline(always)]
    pub(crate) fn wait(&self, mut is_done: impl FnMut() -> bool) {
        if !(0..EAGER_POLLS).any(|_| is_done()) {
            self.wait_long(&mut is_done);
        }
    }

    /// Says, from within the condition of a wait, that it lacks something from this rank of the world.
    #[inline]
    pub(crate) fn awaits(&self, rank: impl FnOnce() -> Option<Rank>) {
        if let Some(awaited) = &mut *self.awaited.borrow_mut() {
            awaited.extend(rank());
        }
    }

    /// As [`Self::wait`], for a condition that takes too long to be polled eagerly.
    #[cold]
    pub(super) fn wait_long(&self, is_done: &mut dyn FnMut() -> bool) {
        let start = Instant::now();
        let (mut stall, timeout) = (self.library.settings.stall, self.library.settings.timeout);
        for polls in 1_u64.. {
            if let Some(meanwhile) = MEANWHILE.get().filter(|_| polls % POLLS_PER_MEANWHILE == 0) {
                meanwhile(self);
            }
            // With more ranks than cores, the rank that is awaited may need this one's.
            thread::yield_now();
            let waited = start.elapsed();
            let has_stalled = stall.take_if(|limit| waited >= *limit).is_some();
            let has_timed_out = timeout.is_some_and(|limit| waited >= limit);
            self.awaited
                .replace((has_stalled || has_timed_out).then(Vec::new));
            let (is_done, awaited) = (is_done(), self.awaited.take());
            match awaited {
                _ if is_done => return,
                Some(awaited) => self.report(awaited, waited, has_timed_out),
                None => {}
            }
        }
    }

    /// Prints the stall line, once for each place. After a timeout it always does, and ends the job.
    fn report(&self, mut awaited: Vec<Rank>, waited: Duration, has_timed_out: bool) {
        static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let rank = self.library.world_rank;
        let mut place = self.site.to_string();
        if let Some(origin) = self.origin {
            place += &format!(", which follows {origin}");
        }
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
            thread::sleep(GRACE + staggered(GRACE / 8, rank));
            abort("has waited for longer than MPI_DERIVE_TIMEOUT_SECONDS");
        }
    }
}

/// Higher ranks wait longer, so that of many that fail alike, the lowest ends the job.
pub(crate) fn staggered(step: Duration, rank: Rank) -> Duration {
    step * (rank as u32 + 1).ilog2()
}
