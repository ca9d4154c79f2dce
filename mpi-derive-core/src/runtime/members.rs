//! A communicator's ranks as the world numbers them, and so whom a wait on it is for.

use super::active::Active;
use super::comm::Comm;
use super::ledger::{self, Kind, Series, Tally, fold};
use super::waiting_for::{CommName, WaitingFor, WhichRanks};
use crate::packed::digest::digest;
use crate::sys::handles::datatype::count;
use mpi::{Rank, Tag, ffi};
use smallvec::{SmallVec, smallvec};
use std::mem;
use std::ops::Range;
use std::sync::Arc;

impl Comm<'_> {
    /// The world's number for `rank`, by which messages name it. `None` for a wildcard, and for a
    /// process of another job.
    #[inline]
    pub(crate) fn world_rank(&self, rank: Rank) -> Option<Rank> {
        match self.in_world.get(usize::try_from(rank).ok()?) {
            Some(known) => Some(*known),
            None if self.is_world() => Some(rank),
            None => (self.translate(rank..rank.saturating_add(1)).pop()).filter(|rank| *rank >= 0),
        }
    }

    /// The world's numbers for those of these `ranks` that exist. That of a process of another job is
    /// negative. Open MPI searches the world for each.
    fn translate(&self, ranks: Range<Rank>) -> SmallVec<[Rank; 1]> {
        // SAFETY: a handle is an integer or a pointer, which may be zero.
        let [mut peers, mut world] = unsafe { mem::zeroed() };
        if self.is_inter() {
            // SAFETY: the communicator is live (I5), and the call only writes the handle.
            unsafe { call!(MPI_Comm_remote_group(self.raw, &mut peers)) };
        } else {
            // SAFETY: likewise.
            unsafe { call!(MPI_Comm_group(self.raw, &mut peers)) };
        }
        // SAFETY: the world is live, and the call only writes the handle.
        unsafe { call!(MPI_Comm_group(ffi::RSMPI_COMM_WORLD, &mut world)) };
        let mut size = 0;
        // SAFETY: the group is live, and the call only writes its size.
        unsafe { call!(MPI_Group_size(peers, &mut size)) };
        let ranks = SmallVec::<[Rank; 1]>::from_iter(ranks.start..ranks.end.min(size));
        let mut translated: SmallVec<_> = smallvec![-1; ranks.len()];
        // SAFETY: both groups are live, the ranks are in the first, and there is room for as many results.
        unsafe {
            call!(MPI_Group_translate_ranks(
                peers,
                count(ranks.len()),
                ranks.as_ptr(),
                world,
                translated.as_mut_ptr()
            ))
        };
        for group in [&mut peers, &mut world] {
            // SAFETY: the handle is ours, and is not used again.
            unsafe { call!(MPI_Group_free(group)) };
        }
        translated
    }

    /// From within the condition of a wait: says that it is for these ranks of this communicator.
    #[inline]
    pub(crate) fn describe_wait(&self, which_ranks: WhichRanks) {
        self.active
            .describe_wait(|waiting_for| self.describe(waiting_for, which_ranks));
    }

    #[cold]
    fn describe(&self, waiting_for: &mut WaitingFor, which_ranks: WhichRanks) {
        // Nothing more is read of such an answer, and the ranks can take long to find.
        if waiting_for.may_end {
            return;
        }
        waiting_for.which_ranks = which_ranks;
        waiting_for.name = self.lineage().unwrap_or(waiting_for.name);
        waiting_for.members = self.members(waiting_for.name).to_vec(self.active);
        waiting_for.may_end |= waiting_for.members.iter().any(|rank| *rank < 0);
        if which_ranks == WhichRanks::All {
            waiting_for.add(self.active.group.get().checks.need_of_each(self.len()));
        }
    }

    /// The ranks of this communicator, which has that `name`.
    fn members(&self, name: CommName) -> Members {
        // A channel's `in_world` is of no use, as it has another job's processes by their own world's numbers.
        if name == CommName::WORLD || self.lineage().is_some() {
            Members::World
        } else {
            Members::Listed(self.translate(0..Rank::MAX).into_vec())
        }
    }

    /// Counts the checks on a channel with this communicator's ranks and that `name`.
    pub(super) fn tally_of_checks(&self, name: CommName) -> Tally {
        if ledger::is_counting() {
            self.members(name).tally(Kind::Checks, name)
        } else {
            Tally::default()
        }
    }

    /// Counts the exchanges on a link of a halo on this channel. The link is between this rank, which
    /// receives on `tag`, and the `other` end.
    pub(crate) fn tally_of_link(&self, tag: Tag, other: (Rank, Tag)) -> Tally {
        let group = self.active.group.get();
        if !group.checks.is_counted() || other.0 == self.rank {
            return Tally::default();
        }
        // Both ends take the tag of the lower rank, which no other live halo has there.
        let (_, tag) = (self.rank, tag).min(other);
        let channel = digest([group.lowest as u64, group.name.0]);
        Tally::of(Series {
            kind: Kind::Exchanges,
            comm: 0,
            party: self.in_world[other.0 as usize] as u64,
            tag: fold(u64::from(fold(channel)) + tag as u64),
        })
    }
}

/// A communicator's ranks, as the world numbers them.
enum Members {
    /// All of the world's, in their order.
    World,
    /// A process of another job has a negative number.
    Listed(Vec<Rank>),
}

impl Members {
    fn to_vec(&self, active: &Active) -> Vec<Rank> {
        match self {
            Self::World => (0..active.library.world_size).collect(),
            Self::Listed(ranks) => ranks.clone(),
        }
    }

    /// Counts the collectives among these ranks, unless one is a process of another job.
    fn tally(&self, kind: Kind, name: CommName) -> Tally {
        let party = match self {
            Self::World => 0,
            Self::Listed(ranks) if ranks.iter().any(|rank| *rank < 0) => return Tally::default(),
            Self::Listed(ranks) => digest(ranks.iter().map(|rank| *rank as u64)),
        };
        Tally::of(Series {
            kind,
            comm: fold(name.0),
            party,
            tag: 0,
        })
    }
}

/// The envelopes on a communicator of the user's. It keeps what a wait for an envelope reports, as the
/// communicator may have been freed before that wait.
pub(crate) struct Envelopes {
    pub(crate) tally: Tally,
    name: CommName,
    members: Members,
    size: usize,
    handle: i32,
}

impl Envelopes {
    /// `None` if nothing is counted. The communicator's channel, if it has one, has that `name`.
    pub(super) fn on(comm: &Comm, name: Option<CommName>) -> Option<Arc<Self>> {
        if !ledger::is_counting() {
            return None;
        }
        let name = comm.lineage().or(name).unwrap_or(CommName::UNKNOWN);
        let members = comm.members(name);
        Some(Arc::new(Self {
            tally: members.tally(Kind::Envelopes, name),
            name,
            members,
            size: comm.len(),
            // SAFETY: the communicator is live (I5).
            handle: unsafe { ffi::RSMPI_Comm_c2f(comm.raw) },
        }))
    }

    /// From within the condition of a wait: says that it is for one of these envelopes.
    pub(crate) fn describe_wait(&self, active: &Active) {
        active.describe_wait(|waiting_for| {
            waiting_for.add(self.tally.need_of_each(self.size));
            // A wait for room among thousands of reductions names the communicator of the first.
            if waiting_for.members.is_empty() {
                (
                    waiting_for.which_ranks,
                    waiting_for.name,
                    waiting_for.handle,
                ) = (WhichRanks::All, self.name, self.handle);
                waiting_for.members = self.members.to_vec(active);
            }
        });
    }
}
