//! Cutting the union of all ranks' sorted lists into one share per rank, without moving them.
//!
//! Each cut has a *window* in every list, within which it must lie. In a round, a few entries from
//! each cut's windows become *candidates*, and an all-reduce finds the weight that comes before each.
//! That narrows the windows of all cuts. No rank ever holds more than three candidates per rank.

use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::wire::Whole;
use crate::packed::digest::digest;
use crate::packed::proofs::Plain;
use crate::reductions::blocking::all_reduce_with;
use std::mem;
use std::ops::Range;

/// Past this many rounds, the order can't be total. With a total order, a round leaves about a quarter of the
/// entries at worst.
const MOST_ROUNDS: u64 = 400;
const PER_CUT: usize = 3;

/// One rank's entries, in order.
pub(crate) trait Sorted {
    type Entry: Whole;

    fn entries(&self) -> &[Self::Entry];

    /// The weight of the entries before this index. Each must weigh something.
    fn weight_before(&self, index: usize) -> u128;

    /// The indices of this rank's entries that a cut can't separate from `entry`, which is at `index` on the rank
    /// `rank`. If there are none, the range is empty, and is where `entry` would be inserted.
    fn find(&mut self, entry: &Self::Entry, rank: usize, index: usize) -> Range<usize>;
}

/// A *lot*, and an entry with its rank and index. Of the ranks' proposals for one candidate, that with the least
/// lot wins.
type Candidate<E> = (u64, Option<(E, usize, usize)>);

#[derive(Clone)]
struct Window {
    indices: Range<usize>,
    /// The weight of all ranks' entries before the window's start, and before its end.
    weights: Range<u128>,
}

impl Window {
    fn at(index: usize, weight: u128) -> Self {
        Self {
            indices: index..index,
            weights: weight..weight,
        }
    }

    /// This rank's proposal for candidate number `which` of three. The first two lie on either side of the place
    /// where the cut would be if all ranks' entries were spread alike. The third is random, in case they are not.
    fn propose<S: Sorted>(
        &self,
        list: &S,
        target: u128,
        which: usize,
        seed: u64,
    ) -> Candidate<S::Entry> {
        let Self { indices, weights } = self;
        if indices.is_empty() {
            return (u64::MAX, None);
        }
        let uniform = |salt: u64| (digest([seed, salt]) >> 11) as f64 / (1_u64 << 53) as f64;
        let (len, width) = (indices.len() as f64, (weights.end - weights.start) as f64);
        let fraction = (target - weights.start) as f64 / width;
        let own = (list.weight_before(indices.end) - list.weight_before(indices.start)) as f64;
        let spread = (len * fraction * (1.0 - fraction) * (1.0 - own / width).max(0.0)).sqrt();
        let offset = [
            len * fraction - spread,
            len * fraction + spread,
            len * uniform(0),
        ][which];
        let index = (indices.start + offset as usize).min(indices.end - 1);
        // The lots are exponential, so the chance that a rank has the least is in proportion to its entries in the
        // window.
        let lot = (uniform(1).ln().abs() / len).to_bits();
        (
            lot,
            Some((Plain::WHOLE.copy(&list.entries()[index]), 0, index)),
        )
    }

    /// Narrows the window of the cut at the weight `target`, by the `found` candidates, which must be in order.
    fn narrow(&mut self, target: u128, found: &[Self]) {
        let (below, above) = found.split_at(found.partition_point(|it| it.weights.start <= target));
        if let Some(Self { indices, weights }) = above.first() {
            self.indices.end = self.indices.end.min(indices.start);
            self.weights.end = self.weights.end.min(weights.start);
        }
        match below.last() {
            Some(Self { indices, weights }) if weights.end < target => {
                self.indices.start = self.indices.start.max(indices.end);
                self.weights.start = self.weights.start.max(weights.end);
            }
            // The target is within one candidate, so the cut goes to its nearer end.
            Some(Self { indices, weights }) => {
                let is_before = target - weights.start <= weights.end - target;
                *self = Self::at(
                    if is_before {
                        indices.start
                    } else {
                        indices.end
                    },
                    target,
                );
            }
            None => {}
        }
    }
}

/// Collective: where each rank's share of the `total` weight starts in `list`, and where the last ends.
/// The first shares take any remainder. Panics if the entries have no total order.
pub(crate) fn find<T, S: Sorted>(
    call: Call<T>,
    list: &mut S,
    total: u128,
) -> Result<Vec<usize>, Error> {
    let (rank, ranks, len) = (
        call.comm.index(),
        call.comm.len() as u128,
        list.entries().len(),
    );
    let target = |cut: u128| cut * (total / ranks) + cut.min(total % ranks);
    let mut cuts = Vec::from_iter((0..=ranks).map(target).map(|target| match target {
        0 => (target, Window::at(0, target)),
        _ if target == total => (target, Window::at(len, target)),
        _ => (
            target,
            Window {
                indices: 0..len,
                weights: 0..total,
            },
        ),
    }));

    let own_start = target(rank as u128);
    for round in 0..MOST_ROUNDS {
        let mut open = Vec::from_iter(
            cuts.iter_mut()
                .filter(|(_, window)| !window.weights.is_empty()),
        );
        if open.is_empty() {
            let rising = cuts.iter().scan(0, |least, (_, window)| {
                *least = window.indices.start.max(*least);
                Some(*least)
            });
            return Ok(rising.collect());
        }
        let mut candidates = Vec::from_iter((0..open.len() * PER_CUT).map(|number| {
            let (target, window) = &open[number / PER_CUT];
            // If little has changed since the last sort, a rank's share still starts near its first entry.
            if round == 0 && number % PER_CUT == 2 && *target == own_start && len > 0 {
                return (0, Some((Plain::WHOLE.copy(&list.entries()[0]), rank, 0)));
            }
            let seed = digest([round, rank as u64, number as u64]);
            let (lot, entry) = window.propose(list, *target, number % PER_CUT, seed);
            (lot, entry.map(|(entry, _, index)| (entry, rank, index)))
        }));
        all_reduce_with(call, &mut candidates, |best, other| {
            if other.0 < best.0 {
                mem::forget(mem::replace(best, Plain::WHOLE.copy(other)));
            }
        })?;

        let entries = candidates.iter().filter_map(|(_, entry)| entry.as_ref());
        let places =
            Vec::from_iter(entries.map(|(entry, rank, index)| list.find(entry, *rank, *index)));
        candidates.into_iter().for_each(mem::forget);
        let weigh =
            |place: &Range<usize>| [place.start, place.end].map(|end| list.weight_before(end));
        let mut weights = Vec::from_iter(places.iter().map(weigh));
        all_reduce_with(call, weights.as_flattened_mut(), |sum, more| *sum += more)?;

        let found = places.into_iter().zip(weights);
        let mut found = Vec::from_iter(found.map(|(indices, [start, end])| Window {
            indices,
            weights: start..end,
        }));
        found.sort_by_key(|candidate| candidate.weights.start);
        open.iter_mut()
            .for_each(|(target, window)| window.narrow(*target, &found));
    }
    panic!(
        "the comparison is not a total order, or differs between ranks; for floats, use `total_cmp`"
    )
}
