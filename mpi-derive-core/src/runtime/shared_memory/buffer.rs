//! A buffer that two ranks of a node hand back and forth. [`hand_over`] says who may touch it.

use super::arena::Arena;
use super::hand_over::{self, HandOvers};
use super::valgrind;
use crate::layout::bytes::Bytes;
use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// The bytes before a buffer's contents. They start with its flag.
const FRONT: usize = 16;

/// One rank's share of a buffer. The memory is freed once both ranks have dropped theirs.
pub(crate) struct SharedBuffer {
    arena: Arc<Arena>,
    /// The maker's place on the node.
    maker: usize,
    /// The buffer's bytes among the maker's pages.
    bytes: Range<usize>,
    start: *mut u8,
    hand_overs: HandOvers,
}

// SAFETY: `start` points into the arena, which any thread may use, and which the buffer keeps alive.
unsafe impl Send for SharedBuffer {}

impl SharedBuffer {
    /// Makes a buffer for at least `len` bytes, which this rank holds. `None` if the arena has no room.
    pub(crate) fn new(arena: &Arc<Arena>, len: usize) -> Option<Self> {
        let bytes = arena.take(len.checked_add(FRONT)?)?;
        Some(Self::at(arena, arena.own, bytes, HandOvers::OF_MAKER))
    }

    /// Hands a new buffer over for the first time. Gives what the other rank needs to [join](Self::join).
    pub(crate) fn invite(&mut self) -> Range<usize> {
        hand_over::note_guest(self.arena.state(self.maker, &self.bytes));
        self.hand_over();
        self.bytes.clone()
    }

    /// The other share of a buffer that the rank at the place `maker` has made.
    ///
    /// # Safety
    ///
    /// That rank must have got the `bytes` from [`Self::invite`] in this arena, and they must be joined only once.
    pub(crate) unsafe fn join(arena: &Arc<Arena>, maker: usize, bytes: Range<usize>) -> Self {
        Self::at(arena, maker, bytes, HandOvers::OF_GUEST)
    }

    fn at(arena: &Arc<Arena>, maker: usize, bytes: Range<usize>, hand_overs: HandOvers) -> Self {
        Self {
            start: arena.address(maker, bytes.clone()),
            arena: arena.clone(),
            maker,
            bytes,
            hand_overs,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len() - FRONT
    }

    #[inline]
    fn with_flag<R>(&mut self, step: impl FnOnce(&mut HandOvers, &AtomicU64) -> R) -> R {
        // SAFETY: the buffer is reserved and starts a page. While a rank has it, its first word is only used atomically.
        let flag = unsafe { AtomicU64::from_ptr(self.start.cast()) };
        step(&mut self.hand_overs, flag)
    }

    /// Hands the buffer to the other rank. Panics unless this rank holds it.
    #[inline]
    pub(crate) fn hand_over(&mut self) {
        self.with_flag(HandOvers::hand_over);
    }

    /// Looks whether the other rank has handed the buffer over, and says whether this rank now holds it.
    #[inline]
    pub(crate) fn poll(&mut self) -> bool {
        let is_held = self.with_flag(HandOvers::poll);
        if is_held {
            valgrind::note_written(self.get());
        }
        is_held
    }

    /// The contents. Panics unless this rank holds the buffer.
    #[inline]
    pub(crate) fn get(&self) -> &Bytes {
        assert!(self.hand_overs.is_held());
        // SAFETY: the other rank does not touch the buffer until this one hands it over (I11), which borrows it mutably.
        unsafe { slice::from_raw_parts(self.start.wrapping_add(FRONT).cast(), self.len()) }
    }

    /// As [`Self::get`].
    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut Bytes {
        assert!(self.hand_overs.is_held());
        // SAFETY: as in `get`.
        unsafe { slice::from_raw_parts_mut(self.start.wrapping_add(FRONT).cast(), self.len()) }
    }
}

impl Drop for SharedBuffer {
    fn drop(&mut self) {
        // SAFETY: this is the end of this rank's only share.
        unsafe { self.arena.leave(self.maker, self.bytes.clone()) };
    }
}
