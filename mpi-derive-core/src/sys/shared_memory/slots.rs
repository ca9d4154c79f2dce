//! The slots in which the ranks of a node meet. [`turns`](super::turns) says who may touch what.

use super::mapping;
use super::turns::Turns;
use crate::layout::bytes::{Bytes, WORD};
use crate::sys::comm::communicator::Comm;
use memmap2::MmapRaw;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::{hint, ptr, slice, thread};

const LINE: usize = 64;

/// The bytes of a side that share the cache line of its flag.
pub(crate) const HEAD: usize = LINE - WORD;
/// The bytes of a side after those.
pub(crate) const ROOM: usize = 128 << 10;
/// An odd number of lines, so that the flags don't all compete for one set of the cache.
const SIDE: usize = LINE + ROOM;

/// How often a rank looks at a flag before it starts to yield: a few microseconds.
const SPINS: u32 = 256;

/// Every rank of the node must take the same steps.
pub(crate) struct Slots {
    memory: MmapRaw,
    turns: Turns,
    spins: u32,
}

/// What the ranks wrote before the last step.
#[derive(Clone, Copy)]
pub(crate) struct Posted<'a>(&'a Slots);

impl<'a> Posted<'a> {
    /// The bytes at `place` in the side of `rank`.
    #[inline]
    pub(crate) fn by(self, rank: usize, place: Range<usize>) -> &'a Bytes {
        // SAFETY: no rank writes these until we take another step, which needs the slots mutably.
        unsafe { &*self.0.posted(rank, &place) }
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
        // SAFETY: the parts are this rank's until its next step, and are in different sides.
        unsafe {
            (
                &*self.slots.posted(source, &self.place),
                &mut *self.slots.posted(target, &self.place),
            )
        }
    }

    #[inline]
    pub(crate) fn of(&mut self, rank: usize) -> &mut Bytes {
        // SAFETY: the part is this rank's until its next step.
        unsafe { &mut *self.slots.posted(rank, &self.place) }
    }
}

impl Slots {
    /// Collective over a node's ranks. `None` on all of them if the memory can't be had.
    pub(in crate::sys) fn new(node: &Comm) -> Option<Self> {
        Some(Self {
            memory: mapping::share(node, 2 * SIDE)?,
            turns: Turns::new(node.index(), node.len()),
            // With more ranks than cores, spinning only starves the rank that is awaited.
            spins: if node.len() > cores() { 0 } else { SPINS },
        })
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

    #[inline]
    fn side(&self, rank: usize, side: usize) -> *mut u8 {
        self.memory
            .as_mut_ptr()
            .wrapping_add((2 * rank + side) * SIDE)
    }

    #[inline]
    fn posted(&self, rank: usize, place: &Range<usize>) -> *mut Bytes {
        assert!(rank < self.len() && place.end <= HEAD + ROOM);
        let side = self.side(rank, self.turns.readable());
        ptr::slice_from_raw_parts_mut(side.wrapping_add(WORD + place.start).cast(), place.len())
    }

    /// What was posted in the last step, and this rank's side for the next one.
    #[inline]
    pub(crate) fn open(&mut self) -> (Posted<'_>, &mut Bytes) {
        let side = self.side(self.rank(), self.turns.writable());
        // SAFETY: no other rank touches this side until we take a step, and it is not one of those posted.
        let outgoing = unsafe { slice::from_raw_parts_mut(side.add(WORD).cast(), HEAD + ROOM) };
        (Posted(self), outgoing)
    }

    /// The bytes at `place` in every posted side, to change them. The ranks must claim places that
    /// don't overlap, and read nothing else past the head. After the next step, each rank finds the
    /// changes in its outgoing side.
    #[inline]
    pub(crate) fn claim(&mut self, place: Range<usize>) -> Claimed<'_> {
        Claimed { slots: self, place }
    }

    /// Posts this rank's side, and waits for those of the others.
    #[inline]
    pub(crate) fn step(&mut self, comm: &Comm) {
        let (start, mut spins) = (self.memory.as_mut_ptr(), self.spins);
        // SAFETY: each side starts with an aligned word, which is only ever used atomically.
        let flag = |rank: usize, side: usize| unsafe {
            AtomicU64::from_ptr(start.add((2 * rank + side) * SIDE).cast())
        };
        self.turns.step(flag, || {
            if spins > 0 {
                spins -= 1;
                hint::spin_loop();
            } else {
                comm.make_progress();
                thread::yield_now();
            }
        });
    }
}

/// Those of the machine. A rank that is bound to one core does not see the others as available.
fn cores() -> usize {
    #[cfg(unix)]
    // SAFETY: the call takes no pointer.
    return usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(1);
    #[cfg(not(unix))]
    1
}
