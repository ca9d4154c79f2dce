//! What a wait lacks. Its condition says so when it is asked, for the stall line and to find deadlocks.

use super::ledger::{Need, Tally};
use mpi::Rank;

/// One answer. Ranks are numbered as in the world. One without `needs` is never taken for a deadlock.
#[derive(Default)]
pub(crate) struct WaitingFor {
    /// The ranks with which a message is not complete.
    pub(crate) peers: Vec<Rank>,
    pub(crate) which_ranks: WhichRanks,
    pub(crate) name: CommName,
    /// The communicator's ranks. Empty if it may have been freed.
    pub(crate) members: Vec<Rank>,
    /// What other ranks must have done for the wait to get further. Any one of these is enough.
    pub(crate) needs: Vec<Need>,
    /// Whether the wait may end whatever the ranks of the world do: all that it needs have come, a process
    /// outside the world takes part, or it gives up by itself.
    pub(crate) may_end: bool,
    /// Whether the wait is for a send that some networks complete without the receiver.
    pub(crate) may_be_buffered: bool,
    /// Whether the wait is in the destructor of a communicator, and so may be holding up an error of the user's.
    pub(crate) is_in_destructor: bool,
    /// For an envelope, the Fortran handle of its communicator. A communicator mostly has the same handle on
    /// all its ranks, which helps to tell apart those without a name.
    pub(crate) handle: i32,
}

impl WaitingFor {
    /// Adds a `need`. `None` is one that is not counted, and so may be met.
    pub(crate) fn add(&mut self, need: Option<Need>) {
        self.may_end |= need.is_none();
        self.needs.extend(need);
    }
}

/// Which ranks of its communicator a wait needs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum WhichRanks {
    #[default]
    Peers,
    #[cfg_attr(not(feature = "merge"), expect(dead_code))]
    Any,
    All,
}

/// Tells communicators with the same ranks apart, alike on all of those. MPI has no such name, so it
/// comes from a communicator's [lineage](super::lineage), or is agreed on when its channel is made.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct CommName(pub(crate) u64);

impl CommName {
    pub(crate) const WORLD: Self = Self(0);
    pub(crate) const UNKNOWN: Self = Self(1);
}

/// What a call notes of its communicator. The default is the world's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Group {
    /// The lowest of its ranks in the world, which tells the parts of a split apart.
    pub(crate) lowest: Rank,
    pub(crate) name: CommName,
    /// Counts the checks on a channel whose ranks are all in the world.
    pub(crate) checks: Tally,
}
