//! The slots in which the ranks of a node meet. [`turns`](super::turns) says who may touch what.

use super::comm::Comm;
use super::mapping;
use super::turns::Turns;
use crate::layout::bytes::{Bytes, WORD};
use memmap2::MmapRaw;
use std::sync::atomic::AtomicU64;
use std::{hint, slice, thread};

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
    #[inline]
    pub(crate) fn by(self, rank: usize) -> &'a Bytes {
        assert!(rank < self.0.len());
        let side = self.0.side(rank, self.0.turns.readable());
        // SAFETY: no rank writes this side until we take another step, which needs the slots mutably.
        unsafe { slice::from_raw_parts(side.add(WORD).cast(), HEAD + ROOM) }
    }
}

impl Slots {
    /// Collective over a node's ranks. `None` on all of them if the memory can't be had.
    pub(super) fn new(node: &Comm) -> Option<Self> {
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

    /// What was posted in the last step, and this rank's side for the next one.
    #[inline]
    pub(crate) fn open(&mut self) -> (Posted<'_>, &mut Bytes) {
        let side = self.side(self.rank(), self.turns.writable());
        // SAFETY: no other rank touches this side until we take a step, and it is not one of those posted.
        let outgoing = unsafe { slice::from_raw_parts_mut(side.add(WORD).cast(), HEAD + ROOM) };
        (Posted(self), outgoing)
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
