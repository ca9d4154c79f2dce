//! A communicator's ranks as the world numbers them, and so whom a wait on it is for.

use super::active::Active;
use super::comm::Comm;
use super::handles::datatype::count;
use super::lack::{CommName, Lack, Whom};
use crate::layout::fingerprint::digest;
use mpi::{Rank, Tag, ffi};
use smallvec::{SmallVec, smallvec};
use std::mem;
use std::ops::Range;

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
        // SAFETY: the communicators are live. MPI overwrites the null handles, which are freed after
        // their use. The ranks are in their group, and there is room for as many results.
        unsafe {
            let ([mut peers, mut world], mut size) = (mem::zeroed(), 0);
            match self.is_inter() {
                true => call!(MPI_Comm_remote_group(self.raw, &mut peers)),
                false => call!(MPI_Comm_group(self.raw, &mut peers)),
            }
            call!(MPI_Comm_group(ffi::RSMPI_COMM_WORLD, &mut world));
            call!(MPI_Group_size(peers, &mut size));
            let ranks = SmallVec::<[Rank; 1]>::from_iter(ranks.start..ranks.end.min(size));
            let mut translated: SmallVec<_> = smallvec![-1; ranks.len()];
            call!(MPI_Group_translate_ranks(
                peers,
                count(ranks.len()),
                ranks.as_ptr(),
                world,
                translated.as_mut_ptr()
            ));
            call!(MPI_Group_free(&mut peers));
            call!(MPI_Group_free(&mut world));
            translated
        }
    }

    /// From within the condition of a wait: says that it is for these ranks of this communicator.
    #[inline]
    pub(crate) fn awaits(&self, whom: Whom) {
        self.active.lacks(|lack| self.describe(lack, whom));
    }

    #[cold]
    fn describe(&self, lack: &mut Lack, whom: Whom) {
        // Nothing more is read of such an answer, and the ranks can take long to find.
        if lack.may_end {
            return;
        }
        lack.whom = whom;
        lack.name = self.lineage().unwrap_or(lack.name);
        // Any other channel's `in_world` may have another job's processes, by their own world's numbers.
        let is_worlds = lack.name == CommName::WORLD && !self.in_world.is_empty();
        lack.members = match is_worlds || self.is_world() {
            true => (0..self.active.library.world_size).collect(),
            false => self.translate(0..Rank::MAX).into_vec(),
        };
        lack.may_end |= lack.members.iter().any(|rank| *rank < 0);
    }

    /// From within the condition of a wait: says that a message of a halo is not complete. Its link is
    /// between this rank, which receives on `tag`, and the `other` end.
    #[inline]
    pub(crate) fn awaits_link(&self, tag: Tag, other: (Rank, Tag)) {
        self.active.lacks(|lack| {
            let (own, group) = ((self.rank, tag), self.active.group.get());
            let (first, second) = (own.min(other), own.max(other));
            let numbers = [group.lowest, first.0, first.1, second.0, second.1];
            let words = numbers.map(|number| number as u64).into_iter();
            lack.links.push(digest(words.chain([group.name.0])));
        });
    }
}

/// The communicator of a non-blocking collective, which outlasts the call.
pub(crate) struct Unborrowed(ffi::MPI_Comm);

// SAFETY: a handle only names an object of MPI's, and using it takes an `Active`.
unsafe impl Send for Unborrowed {}

impl Unborrowed {
    pub(crate) fn of(comm: &Comm) -> Self {
        Self(comm.raw)
    }

    /// As [`Comm::awaits`], for all its ranks.
    ///
    /// # Safety
    ///
    /// MPI must not have finished deleting the communicator's attributes.
    #[inline]
    pub(crate) unsafe fn awaits(&self, active: &Active) {
        // Its rank and size are not read.
        let comm = Comm {
            raw: self.0,
            in_world: &[],
            ..Comm::alone(active)
        };
        comm.awaits(Whom::All);
    }
}
