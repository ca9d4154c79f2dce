//! What a wait is waiting for. Its condition describes that on request, for the stall line and for the watch for
//! deadlocks.

use super::ledger::{Need, Tally};
use mpi::Rank;

/// The description of one wait. Ranks are numbered as in the world. A wait without `needs` is never taken for a
/// deadlock.
#[derive(Default)]
pub(crate) struct WaitingFor {
    /// The ranks to or from which a message is still pending.
    pub(crate) peers: Vec<Rank>,
    pub(crate) which_ranks: WhichRanks,
    pub(crate) name: CommName,
    /// The communicator's ranks. Empty if the communicator may have been freed.
    pub(crate) members: Vec<Rank>,
    /// What other ranks must have done for the wait to get further. Any one of these is enough.
    pub(crate) needs: Vec<Need>,
    /// Whether the wait may end though no rank of the world starts anything new. That is so if all the ranks that
    /// it needs have come, if a process outside the world takes part, or if the wait gives up by itself.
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
    /// Adds a `need`. `None` stands for a need that the ledger does not count, and that may therefore be met.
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

/// A name that tells communicators with the same ranks apart, and is the same on each of those ranks. MPI has no
/// such name. Ours comes from the communicator's [lineage](super::lineage), or is agreed on when its channel is
/// made.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct CommName(pub(crate) u64);

impl CommName {
    pub(crate) const WORLD: Self = Self(0);
    pub(crate) const UNKNOWN: Self = Self(1);
}

/// What a call notes of its communicator, for the watch and the profile. The default is the world's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Group {
    /// The lowest of the communicator's ranks in the world, which tells the parts of a split apart.
    pub(crate) lowest: Rank,
    pub(crate) name: CommName,
    /// The tally of the checks on the channel. It counts nothing if a rank is outside the world.
    pub(crate) checks: Tally,
}
