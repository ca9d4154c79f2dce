//! The flags by which the ranks of a node take turns, apart from the memory that they guard.
//!
//! Each rank has two *sides*, each with a flag. In step `s` it writes side `s % 2`, raises that flag
//! to `s`, and waits until every rank has. Until its next step it may then read those sides, or
//! change a part of each that is its alone. A rank gets its side back after that next step, by when
//! every rank has raised another flag, and so has finished with it.

use std::sync::atomic::{AtomicU64, Ordering};

/// An atomic number. The tests swap in that of `loom`.
pub(in crate::sys) trait Flag {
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
pub(in crate::sys) struct Turns {
    pub(in crate::sys) rank: usize,
    pub(in crate::sys) ranks: usize,
    done: u64,
}

impl Turns {
    pub(in crate::sys) fn new(rank: usize, ranks: usize) -> Self {
        Self {
            rank,
            ranks,
            done: 0,
        }
    }

    /// The side of every rank that may be read.
    #[inline]
    pub(in crate::sys) fn readable(&self) -> usize {
        self.done as usize % 2
    }

    /// The side of this rank that may be written.
    #[inline]
    pub(in crate::sys) fn writable(&self) -> usize {
        1 - self.readable()
    }

    /// Takes one step. `flag` gives that of a rank and a side, and `wait` is called between looks.
    #[inline]
    pub(in crate::sys) fn step<'a, F: Flag + 'a>(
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
        /// One part for each rank.
        parts: [UnsafeCell<usize>; 3],
    }

    impl Side {
        fn read(&self, part: usize) -> usize {
            // SAFETY: loom fails the test if this races with a write.
            self.parts[part].with(|part| unsafe { *part })
        }

        fn write(&self, part: usize, value: usize) {
            // SAFETY: loom fails the test if this races with any access.
            self.parts[part].with_mut(|part| unsafe { *part = value });
        }
    }

    /// In each round the ranks post, and then either read everything or change their own parts.
    fn model(ranks: usize, rounds: &'static [bool], preemptions: usize) {
        let run = move |rank: usize, sides: Arc<Vec<Side>>| {
            let mut turns = Turns::new(rank, ranks);
            let side = |rank: usize, side: usize| &sides[2 * rank + side];
            let step = |turns: &mut Turns| {
                turns.step(
                    |rank, which| &side(rank, which).flag,
                    loom::thread::yield_now,
                )
            };
            for (round, changes) in rounds.iter().enumerate() {
                (0..ranks)
                    .for_each(|part| side(rank, turns.writable()).write(part, 10 * round + rank));
                step(&mut turns);
                for other in 0..ranks {
                    let posted = side(other, turns.readable());
                    assert_eq!(
                        posted.read(if *changes { rank } else { 0 }),
                        10 * round + other
                    );
                    changes.then(|| posted.write(rank, 100 + rank));
                }
                if *changes {
                    step(&mut turns);
                    (0..ranks).for_each(|part| {
                        assert_eq!(side(rank, turns.writable()).read(part), 100 + part)
                    });
                }
            }
        };
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        model.check(move || {
            let sides = Arc::new(Vec::from_iter((0..2 * ranks).map(|_| Side::default())));
            let others = Vec::from_iter((1..ranks).map(|rank| {
                let sides = sides.clone();
                loom::thread::spawn(move || run(rank, sides))
            }));
            run(0, sides);
            others.into_iter().for_each(|other| other.join().unwrap());
        });
    }

    #[test]
    fn no_access_to_a_side_races() {
        model(2, &[false, false, false, false], 3);
        model(2, &[true, false, true, true], 2);
    }
}
