//! A communicator's ranks as the world numbers them, by which a wait says which ranks it is waiting for.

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

    /// The world's numbers for those of the `ranks` that the communicator has. A process of another job gets a
    /// negative number. This is slow on Open MPI, which searches the world for each rank.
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

    /// Called by a wait's condition, to say which ranks of this communicator it is waiting for.
    #[inline]
    pub(crate) fn describe_wait(&self, which_ranks: WhichRanks) {
        self.active
            .describe_wait(|waiting_for| self.describe(waiting_for, which_ranks));
    }

    #[cold]
    fn describe(&self, waiting_for: &mut WaitingFor, which_ranks: WhichRanks) {
        // The watch reads nothing else of a wait that may end, and the ranks can take long to find.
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

    /// The ranks of this communicator, whose name is `name`.
    fn members(&self, name: CommName) -> Members {
        // We can't use a channel's `in_world`, which has the processes of another job by the numbers of their own
        // world.
        if name == CommName::WORLD || self.lineage().is_some() {
            Members::World
        } else {
            Members::Listed(self.translate(0..Rank::MAX).into_vec())
        }
    }

    /// The tally of the checks on a channel that has this communicator's ranks and this `name`.
    pub(super) fn tally_of_checks(&self, name: CommName) -> Tally {
        if ledger::is_counting() {
            self.members(name).tally(Kind::Checks, name)
        } else {
            Tally::default()
        }
    }

    /// The tally of the exchanges on a halo's link on this channel. This rank receives on `tag`, and `other` is the
    /// rank and the tag of the other end.
    pub(crate) fn tally_of_link(&self, tag: Tag, other: (Rank, Tag)) -> Tally {
        let group = self.active.group.get();
        if !group.checks.is_counted() || other.0 == self.rank {
            return Tally::default();
        }
        // Both ends count under the tag of the lower rank, which no other live halo of that rank has.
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
    /// All the world's ranks, in their order.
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

    /// The tally of the collectives among these ranks. It counts nothing if one is a process of another job.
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
    /// `None` if the ledger is off. `name` is that of the communicator's channel, if it has one.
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

    /// Called by a wait's condition, to say that it is waiting for one of these envelopes.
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
