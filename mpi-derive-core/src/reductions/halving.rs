//! Reducing a long slice in the rounds of a [`Team`], so that each value is combined on one rank.
//!
//! Before a round, each part has its own result spread over its members, in equal *shares*. After the round, the
//! whole group has its result spread so. A rank therefore sends about one slice in all, however many ranks there
//! are. With an operation that is not built in, MPI's own algorithms would have it send one slice in each round.

use super::shares::in_bytes;
use crate::layout::bytes::Bytes;
use crate::packed::buffer::with_scratch;
use crate::packed::reducer::{Combiner, PackedFacts};
use crate::runtime::comm::Comm;
use crate::runtime::team::{Team, member_at};
use crate::sys::abort::combining;
use mpi::Rank;
use std::ops::Range;

/// A way to combine values, for ranks that agree on it.
#[derive(Clone, Copy)]
pub(super) struct Folding<'a> {
    pub(super) comm: Comm<'a>,
    pub(super) facts: PackedFacts,
    pub(super) combiner: &'a dyn Combiner,
}

impl Folding<'_> {
    /// Combines `other`, which is from earlier or from later ranks, into `values`.
    ///
    /// # Safety
    ///
    /// Both must hold the same number of the combiner's values.
    #[inline]
    pub(super) unsafe fn fold(&self, values: &mut Bytes, other: &Bytes, is_earlier: bool) {
        combining(self.facts.type_name, || {
            // Our loop is compiled in the user's crate, where it is 20 times as slow without optimisation.
            if cfg!(debug_assertions)
                && let Some(float) = self.facts.summed
            {
                self.comm.add_floats(float, other, values);
            } else if is_earlier {
                // SAFETY: the caller has promised equally many of the combiner's values in both.
                unsafe { self.combiner.prepend(other, values) }
            } else {
                // SAFETY: likewise.
                unsafe { self.combiner.append(values, other) }
            }
        });
    }
}

/// Replaces `values` by the combination of all members'.
///
/// # Safety
///
/// Every member must pass the same folding, with the same number of its values.
pub(super) unsafe fn all_reduce(folding: &Folding, team: &Team, values: &mut Bytes) {
    let size = folding.facts.size;
    let spread = Spread {
        team,
        len: values.len() / size,
        size,
    };
    // SAFETY: the caller has promised one folding and one number of values on all members, and the spread follows
    // from that number.
    unsafe { spread.combine(folding, values) };
    // SAFETY: likewise.
    unsafe { spread.pass_back(&folding.comm, values) };
}

/// A slice of `len` values of this `size`, and the team that reduces it.
pub(super) struct Spread<'a> {
    pub(super) team: &'a Team,
    pub(super) len: usize,
    pub(super) size: usize,
}

impl Spread<'_> {
    /// This rank's share after that many rounds.
    pub(super) fn own_share(&self, rounds: usize) -> Range<usize> {
        let done = self.team.rounds[..rounds].iter();
        let (position, members) = done.fold((0, 1), |(position, _), round| {
            (position * round.parts.len() + round.own, round.group.len())
        });
        self.len * position / members..self.len * (position + 1) / members
    }

    /// The ranks of `group` whose shares hold any of the `values`, in order. Each comes with the range of bytes
    /// that it holds.
    pub(super) fn holders(
        &self,
        group: &Range<usize>,
        values: &Range<usize>,
    ) -> impl Iterator<Item = (Rank, Range<usize>)> + use<'_> {
        let (group, mut rest) = (group.clone(), values.clone());
        std::iter::from_fn(move || {
            let position =
                (!rest.is_empty()).then(|| ((rest.start + 1) * group.len() - 1) / self.len)?;
            let part = rest.start..rest.end.min(self.len * (position + 1) / group.len());
            rest.start = part.end;
            Some((
                self.team.rank(member_at(&group, position)),
                in_bytes(&part, self.size),
            ))
        })
    }

    /// Takes all the rounds. Afterwards, this rank's last share of `values` holds the results.
    ///
    /// # Safety
    ///
    /// Every member must pass the same spread and folding, with that many of its values.
    pub(super) unsafe fn combine(&self, folding: &Folding, values: &mut Bytes) {
        let comm = &folding.comm;
        for (index, round) in self.team.rounds.iter().enumerate() {
            let (before, after) = (self.own_share(index), self.own_share(index + 1));
            let place = in_bytes(&after, self.size);
            with_scratch(round.parts.len() * place.len(), |scratch| {
                let sent = self
                    .holders(&round.group, &before)
                    .map(|(rank, part)| (rank, &values[part]));
                let mut rest = &mut *scratch;
                let sources = round
                    .parts
                    .iter()
                    .flat_map(|part| self.holders(part, &after));
                let received = sources
                    .map_while(|(rank, part)| Some((rank, rest.split_off_mut(..part.len())?)));
                // SAFETY: the caller has promised one spread on all members, by which both ends cut the shares alike (I9).
                unsafe {
                    comm.exchange(
                        sent.filter(|(rank, _)| *rank != comm.rank),
                        received.filter(|(rank, _)| *rank != comm.rank),
                    )
                };

                let of = |part: usize| &scratch[part * place.len()..][..place.len()];
                // If the parts differ in length, some of this rank's new share was with another member of its own
                // part.
                for (_, part) in self
                    .holders(&round.parts[round.own], &after)
                    .filter(|(rank, _)| *rank != comm.rank)
                {
                    values[part.clone()]
                        .copy_from_slice(&of(round.own)[part.start - place.start..][..part.len()]);
                }
                for part in (0..round.own).rev().chain(round.own + 1..round.parts.len()) {
                    // SAFETY: the caller has promised that all members have this folding's values, and each part
                    // has sent all of this share.
                    unsafe { folding.fold(&mut values[place.clone()], of(part), part < round.own) };
                }
            });
        }
    }

    /// Passes each member's last share of `values` to all the others, by the same rounds in reverse.
    ///
    /// # Safety
    ///
    /// Every member must pass the same spread.
    unsafe fn pass_back(&self, comm: &Comm, values: &mut Bytes) {
        for (index, round) in self.team.rounds.iter().enumerate().rev() {
            let (wanted, had) = (self.own_share(index), self.own_share(index + 1));
            let (place, start) = (in_bytes(&had, self.size), wanted.start * self.size);
            let (below, rest) = values.split_at_mut(place.start);
            let (own, above) = rest.split_at_mut(place.len());
            let (mut below, mut above) = (
                &mut below[start.min(place.start)..],
                &mut above[start.saturating_sub(place.end)..],
            );

            let is_other = |(rank, _): &(Rank, Range<usize>)| *rank != comm.rank;
            let takers = round
                .parts
                .iter()
                .flat_map(|part| self.holders(part, &had))
                .filter(is_other);
            let received = self
                .holders(&round.group, &wanted)
                .filter(is_other)
                .map_while(|(rank, part)| {
                    let side = if part.start < place.start {
                        &mut below
                    } else {
                        &mut above
                    };
                    Some((rank, side.split_off_mut(..part.len())?))
                });
            // SAFETY: the caller has promised one spread on all members, by which both ends cut the shares alike (I9).
            unsafe {
                comm.exchange(
                    takers
                        .map(|(rank, part)| (rank, &own[part.start - place.start..][..part.len()])),
                    received,
                )
            };
        }
    }
}
