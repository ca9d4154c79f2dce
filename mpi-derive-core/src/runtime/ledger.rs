//! Counts of what this rank has started and completed with other ranks. The watch for deadlocks compares
//! them, to learn whether a message that could end a wait is under way.
//!
//! Steps are counted in a [`Series`]: the collectives of a communicator, the exchanges on a halo's link, or
//! the values between two ranks with one tag. **A wait may end if the ranks that it needs have started more
//! steps of its series than the waiting rank has completed.**
//!
//! A rank may have dropped its halo or its communicator while its last message is still under way, so no
//! count is ever removed. To bound the memory, names and tags are [folded](fold), and several halos, tags or
//! communicators of the same ranks can share a series. That is safe: a rank only completes a step that the
//! others have started, so sharing can hide a deadlock, but can't make one up.

use crate::sys::state::lock;
use mpi::Rank;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The number of different folded values. It is a prime, so that tags which are round numbers stay apart.
const FOLDS: u64 = 1021;
/// The most series of one process, which take about 25 MB.
const MOST_SERIES: usize = 1 << 18;
/// Stands for all tags, where a series would have a folded one.
pub(crate) const ANY_TAG: u16 = u16::MAX;

/// Shortens a communicator's name, or a tag, to the 16 bits that a [`Series`] has for it.
#[inline]
pub(crate) fn fold(number: u64) -> u16 {
    (number % FOLDS) as u16
}

/// What the steps of a series are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The checks of blocking collectives, on a channel.
    Checks,
    /// The envelopes on a communicator of the user's.
    Envelopes,
    /// The exchanges on a link. A step is complete once the neighbour's header has arrived.
    Exchanges,
    /// Serde values. Sending one starts a step, and receiving one completes a step of the sender's.
    Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Series {
    pub(crate) kind: Kind,
    pub(crate) comm: u16,
    /// The other rank, as the world numbers it. For collectives, a digest of all their ranks.
    pub(crate) party: u64,
    pub(crate) tag: u16,
}

/// The ranks whose counts a wait depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Asked {
    /// This rank of the world.
    One(Rank),
    /// Any rank, for a receive from any source. Their counts are added up.
    Any,
    /// Each of the series' ranks, of which there are this many.
    Each(usize),
}

/// Asks other ranks for one count in their ledgers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Query {
    pub(crate) asked: Asked,
    /// The series, as the asked ranks know it. In a series of two ranks, its `party` is therefore the rank that
    /// asks.
    pub(crate) series: Series,
    /// Whether the query is for the number of the newest value received, and not for the steps started.
    pub(crate) is_for_receipt: bool,
}

/// A condition under which a wait may end: the answer to the `query` is greater than `must_exceed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Need {
    pub(crate) query: Query,
    pub(crate) must_exceed: u64,
}

pub(super) struct Counts {
    pub(super) series: Series,
    started: AtomicU64,
    pub(super) completed: AtomicU64,
    /// The highest number of a value that has been received. The sender numbers them from 1.
    pub(super) receipt: AtomicU64,
}

pub(super) static LEDGER: Mutex<BTreeMap<Series, &'static Counts>> = Mutex::new(BTreeMap::new());
static IS_COUNTING: AtomicBool = AtomicBool::new(false);

/// Turns the ledger on. Every rank must do so before its first call.
pub(crate) fn start() {
    IS_COUNTING.store(true, Relaxed);
}

/// Whether the ledger has all of this rank's steps. The ledger is off outside `run`, and turns itself off when it
/// is full.
#[inline]
pub(crate) fn is_counting() -> bool {
    IS_COUNTING.load(Relaxed)
}

/// This rank's count for another rank's `query`.
pub(crate) fn answer(query: &Query) -> u64 {
    let Query { series, .. } = *query;
    let first_tag = if series.tag == ANY_TAG { 0 } else { series.tag };
    let first = Series {
        tag: first_tag,
        ..series
    };
    let count = |counts: &Counts| {
        if query.is_for_receipt {
            counts.receipt.load(Relaxed)
        } else {
            counts.started.load(Relaxed)
        }
    };
    let ledger = lock(&LEDGER);
    let matching = ledger.range(first..=series);
    matching.map(|(_, counts)| count(counts)).sum()
}

/// This rank's counts in one series. The default counts nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally(pub(super) Option<&'static Counts>);

impl Tally {
    #[inline]
    pub(crate) fn of(series: Series) -> Self {
        Self(is_counting().then(|| find_or_add(series)))
    }

    pub(crate) fn is_counted(self) -> bool {
        self.0.is_some()
    }

    /// Counts a step as started, and gives the step's number, or 0 if nothing is counted.
    #[inline]
    pub(crate) fn start(self) -> u64 {
        self.0.map_or(0, |counts| increment(&counts.started))
    }

    #[inline]
    pub(crate) fn complete(self) {
        if let Some(counts) = self.0 {
            increment(&counts.completed);
        }
    }

    /// What a wait in a collective of that many `ranks` needs: each of them must have started the collective.
    pub(crate) fn need_of_each(self, ranks: usize) -> Option<Need> {
        let counts = self.0?;
        Some(Need {
            query: Query {
                asked: Asked::Each(ranks),
                series: counts.series,
                is_for_receipt: false,
            },
            must_exceed: counts.completed.load(Relaxed),
        })
    }

    /// What the rank `own` needs in a series of two ranks: the other rank must have started the step.
    pub(crate) fn need_of_peer(self, own: Rank) -> Option<Need> {
        let counts = self.0?;
        Some(Need {
            query: Query {
                asked: Asked::One(counts.series.party as Rank),
                series: Series {
                    party: own as u64,
                    ..counts.series
                },
                is_for_receipt: false,
            },
            must_exceed: counts.completed.load(Relaxed),
        })
    }
}

fn find_or_add(series: Series) -> &'static Counts {
    let mut ledger = lock(&LEDGER);
    if ledger.len() == MOST_SERIES {
        IS_COUNTING.store(false, Relaxed);
    }
    ledger.entry(series).or_insert_with(|| {
        Box::leak(Box::new(Counts {
            series,
            started: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            receipt: AtomicU64::new(0),
        }))
    })
}

/// Adds 1 without a locked instruction, which would show in the time of a short call. Two threads only race here if
/// their series are folded into one. That needs `Threading::Multiple`, where the watch never ends the job.
#[inline]
fn increment(count: &AtomicU64) -> u64 {
    let next = count.load(Relaxed) + 1;
    count.store(next, Relaxed);
    next
}
