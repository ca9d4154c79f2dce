//! The flags by which the ranks of a node take turns, apart from the memory that they guard.
//!
//! Each rank has two *sides*, each with a flag. In step `s` it writes side `s % 2`, raises that flag
//! to `s`, and waits until every rank has. It may then read those sides until its next step. A side
//! is written again two steps later, by when every rank has raised the flag of the step in between,
//! and so has finished reading.

use std::sync::atomic::{AtomicU64, Ordering};

/// An atomic number. The tests swap in that of `loom`.
pub(super) trait Flag {
    fn store(&self, value: u64, order: Ordering);
    fn load(&self, order: Ordering) -> u64;
}

macro_rules! flag {
    ($ty:ty) => {
        impl Flag for $ty {
            #[inline]
            fn store(&self, value: u64, order: Ordering) {
                self.store(value, order);
            }

            #[inline]
            fn load(&self, order: Ordering) -> u64 {
                self.load(order)
            }
        }
    };
}

flag!(AtomicU64);

/// One rank's place in the steps. All flags start at 0.
pub(super) struct Turns {
    pub(super) rank: usize,
    pub(super) ranks: usize,
    done: u64,
}

impl Turns {
    pub(super) fn new(rank: usize, ranks: usize) -> Self {
        Self {
            rank,
            ranks,
            done: 0,
        }
    }

    /// The side of every rank that may be read.
    #[inline]
    pub(super) fn readable(&self) -> usize {
        self.done as usize % 2
    }

    /// The side of this rank that may be written.
    #[inline]
    pub(super) fn writable(&self) -> usize {
        1 - self.readable()
    }

    /// Takes one step. `flag` gives that of a rank and a side, and `wait` is called between looks.
    #[inline]
    pub(super) fn step<'a, F: Flag + 'a>(
        &mut self,
        flag: impl Fn(usize, usize) -> &'a F,
        mut wait: impl FnMut(),
    ) {
        self.done += 1;
        let side = self.readable();
        flag(self.rank, side).store(self.done, Ordering::Release);
        for rank in (0..self.ranks).filter(|rank| *rank != self.rank) {
            while flag(rank, side).load(Ordering::Acquire) != self.done {
                wait();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;

    flag!(loom::sync::atomic::AtomicU64);

    #[derive(Default)]
    struct Side {
        flag: loom::sync::atomic::AtomicU64,
        data: UnsafeCell<usize>,
    }

    /// loom fails if any access to a side is not ordered after the last write, or a write after the reads.
    fn model(ranks: usize, steps: usize, preemptions: usize) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        model.check(move || {
            let sides = Arc::new(Vec::from_iter((0..2 * ranks).map(|_| Side::default())));
            let run = move |rank: usize, sides: Arc<Vec<Side>>| {
                let mut turns = Turns::new(rank, ranks);
                let side = |rank: usize, side: usize| &sides[2 * rank + side];
                for step in 0..steps {
                    // SAFETY: loom checks this.
                    side(rank, turns.writable())
                        .data
                        .with_mut(|data| unsafe { *data = 10 * step + rank });
                    turns.step(
                        |rank, which| &side(rank, which).flag,
                        loom::thread::yield_now,
                    );
                    for other in 0..ranks {
                        // SAFETY: loom checks this.
                        let read = side(other, turns.readable())
                            .data
                            .with(|data| unsafe { *data });
                        assert_eq!(read, 10 * step + other);
                    }
                }
            };
            let others = Vec::from_iter((1..ranks).map(|rank| {
                let sides = sides.clone();
                loom::thread::spawn(move || run(rank, sides))
            }));
            run(0, sides);
            others.into_iter().for_each(|other| other.join().unwrap());
        });
    }

    #[test]
    fn two_ranks_use_each_side_twice() {
        model(2, 4, 3);
    }
}
