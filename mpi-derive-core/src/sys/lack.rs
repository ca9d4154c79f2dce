//! What a wait lacks. Its condition says so when it is asked, for the stall line and to find deadlocks.

use mpi::Rank;

/// One answer. Ranks are numbered as in the world. One that names nobody is never taken for a deadlock.
#[derive(Default)]
pub(crate) struct Lack {
    /// The ranks with which a message is not complete.
    pub(crate) peers: Vec<Rank>,
    pub(crate) whom: Whom,
    pub(crate) name: CommName,
    /// The communicator's ranks. Empty if it may have been freed.
    pub(crate) members: Vec<Rank>,
    /// A digest of each link of a halo on which a message is not complete. Both ends make the same.
    pub(crate) links: Vec<u64>,
    /// Whether a message is under way, or a process outside the world takes part.
    pub(crate) may_end: bool,
}

/// Which ranks of its communicator a wait needs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Whom {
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
}
