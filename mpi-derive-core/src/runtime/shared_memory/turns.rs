//! The flags by which the ranks of a node take turns. The memory that they guard is in `slots.rs`.
//!
//! Each rank has two *sides*, each with a flag. In a *step* it writes the side that it did not write
//! last, raises that flag, and waits until every rank has. Until its next step it may then read those
//! sides. A rank gets its side back after that next step, by when every rank has raised another flag,
//! and so has finished with it.
//!
//! After a step, each rank may instead change a part of the sides that is its alone. They then *meet*:
//! they raise the same flags again, and may read each other's changes.
//!
//! A few ranks look at each other's flags. More form a tree: a rank raises its flag once its children
//! have, and then all look at the root's.

use super::flag::Flag;
use std::iter;
use std::sync::atomic::Ordering;

/// One rank's place in the steps. All flags start at 0.
pub(super) struct Turns {
    pub(super) rank: usize,
    pub(super) ranks: usize,
    /// This rank's children, or `None` without a tree. The ranks under a child are those from it up to the next
    /// child.
    pub(super) children: Option<Vec<usize>>,
    /// The steps and meetings so far. A flag is raised to that number.
    done: u64,
    readable: usize,
}

impl Turns {
    /// With a `radix`, the ranks form a tree in which that many join up at each level.
    pub(super) fn new(rank: usize, ranks: usize, radix: Option<usize>) -> Self {
        let children = |radix: usize| {
            let strides = iter::successors(Some(1), |stride| Some(stride * radix));
            let strides =
                strides.take_while(|stride| *stride < ranks && rank.is_multiple_of(stride * radix));
            let all = strides.flat_map(|stride| (1..radix).map(move |index| rank + index * stride));
            all.filter(|child| *child < ranks).collect()
        };
        Self {
            rank,
            ranks,
            children: radix.map(children),
            done: 0,
            readable: 0,
        }
    }

    /// The side of every rank that may be read.
    #[inline]
    pub(in crate::runtime) fn readable(&self) -> usize {
        self.readable
    }

    /// The side of this rank that may be written.
    #[inline]
    pub(in crate::runtime) fn writable(&self) -> usize {
        1 - self.readable()
    }

    /// Waits until this rank's children have posted for the next step, so that it may read their
    /// [writable](Self::writable) sides. `flag` gives that of a rank and a side, and `wait` is given a
    /// rank whose flag is not raised yet, and a test for any rank's.
    #[inline(always)]
    pub(super) fn await_children<'a, F: Flag + 'a>(
        &self,
        flag: impl Fn(usize, usize) -> &'a F,
        mut wait: impl FnMut(usize, &dyn Fn(usize) -> bool),
    ) {
        let is_raised =
            |rank: usize| flag(rank, self.writable()).load(Ordering::Acquire) > self.done;
        for child in self
            .children
            .iter()
            .flatten()
            .filter(|child| !is_raised(**child))
        {
            wait(*child, &is_raised);
        }
    }

    /// Makes the next step a meeting, which posts the same sides again.
    #[inline]
    pub(super) fn turn_back(&mut self) {
        self.readable = self.writable();
    }

    /// Takes one step. `flag` and `wait` are as for [`Self::await_children`], and `wait` must return once the flag
    /// is raised.
    #[inline(always)]
    pub(super) fn step<'a, F: Flag + 'a>(
        &mut self,
        flag: impl Fn(usize, usize) -> &'a F,
        mut wait: impl FnMut(usize, &dyn Fn(usize) -> bool),
    ) {
        self.await_children(&flag, &mut wait);
        self.readable = self.writable();
        self.done += 1;
        let side = self.readable;
        flag(self.rank, side).store(self.done, Ordering::Release);
        // A quicker rank may have raised its flag again already, for a meeting.
        let is_raised = |rank: usize| flag(rank, side).load(Ordering::Acquire) >= self.done;
        for rank in 0..if self.children.is_some() {
            1
        } else {
            self.ranks
        } {
            if rank != self.rank && !is_raised(rank) {
                wait(rank, &is_raised);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;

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
    fn model(ranks: usize, radix: Option<usize>, rounds: &'static [bool], preemptions: usize) {
        let run = move |rank: usize, sides: Arc<Vec<Side>>| {
            let mut turns = Turns::new(rank, ranks, radix);
            let side = |rank: usize, side: usize| &sides[2 * rank + side];
            let flag = |rank: usize, which: usize| &side(rank, which).flag;
            let wait = |rank: usize, is_raised: &dyn Fn(usize) -> bool| {
                for spins in (0..).take_while(|_| !is_raised(rank)) {
                    // Two ranks that wait for a third could take turns for ever.
                    (ranks > 2 && spins == 2).then(loom::skip_branch);
                    loom::thread::yield_now();
                }
            };
            let step = |turns: &mut Turns| turns.step(flag, wait);
            for (round, changes) in rounds.iter().enumerate() {
                (0..ranks)
                    .for_each(|part| side(rank, turns.writable()).write(part, 10 * round + rank));
                turns.await_children(flag, wait);
                for child in turns.children.iter().flatten() {
                    assert_eq!(side(*child, turns.writable()).read(0), 10 * round + child);
                }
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
                    turns.turn_back();
                    step(&mut turns);
                    for (other, part) in (0..ranks * ranks).map(|pair| (pair / ranks, pair % ranks))
                    {
                        assert_eq!(side(other, turns.readable()).read(part), 100 + part);
                    }
                }
            }
        };
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        // Two ranks that spin on a third have too many ways to take turns for all to be tried.
        model.max_permutations = (ranks > 2).then_some(10_000);
        model.checkpoint_interval = 1000;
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
        model(2, None, &[false, false, false, false], 3);
        model(2, None, &[true, false, false], 1);
        model(2, None, &[true, false], 2);
        model(2, None, &[true, true], 2);
    }

    #[test]
    fn nor_among_three_ranks() {
        model(3, None, &[true, false], 1);
        model(3, Some(2), &[true, false], 1);
    }

    #[test]
    fn a_tree_has_the_ranks_in_order() {
        fn under(rank: usize, ranks: usize) -> Vec<usize> {
            let children = Turns::new(rank, ranks, Some(8)).children.unwrap();
            assert!(children.len() <= 21);
            iter::once(rank)
                .chain(children.into_iter().flat_map(|child| under(child, ranks)))
                .collect()
        }
        (1..=512).for_each(|ranks| assert!(under(0, ranks).into_iter().eq(0..ranks)));
    }
}
