//! The thread that reports long waits, and ends the job at a deadline.
//!
//! A waiting thread may be inside any of MPI's blocking calls, so it can't watch a clock itself. The
//! only MPI call that the watchdog ever makes is `MPI_Abort`.

use super::abort::abort;
use super::settings::say;
use super::site::name_ranks;
use super::stall_board::{BOARD, Board, STALLED, TIMED_OUT};
use super::state::{LIBRARY, Library, lock};
use super::threads::{Awaited, RECORDS, Record, Waiter};
use mpi::Rank;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

/// The time that other ranks get to print their lines, before a timeout ends the job.
const GRACE: Duration = Duration::from_secs(2);

/// When to end the job, and with what words.
static DEADLINE: Mutex<Option<(Instant, String)>> = Mutex::new(None);

/// Runs `work`. If that takes longer than `patience`, prints "rank N `what`" and ends the job.
pub(crate) fn within<R>(patience: Duration, what: &str, work: impl FnOnce() -> R) -> R {
    let outer = lock(&DEADLINE).replace((Instant::now() + patience, what.to_owned()));
    let result = work();
    *lock(&DEADLINE) = outer;
    result
}

/// Higher ranks wait longer, so that of many that fail alike, the lowest ends the job.
pub(crate) fn staggered(step: Duration, rank: Rank) -> Duration {
    step * (rank as u32 + 1).ilog2()
}

pub(super) fn start() {
    let watch = || {
        Watchdog {
            library: LIBRARY.wait(),
            waits: Vec::new(),
            reported: BTreeSet::new(),
            end: None,
        }
        .run()
    };
    if let Err(error) = thread::Builder::new()
        .name("mpi-derive".to_owned())
        .spawn(watch)
    {
        say(format_args!(
            "can't start a thread, so long waits will not be reported: {error}"
        ));
    }
}

struct Watchdog {
    library: &'static Library,
    /// For each thread's record, its count of waits and since when it has had that.
    waits: Vec<(u64, Instant)>,
    /// The keys of waits, each with the kind of line that has named it.
    reported: BTreeSet<(u64, u64)>,
    /// When a timeout ends the job.
    end: Option<Instant>,
}

impl Watchdog {
    fn run(mut self) {
        let limits = [self.library.settings.stall, self.library.settings.timeout];
        let tick = limits
            .into_iter()
            .flatten()
            .map(|limit| limit / 10)
            .fold(GRACE / 4, Duration::min);
        loop {
            thread::sleep(tick.max(Duration::from_millis(5)));
            let (now, records) = (Instant::now(), lock(&RECORDS).clone());
            self.waits.resize(records.len(), (0, now));
            // A rank has one entry on the board, which its first waiting thread gets.
            let mut board = BOARD.get();
            for (index, record) in records.into_iter().enumerate() {
                let waits = record.waits.load(Relaxed);
                if self.waits[index].0 != waits {
                    self.waits[index] = (waits, now);
                } else if waits % 2 == 1 {
                    self.look_at(record, now - self.waits[index].1, board.take());
                }
            }
            board.inspect(|board| _ = board.show(0, Awaited::UNKNOWN));

            if self.end.is_some_and(|end| now > end) {
                abort("has waited for longer than MPI_DERIVE_TIMEOUT_SECONDS");
            } else if let Some((_, what)) = lock(&DEADLINE).as_ref().filter(|(end, _)| now > *end) {
                abort(what);
            }
        }
    }

    fn look_at(&mut self, record: &Record, waited: Duration, board: Option<&Board>) {
        let Some(waiter) = *lock(&record.waiter) else {
            return;
        };
        let (settings, rank) = (&self.library.settings, self.library.world_rank);
        let (place, awaited) = (describe(waiter), Awaited(record.awaited.load(Relaxed)));
        let mut hasher = DefaultHasher::new();
        (&place, waiter.is_on_world).hash(&mut hasher);
        let key = hasher.finish() << 2;
        let named = board.map_or(0, |board| board.show(key, awaited));

        let is_past = |limit: Option<Duration>| limit.is_some_and(|limit| waited >= limit);
        if is_past(settings.timeout) && self.end.is_none() {
            self.end = Some(Instant::now() + GRACE + staggered(GRACE / 8, rank));
            board.inspect(|board| board.announce_end());
        }
        let line = match is_past(settings.timeout) || board.is_some_and(Board::is_ending) {
            true => TIMED_OUT,
            false => STALLED,
        };
        let is_due = line == TIMED_OUT || is_past(settings.stall) || named & line != 0;
        if is_due && self.reported.insert((key, line)) && named & line == 0 {
            let group = board.map_or_else(|| vec![(rank, awaited)], |board| board.claim(key, line));
            report(&group, waited, &place, waiter.is_on_world);
        }
    }
}

fn describe(waiter: Waiter) -> String {
    match waiter.origin {
        Some(origin) => format!("{}, which follows {origin}", waiter.site),
        None => waiter.site.to_string(),
    }
}

/// Prints the line of a `group` of ranks that wait in one place.
fn report(group: &[(Rank, Awaited)], waited: Duration, place: &str, is_on_world: bool) {
    let ranks: Vec<Rank> = group.iter().map(|(rank, _)| *rank).collect();
    let Some((first, others)) = ranks.split_first() else {
        return;
    };
    // Ranks of other communicators can't be compared, as those may differ within the group.
    let known = group.iter().take(if is_on_world { group.len() } else { 1 });
    let awaited: BTreeSet<Rank> = known.flat_map(|(_, awaited)| awaited.iter()).collect();
    let awaited: Vec<Rank> = awaited
        .into_iter()
        .filter(|rank| {
            !is_on_world || !others.contains(rank) && (others.is_empty() || rank != first)
        })
        .collect();

    let mut line = format!("rank {first} waits in {place}");
    if !awaited.is_empty() {
        line += &format!(", for {}", name_ranks(&awaited));
        line += if is_on_world {
            ""
        } else {
            " of its communicator"
        };
    }
    if !others.is_empty() {
        line += &format!(", along with {}", name_ranks(others));
    }
    say(format_args!(
        "{line} ({:.1} s so far)",
        waited.as_secs_f64()
    ));
}
