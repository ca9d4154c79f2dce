//! Who sends to whom, and when, in a merge. Nothing here calls MPI.

use mpi::Rank;

/// One step of one rank. Only the values of neighbouring runs of ranks are ever combined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Send(Rank),
    /// Receives the value of the ranks after this one's, and combines.
    Combine(Rank),
    /// Sends and combines at once, with a rank that does the same.
    Swap(Rank),
    /// Receives the finished result.
    Take(Rank),
}

/// A binomial tree, which leaves the result on rank 0.
pub(crate) fn tree(rank: Rank, size: Rank) -> Vec<Step> {
    let mut steps = Vec::new();
    for distance in (0..Rank::BITS - 1)
        .map(|level| 1 << level)
        .take_while(|distance| *distance < size)
    {
        if rank & distance != 0 {
            steps.push(Step::Send(rank - distance));
            break;
        } else if distance < size - rank {
            steps.push(Step::Combine(rank + distance));
        }
    }
    steps
}

/// The same tree, from `root` downward. Gives the rank that this one receives from, and the ranks that it sends to.
pub(crate) fn downward(rank: Rank, size: Rank, root: Rank) -> (Rank, Vec<Rank>) {
    let (mut parent, mut children) = (rank, Vec::new());
    for step in tree((rank - root).rem_euclid(size), size).into_iter().rev() {
        match step {
            Step::Send(place) => parent = (place + root) % size,
            Step::Combine(place) => children.push((place + root) % size),
            Step::Swap(_) | Step::Take(_) => {}
        }
    }
    (parent, children)
}

/// Recursive doubling, in which every rank computes the result. If the ranks are not a power of two, the first few
/// pair up beforehand.
pub(crate) fn butterfly(rank: Rank, size: Rank) -> Vec<Step> {
    let pairs = size - (1 << size.ilog2());
    let partner = (rank < 2 * pairs).then_some(rank ^ 1);
    let place = match partner {
        Some(partner) if rank % 2 == 1 => return vec![Step::Send(partner), Step::Take(partner)],
        Some(_) => rank / 2,
        None => rank - pairs,
    };
    let others = (0..size.ilog2()).map(|level| place ^ 1 << level);
    let swaps = others.map(|other| Step::Swap(other + other.min(pairs)));
    let before = partner.map(Step::Combine).into_iter();
    before.chain(swaps).chain(partner.map(Step::Send)).collect()
}

/// This rank, and then the two ranks at each distance from it. The ranks visited so far always form one run, and
/// any two ranks visit each other in the same step.
pub(crate) fn outward(rank: Rank, size: Rank) -> impl Iterator<Item = [Option<Rank>; 2]> {
    (0..=rank.max(size - 1 - rank)).map(move |distance| {
        let below = (distance <= rank).then(|| rank - distance);
        [
            below,
            (distance > 0 && distance < size - rank).then(|| rank + distance),
        ]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::Range;

    /// Plays the steps with sends that wait for their receive, and gives the ranks in each value.
    fn play(size: Rank, schedule: fn(Rank, Rank) -> Vec<Step>) -> Vec<Range<Rank>> {
        let mut steps =
            Vec::from_iter((0..size).map(|rank| schedule(rank, size).into_iter().peekable()));
        let mut values = Vec::from_iter((0..size).map(|rank| rank..rank + 1));
        let mut ready = Vec::from_iter(0..size);
        while let Some(rank) = ready.pop() {
            let Some(&step) = steps[rank as usize].peek() else {
                continue;
            };
            let (Step::Send(other) | Step::Combine(other) | Step::Swap(other) | Step::Take(other)) =
                step;
            let (a, b) = (rank as usize, other as usize);
            let joined = |low: usize, high: usize| {
                assert_eq!(values[low].end, values[high].start);
                values[low].start..values[high].end
            };
            match (step, steps[b].peek().copied()) {
                (Step::Combine(_), Some(Step::Send(to))) if to == rank => values[a] = joined(a, b),
                (Step::Send(_), Some(Step::Combine(from))) if from == rank => {
                    values[b] = joined(b, a)
                }
                (Step::Take(_), Some(Step::Send(to))) if to == rank => {
                    values[a] = values[b].clone()
                }
                (Step::Send(_), Some(Step::Take(from))) if from == rank => {
                    values[b] = values[a].clone()
                }
                (Step::Swap(_), Some(Step::Swap(with))) if with == rank => {
                    values[a] = joined(a.min(b), a.max(b));
                    values[b] = values[a].clone();
                }
                _ => continue,
            }
            (_, _) = (steps[a].next(), steps[b].next());
            ready.extend([rank, other]);
        }
        assert!(
            steps.iter_mut().all(|steps| steps.peek().is_none()),
            "{size} ranks are stuck"
        );
        values
    }

    #[test]
    fn a_tree_joins_all_ranks_in_order() {
        (1..=2100).for_each(|size| assert_eq!(play(size, tree)[0], 0..size));
    }

    #[test]
    fn downward_reaches_each_rank_once_from_its_parent() {
        for (size, root) in (1..300).flat_map(|size| [(size, 0), (size, size * 2 / 3)]) {
            let (mut reached, mut next) = (Vec::new(), vec![root]);
            while let Some(rank) = next.pop() {
                let children = downward(rank, size, root).1;
                assert!(
                    children
                        .iter()
                        .all(|child| downward(*child, size, root).0 == rank)
                );
                next.extend(children);
                reached.push(rank);
            }
            reached.sort();
            assert!(reached.into_iter().eq(0..size));
        }
    }

    #[test]
    fn a_butterfly_joins_all_ranks_in_order_everywhere() {
        (1..=2100)
            .for_each(|size| assert!(play(size, butterfly).iter().all(|all| *all == (0..size))));
    }

    #[test]
    fn outward_grows_one_run_to_all_ranks() {
        for size in 1..=2100 {
            for rank in [0, size / 3, size - 1] {
                let mut run = rank + 1..rank + 1;
                for [below, above] in outward(rank, size) {
                    below.inspect(|below| assert_eq!(*below, run.start - 1));
                    above.inspect(|above| assert_eq!(*above, run.end));
                    run = below.unwrap_or(run.start)..above.map_or(run.end, |above| above + 1);
                }
                assert_eq!(run, 0..size);
            }
        }
    }
}
