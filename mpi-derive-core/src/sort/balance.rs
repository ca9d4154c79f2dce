//! `balance_by_key`, on all-reduces. The ranks must agree on the type of the keys.

use super::cuts::{self, Sorted};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::wire::Whole;
use crate::reductions::blocking::all_reduce_with;
use mpi::Rank;
use std::ops::Range;

/// One range of keys for each rank, from [`balance_by_key`](crate::Collectives::balance_by_key).
/// It is the same on all ranks.
///
/// *Needs the feature `collectives`.*
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyRanges<K>(Vec<K>);

impl<K> KeyRanges<K> {
    /// The rank whose range has `key`: the number of [bounds](Self::bounds) that are at most `key`.
    /// Every key has one, also if no item had it. It is not collective.
    pub fn owner(&self, key: &K) -> Rank
    where
        K: Ord,
    {
        self.0.partition_point(|bound| bound <= key) as Rank
    }

    /// The first key of each range but the first, ascending. If there are too few keys to go round,
    /// the last ranks have no range, and rank 0's may have no item.
    #[must_use]
    pub fn bounds(&self) -> &[K] {
        &self.0
    }
}

/// `balance_by_key`. `weighed` gives each item's key and weight.
pub(crate) fn balance<K: Whole + Ord + Clone>(
    call: Call<K>,
    weighed: impl Iterator<Item = (K, u64)>,
) -> Result<KeyRanges<K>, Error> {
    call.guard(|| {
        let mut weighed = Vec::from_iter(weighed);
        call.comm
            .active
            .count_bytes(weighed.len() * (size_of::<K>() + size_of::<u64>()));
        let weight = weighed.iter().map(|(_, weight)| u128::from(*weight)).sum();
        let mut totals = [weight, weighed.len() as u128];
        call.with_shape(K::__SHAPE.digest()).agree(None)?;
        all_reduce_with(call, &mut totals, |sum, more| *sum += more)?;
        let counts_items = totals[0] == 0;

        weighed.retain(|(_, weight)| *weight > 0 || counts_items);
        weighed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut list, mut before) = (
            Keys {
                keys: Vec::new(),
                before: Vec::new(),
            },
            0,
        );
        for (key, weight) in weighed {
            if list.keys.last().is_none_or(|last| *last < key) {
                list.keys.push(key);
                list.before.push(before);
            }
            before += u128::from(weight.max(1));
        }
        list.before.push(before);

        let cuts = cuts::find(call, &mut list, totals[usize::from(counts_items)])?;
        let inner = &cuts[1..call.comm.len()];
        let mut firsts = Vec::from_iter(inner.iter().map(|cut| list.keys.get(*cut).cloned()));
        all_reduce_with(call, &mut firsts, |first, other| {
            if first.is_none() || (other.is_some() && other < first) {
                first.clone_from(other);
            }
        })?;
        let mut bounds = Vec::from_iter(firsts.into_iter().flatten());
        bounds.dedup();
        Ok(KeyRanges(bounds))
    })
}

/// A rank's distinct keys that have any weight. A cut never falls among equal keys.
struct Keys<K> {
    keys: Vec<K>,
    /// The weight before each key, and then the total weight.
    before: Vec<u128>,
}

impl<K: Whole + Ord> Sorted for Keys<K> {
    type Entry = K;

    fn entries(&self) -> &[K] {
        &self.keys
    }

    fn weight_before(&self, index: usize) -> u128 {
        self.before[index]
    }

    fn find(&mut self, key: &K, _: usize, _: usize) -> Range<usize> {
        self.keys
            .binary_search(key)
            .map_or_else(|place| place..place, |index| index..index + 1)
    }
}
