//! The slots in which the ranks of a node meet. [`turns`](super::turns) says who may touch what.

use super::turns::Turns;
use crate::layout::bytes::{Bytes, LINE};
use crate::packed::bytes::WORD;
use crate::runtime::active::Active;
use crate::runtime::private::Private;
use memmap2::MmapRaw;
use mpi::Rank;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::{hint, ptr, slice};

/// The *head* of a side: the bytes that share a cache line with its flag.
pub(crate) const HEAD: usize = LINE - WORD;
/// The *body* of a side: the bytes after its head.
pub(crate) const BODY: usize = 128 << 10;
/// The distance between two sides. Processors fetch cache lines in aligned pairs, so each side starts a pair.
const SIDE: usize = 2 * LINE + BODY;
/// One rank's slot: two sides, padded to an odd number of pairs of lines, so that the flags don't all compete for
/// one set of the cache.
pub(super) const SLOT: usize = 2 * SIDE + 2 * LINE;

/// Up to this many ranks read each other's sides directly. More ranks form a tree of this radix.
const MOST_WITHOUT_TREE: usize = 8;
/// How often a rank looks at a flag before it starts to call into MPI: some tens of microseconds.
const SPINS: u32 = 1024;

/// The slots of a node's ranks, as one of those ranks sees them.
pub(crate) struct Slots {
    memory: MmapRaw,
    turns: Turns,
    waiter: FlagWaiter,
}

/// How a rank waits for a flag.
struct FlagWaiter {
    /// The communicator's number for each rank of the node.
    ranks: Vec<Rank>,
    is_flat: bool,
    spins: u32,
    channel: Arc<Private>,
}

/// What the ranks wrote before a step.
#[derive(Clone, Copy)]
pub(crate) struct Posted<'a>(&'a Slots);

impl<'a> Posted<'a> {
    /// The bytes at `place` in the side of `rank`.
    #[inline]
    pub(crate) fn by(self, rank: usize, place: Range<usize>) -> &'a Bytes {
        // SAFETY: no rank writes a posted side until this rank takes another step (I11), which borrows the slots
        // mutably.
        unsafe { &*self.0.bytes_in_side(rank, &place) }
    }
}

/// One rank's part of all the posted sides, which no other rank touches.
pub(crate) struct Claimed<'a> {
    slots: &'a mut Slots,
    place: Range<usize>,
}

impl Claimed<'_> {
    /// The part in the side of `source`, and that in the side of another rank, `target`.
    #[inline]
    pub(crate) fn pair(&mut self, source: usize, target: usize) -> (&Bytes, &mut Bytes) {
        assert!(source != target);
        // SAFETY: the caller of `claim` has promised that no other rank touches this part (I11).
        let source = unsafe { &*self.slots.bytes_in_side(source, &self.place) };
        // SAFETY: likewise, and the two parts are in different sides.
        let target = unsafe { &mut *self.slots.bytes_in_side(target, &self.place) };
        (source, target)
    }

    #[inline]
    pub(crate) fn of(&mut self, rank: usize) -> &mut Bytes {
        self.pair(usize::from(rank == 0), rank).1
    }
}

impl Slots {
    /// `memory` must have a zeroed [`SLOT`] for each of `ranks`, of which this is the one at the place `own`.
    pub(super) fn new(
        memory: MmapRaw,
        ranks: Vec<Rank>,
        own: usize,
        is_only_node: bool,
        channel: Arc<Private>,
    ) -> Self {
        assert!(memory.len() >= ranks.len() * SLOT);
        let is_flat = is_only_node && ranks.len() <= MOST_WITHOUT_TREE;
        Self {
            memory,
            turns: Turns::new(own, ranks.len(), (!is_flat).then_some(MOST_WITHOUT_TREE)),
            waiter: FlagWaiter {
                // With more ranks than cores, spinning only starves the rank that is awaited.
                spins: if ranks.len() > cores() { 0 } else { SPINS },
                ranks,
                is_flat,
                channel,
            },
        }
    }

    /// This rank's place on its node.
    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.turns.rank
    }

    /// The number of ranks on the node.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.turns.ranks
    }

    /// Whether this node has all the communicator's ranks, and they are so few that each may read all sides.
    #[inline]
    pub(crate) fn is_flat(&self) -> bool {
        self.waiter.is_flat
    }

    #[inline]
    fn bytes_in_side(&self, rank: usize, place: &Range<usize>) -> *mut Bytes {
        assert!(rank < self.len() && place.end <= HEAD + BODY);
        let start =
            side(&self.memory, rank, self.turns.readable()).wrapping_add(WORD + place.start);
        ptr::slice_from_raw_parts_mut(start.cast(), place.len())
    }

    /// What the ranks posted in the last step.
    #[inline]
    pub(crate) fn posted(&self) -> Posted<'_> {
        Posted(self)
    }

    /// This rank's side for the next step.
    #[inline]
    pub(crate) fn outgoing(&mut self) -> &mut Bytes {
        let side = side(&self.memory, self.rank(), self.turns.writable());
        // SAFETY: no other rank touches this side until this rank takes a step (I11), which borrows the slots
        // mutably.
        unsafe { slice::from_raw_parts_mut(side.wrapping_add(WORD).cast(), HEAD + BODY) }
    }

    /// The bytes at `place` in every posted side, to change them.
    ///
    /// # Safety
    ///
    /// Until the next step or [meeting](Self::meet), no other rank may claim or read any of `place`.
    #[inline]
    pub(crate) unsafe fn claim(&mut self, place: Range<usize>) -> Claimed<'_> {
        Claimed { slots: self, place }
    }

    /// Waits until this rank's children in the tree have posted their sides for the next step, and gives those
    /// sides in rank order.
    pub(crate) fn children(&mut self, active: &Active) -> impl Iterator<Item = &Bytes> {
        let (memory, turns) = (&self.memory, &self.turns);
        turns.await_children(
            |rank, which| flag(memory, rank, which),
            |rank, is_raised| self.waiter.wait(active, rank, is_raised),
        );
        turns.children.iter().flatten().map(move |child| {
            let side = side(memory, *child, turns.writable());
            // SAFETY: the child has posted this side, and no rank gets past that step before this one takes it
            // (I11).
            unsafe { slice::from_raw_parts(side.wrapping_add(WORD).cast(), HEAD + BODY) }
        })
    }

    /// Waits until all ranks have made their changes to the posted sides, which stay posted.
    ///
    /// # Safety
    ///
    /// Every rank of the node must meet at this point of its steps (I9).
    pub(crate) unsafe fn meet(&mut self, active: &Active) {
        self.turns.turn_back();
        // SAFETY: the caller has promised that every rank meets here, and a meeting is this step.
        unsafe { self.step(active) };
    }

    /// Posts this rank's side, and waits for those of the others.
    ///
    /// # Safety
    ///
    /// Every rank of the node must take this same step (I9). Otherwise a rank would read a side that was
    /// written for another purpose, or one that is still being changed.
    #[inline(always)]
    pub(crate) unsafe fn step(&mut self, active: &Active) {
        let memory = &self.memory;
        self.turns.step(
            |rank, which| flag(memory, rank, which),
            |rank, is_raised| self.waiter.wait(active, rank, is_raised),
        );
    }
}

#[inline]
fn side(memory: &MmapRaw, rank: usize, which: usize) -> *mut u8 {
    memory.as_mut_ptr().wrapping_add(rank * SLOT + which * SIDE)
}

#[inline]
fn flag(memory: &MmapRaw, rank: usize, which: usize) -> &AtomicU64 {
    // SAFETY: `Turns` only names sides that exist. Each starts with an aligned word, which is only
    // ever used atomically.
    unsafe { AtomicU64::from_ptr(side(memory, rank, which).cast()) }
}

impl FlagWaiter {
    #[inline(always)]
    fn wait(&mut self, active: &Active, rank: usize, is_raised: &dyn Fn(usize) -> bool) {
        for _ in 0..self.spins {
            hint::spin_loop();
            if is_raised(rank) {
                return;
            }
        }
        self.wait_long(active, rank, is_raised);
    }

    #[cold]
    fn wait_long(&mut self, active: &Active, rank: usize, is_raised: &dyn Fn(usize) -> bool) {
        // The ranks to name as late. In a tree we only name the awaited one, as any other may be waiting itself.
        let others = rank..if self.is_flat {
            self.ranks.len()
        } else {
            rank + 1
        };
        let comm = self.channel.comm(active);
        comm.wait_outside_mpi(|| {
            active.describe_wait(|waiting_for| {
                let late = others.clone().filter(|other| !is_raised(*other));
                (waiting_for.peers)
                    .extend(late.filter_map(|other| comm.world_rank(self.ranks[other])));
            });
            is_raised(rank)
        });
    }
}

/// The number of the machine's cores. We don't ask for the available ones, as a rank that is bound to one core sees
/// only that.
fn cores() -> usize {
    #[cfg(unix)]
    // SAFETY: the call takes no pointer.
    return usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(1);
    #[cfg(not(unix))]
    1
}
