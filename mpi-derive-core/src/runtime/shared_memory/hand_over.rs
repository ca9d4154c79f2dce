//! The flags by which two ranks share a buffer. The memory that they guard is in `buffer.rs`.
//!
//! One of the two ranks *holds* the buffer, and only that rank may touch it. It *hands the buffer over* by raising
//! the count in the buffer's flag, and holds it again once the other rank has raised the count further.
//!
//! A second flag, the *state*, says how many ranks still have the buffer. The last rank to leave marks the buffer as
//! free, and only then does its maker use the memory for another.

use super::flag::Flag;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// One rank's count of a buffer's hand-overs.
pub(super) struct HandOvers {
    count: u64,
    is_held: bool,
}

impl HandOvers {
    /// The count of the rank that makes a buffer, and so holds it first.
    pub(super) const OF_MAKER: Self = Self {
        count: 0,
        is_held: true,
    };
    /// The count of the other rank. That rank must not poll until the maker has handed the buffer over and has told
    /// it so, as the flag is undefined before.
    pub(super) const OF_GUEST: Self = Self {
        count: 0,
        is_held: false,
    };

    #[inline]
    pub(super) fn is_held(&self) -> bool {
        self.is_held
    }

    #[inline]
    pub(super) fn hand_over(&mut self, flag: &impl Flag) {
        assert!(self.is_held);
        (self.count, self.is_held) = (self.count + 1, false);
        flag.store(self.count, Release);
    }

    /// Looks whether the other rank has handed the buffer over, and says whether this rank now holds it.
    #[inline]
    pub(super) fn poll(&mut self, flag: &impl Flag) -> bool {
        if !self.is_held && flag.load(Acquire) > self.count {
            (self.count, self.is_held) = (self.count + 1, true);
        }
        self.is_held
    }
}

// The states of a buffer.
const FREE: u8 = 0;
const WITH_ONE_RANK: u8 = 1;
const WITH_TWO_RANKS: u8 = 2;

/// The maker notes that it has a new buffer.
pub(super) fn note_maker(state: &impl Flag<u8>) {
    state.store(WITH_ONE_RANK, Relaxed);
}

/// The maker notes that another rank is to have the buffer too, before it tells that rank.
pub(super) fn note_guest(state: &impl Flag<u8>) {
    state.store(WITH_TWO_RANKS, Relaxed);
}

/// Gives up a buffer. If no other rank has the buffer, it calls `clear_up` and then marks the buffer as free.
pub(super) fn leave(state: &impl Flag<u8>, clear_up: impl FnOnce()) {
    if state.swap(WITH_ONE_RANK, AcqRel) == WITH_ONE_RANK {
        clear_up();
        state.store(FREE, Release);
    }
}

/// Whether both ranks have left the buffer, so that its maker may use the memory again.
pub(super) fn is_free(state: &impl Flag<u8>) -> bool {
    state.load(Acquire) == FREE
}

#[cfg(test)]
mod tests {
    use super::*;
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::sync::atomic::{AtomicU8, AtomicU64};
    use loom::thread::{spawn, yield_now};

    #[derive(Default)]
    struct Memory {
        flag: AtomicU64,
        state: AtomicU8,
        value: UnsafeCell<usize>,
    }

    impl Memory {
        fn replace(&self, value: usize) -> usize {
            // SAFETY: loom fails the test if this races with any access.
            (self.value).with_mut(|old| unsafe { old.replace(value) })
        }
    }

    fn wait(mut is_done: impl FnMut() -> bool) {
        while !is_done() {
            yield_now();
        }
    }

    #[test]
    fn two_ranks_that_each_write_the_buffer_that_they_have_read_never_race() {
        let run = |rank: usize, buffers: Arc<[Memory; 2]>| {
            let mut counts = [HandOvers::OF_GUEST, HandOvers::OF_GUEST];
            counts[rank] = HandOvers::OF_MAKER;
            for exchange in 0..3 {
                let (sent, received) = ((rank + exchange) % 2, (rank + exchange + 1) % 2);
                buffers[sent].replace(10 * exchange + rank);
                counts[sent].hand_over(&buffers[sent].flag);
                wait(|| counts[received].poll(&buffers[received].flag));
                assert_eq!(buffers[received].replace(99), 10 * exchange + 1 - rank);
            }
        };
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let buffers = Arc::new(<[Memory; 2]>::default());
            let of_other = buffers.clone();
            let other = spawn(move || run(1, of_other));
            run(0, buffers);
            other.join().unwrap();
        });
    }

    #[test]
    fn memory_is_cleared_up_once_and_used_again_only_after_both_ranks_have_left() {
        let leave_memory = |memory: &Memory| {
            leave(&memory.state, || assert_eq!(memory.replace(3), 2));
        };
        loom::model(move || {
            let (memory, mut count) = (Arc::new(Memory::default()), HandOvers::OF_MAKER);
            // The flag's place has held a part of an earlier message.
            memory.flag.store(77, Relaxed);
            note_maker(&memory.state);
            memory.replace(1);
            note_guest(&memory.state);
            count.hand_over(&memory.flag);

            let of_guest = memory.clone();
            let guest = spawn(move || {
                let mut count = HandOvers::OF_GUEST;
                assert!(count.poll(&of_guest.flag));
                assert_eq!(of_guest.replace(2), 1);
                count.hand_over(&of_guest.flag);
                leave_memory(&of_guest);
            });
            leave_memory(&memory);
            wait(|| is_free(&memory.state));
            assert_eq!(memory.replace(4), 3);
            guest.join().unwrap();
        });
    }
}
