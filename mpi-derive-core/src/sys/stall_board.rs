//! Where the ranks of a node tell each other what they wait in, so that they can share a line.

use super::threads::Awaited;
use mpi::Rank;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The low bits of a key say which lines have named the wait.
pub(super) const STALLED: u64 = 1;
pub(super) const TIMED_OUT: u64 = 2;

/// One rank's words in shared memory: the key of its wait, whom that is for, and whether it is about to end the job.
pub(super) type Entry = [AtomicU64; 3];

pub(super) struct Board {
    /// With each rank's number in the world.
    pub(super) entries: Vec<(Rank, &'static Entry)>,
    pub(super) own: &'static Entry,
}

/// That of the world, once it has shared memory.
pub(super) static BOARD: OnceLock<Board> = OnceLock::new();

impl Board {
    /// Shows this rank's wait, whose key is 0 if there is none. Gives the lines that have named it.
    pub(super) fn show(&self, key: u64, awaited: Awaited) -> u64 {
        self.own[1].store(awaited.0, SeqCst);
        let shown = self.own[0].load(SeqCst);
        if shown & !(STALLED | TIMED_OUT) == key {
            return shown - key;
        }
        self.own[0].store(key, SeqCst);
        0
    }

    /// The ranks in the wait `key` that no such `line` has named, which the caller must now do. If
    /// two ranks ask at once, the one that gets the first of them gets all.
    pub(super) fn claim(&self, key: u64, line: u64) -> Vec<(Rank, Awaited)> {
        let is_open = |shown: u64| shown & !(STALLED | TIMED_OUT) == key && shown & line == 0;
        let open: Vec<_> = self
            .entries
            .iter()
            .filter(|(_, entry)| is_open(entry[0].load(SeqCst)))
            .collect();
        let take = |entry: &Entry| {
            entry[0].fetch_update(SeqCst, SeqCst, |shown| {
                is_open(shown).then_some(shown | line)
            })
        };
        let taken = open
            .into_iter()
            .take_while(|(_, entry)| take(entry).is_ok());
        taken
            .map(|(rank, entry)| (*rank, Awaited(entry[1].load(SeqCst))))
            .collect()
    }

    pub(super) fn announce_end(&self) {
        self.own[2].store(1, SeqCst);
    }

    pub(super) fn is_ending(&self) -> bool {
        self.entries
            .iter()
            .any(|(_, entry)| entry[2].load(SeqCst) == 1)
    }
}
