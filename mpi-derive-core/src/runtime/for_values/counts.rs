//! The ledger's counts of serde values.

use crate::runtime::comm::Comm;
use crate::runtime::ledger::{ANY_TAG, Asked, Kind, LEDGER, Need, Query, Series, Tally, fold};
use crate::runtime::waiting_for::CommName;
use crate::sys::state::lock;
use mpi::Rank;
use std::sync::atomic::Ordering::Relaxed;

/// What the rank `own` needs to receive a value, from a `source` or else from any. The `tag` may be [`ANY_TAG`].
pub(crate) fn need_of_receive(own: Rank, source: Option<Rank>, comm: u16, tag: u16) -> Need {
    let is_wanted = |series: &Series| {
        (series.kind, series.comm) == (Kind::Values, comm)
            && source.is_none_or(|source| series.party == source as u64)
            && (tag == ANY_TAG || series.tag == tag)
    };
    let ledger = lock(&LEDGER);
    let wanted = ledger.values().filter(|counts| is_wanted(&counts.series));
    Need {
        query: Query {
            asked: source.map_or(Asked::Any, Asked::One),
            series: Series {
                kind: Kind::Values,
                comm,
                party: own as u64,
                tag,
            },
            is_for_receipt: false,
        },
        must_exceed: wanted.map(|counts| counts.completed.load(Relaxed)).sum(),
    }
}

impl Tally {
    /// Counts the value with this `number` as received.
    #[inline]
    pub(crate) fn receive(self, number: u64) {
        self.complete();
        if let Some(receipt) = self.0.map(|counts| &counts.receipt) {
            receipt.store(receipt.load(Relaxed).max(number), Relaxed);
        }
    }

    /// What the rank `own` needs to complete the send of the value with this `number`: the other rank must have
    /// received that value. A count of received values would not tell, as values with different tags are received
    /// in any order.
    pub(crate) fn need_of_send(self, own: Rank, number: u64) -> Option<Need> {
        let mut need = self.need_of_peer(own)?;
        need.query.is_for_receipt = true;
        need.must_exceed = number - 1;
        Some(need)
    }
}

/// Caches the last tally, so that a run of values to one rank needs no search under the ledger's lock.
pub(crate) struct Recent(Tally);

impl Recent {
    pub(crate) const NONE: Self = Self(Tally(None));

    /// As [`Tally::of`].
    #[inline]
    pub(crate) fn tally(&mut self, series: Series) -> Tally {
        if self.0.0.is_none_or(|counts| counts.series != series) {
            self.0 = Tally::of(series);
        }
        self.0
    }
}

impl Comm<'_> {
    /// The folded name under which values on this communicator are counted. Unlike a channel's name, this one
    /// is the same at both ends whatever collectives they have made.
    #[inline]
    pub(crate) fn name_for_values(&self) -> u16 {
        fold(self.lineage().unwrap_or(CommName::UNKNOWN).0)
    }
}
