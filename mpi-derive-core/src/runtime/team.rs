//! Who talks to whom, when some ranks combine something in a few rounds. Nothing here calls MPI.
//!
//! The members are cut into up to four *parts*, each a run of neighbours, and each part is cut again
//! until it is one member. The rounds go the other way: in each, the parts of a *group* have finished
//! among themselves, and now join up. So any number of members takes about log4 rounds, with no
//! extra round for the odd ones, and only neighbouring runs are ever combined.

use mpi::Rank;
use std::ops::Range;

/// The most parts of a group. Sending to three other parts at once takes less time than two rounds of one message.
pub(crate) const MOST_PARTS: usize = 4;
/// The most messages that a member sends in a round: one to each other part, or two if that part is longer than its
/// own.
pub(crate) const MOST_TARGETS: usize = 2 * (MOST_PARTS - 1);

/// Some ranks of a communicator, among them this one.
#[derive(Default)]
pub(crate) struct Team {
    /// The rank of each member. Empty if the members are all the communicator's ranks.
    ranks: Vec<Rank>,
    pub(crate) len: usize,
    /// This rank's place among the members.
    pub(crate) own: usize,
    /// The rounds, from that of the smallest group to that of the whole team.
    pub(crate) rounds: Vec<Round>,
}

pub(crate) struct Round {
    pub(crate) group: Range<usize>,
    pub(crate) parts: Vec<Range<usize>>,
    /// The index of the part that has this rank.
    pub(crate) own: usize,
    /// The members that this rank sends to: those for which it is the [`representative`] of its part.
    pub(crate) targets: Vec<usize>,
    /// The members that this rank receives from: the representative of each other part, in order.
    pub(crate) sources: Vec<usize>,
}

/// The parts of a `group` of several members. The longer ones come first.
fn parts(group: &Range<usize>) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
    let (start, len) = (group.start, group.len());
    let rounds = (len - 1).ilog(MOST_PARTS) + 1;
    let count = (2..MOST_PARTS)
        .find(|count| count.pow(rounds) >= len)
        .unwrap_or(MOST_PARTS);
    let bound = move |index: usize| start + index * (len / count) + index.min(len % count);
    (0..count).map(move |index| bound(index)..bound(index + 1))
}

/// The member of `part` that sends the part's result to the member at `offset` in another part.
#[inline]
fn representative(part: &Range<usize>, offset: usize) -> usize {
    part.start + if offset < part.len() { offset } else { 0 }
}

/// The member that holds share number `position` of a slice that is spread over a `group`. The parts take the
/// shares in turn, so that a share lies within one or two shares of the round before.
pub(crate) fn member_at(group: &Range<usize>, position: usize) -> usize {
    if group.len() == 1 {
        return group.start;
    }
    let mut parts = parts(group);
    let count = parts.len();
    member_at(
        &parts.nth(position % count).unwrap_or_default(),
        position / count,
    )
}

impl Team {
    /// The team of all `len` ranks of a communicator, of which this is rank `own`.
    pub(crate) fn of_all(len: usize, own: usize) -> Self {
        let (mut rounds, mut group) = (Vec::new(), 0..len);
        while group.len() > 1 {
            let parts: Vec<_> = parts(&group).collect();
            let index = parts.partition_point(|part| part.end <= own);
            let inner = parts[index].clone();
            let others = parts.iter().filter(|part| **part != inner);
            let sources = (others.clone())
                .map(|part| representative(part, own - inner.start))
                .collect();
            let offsets = others
                .flat_map(|part| [own - inner.start, inner.len()].map(|offset| (part, offset)));
            let served = offsets.filter(|(part, offset)| {
                *offset < part.len() && representative(&inner, *offset) == own
            });
            let targets = served.map(|(part, offset)| part.start + offset).collect();
            rounds.insert(
                0,
                Round {
                    group,
                    parts,
                    own: index,
                    targets,
                    sources,
                },
            );
            group = inner;
        }
        Self {
            ranks: Vec::new(),
            len,
            own,
            rounds,
        }
    }

    /// The team of these `ranks`, among which this rank is at the place `own`.
    pub(crate) fn of(ranks: Vec<Rank>, own: usize) -> Self {
        let team = Self::of_all(ranks.len(), own);
        Self { ranks, ..team }
    }

    #[inline]
    pub(crate) fn rank(&self, member: usize) -> Rank {
        self.ranks.get(member).copied().unwrap_or(member as Rank)
    }

    /// The member to which this rank passes, in the round at this `index`, whatever it holds for `destination`.
    /// That may be this rank itself.
    pub(crate) fn next_holder(&self, index: usize, destination: usize) -> usize {
        let later = self.rounds[index + 1..].iter().rev();
        later.fold(destination, |holder, round| {
            let part = &round.parts[round.parts.partition_point(|part| part.end <= holder)];
            representative(&round.parts[round.own], holder - part.start)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_member_hears_from_each_other_part_once() {
        for len in (1..200).chain([255, 256, 257, 1000]) {
            let teams = Vec::from_iter((0..len).map(|own| Team::of_all(len, own)));
            let mut balance = std::collections::HashMap::<_, i32>::new();
            for team in &teams {
                assert!(4_usize.pow(team.rounds.len() as u32) < 4 * len);
                for round in &team.rounds {
                    let others = round.parts.iter().filter(|part| !part.contains(&team.own));
                    assert_eq!(round.sources.len(), round.parts.len() - 1);
                    for (part, source) in others.zip(&round.sources) {
                        assert!(part.contains(source));
                        *balance.entry((*source, team.own)).or_default() += 1;
                    }
                    round
                        .targets
                        .iter()
                        .for_each(|target| *balance.entry((team.own, *target)).or_default() -= 1);
                }
            }
            assert!(balance.values().all(|count| *count == 0), "{len}");
            let mut members =
                Vec::from_iter((0..len).map(|position| member_at(&(0..len), position)));
            members.sort();
            assert!(members.into_iter().eq(0..len));
        }
    }

    #[test]
    fn every_route_ends_at_its_destination() {
        for len in 1..70 {
            let teams = Vec::from_iter((0..len).map(|own| Team::of_all(len, own)));
            for (source, destination) in (0..len * len).map(|pair| (pair / len, pair % len)) {
                let mut holder = source;
                for group in teams[source].rounds.iter().map(|round| &round.group) {
                    let team = &teams[holder];
                    let index = team
                        .rounds
                        .iter()
                        .position(|round| round.group == *group)
                        .unwrap();
                    let next = team.next_holder(index, destination);
                    assert!(next == holder || team.rounds[index].targets.contains(&next));
                    holder = next;
                }
                assert_eq!(holder, destination);
            }
        }
    }
}
