//! `merge_by_key`, on point-to-point messages. The ranks must agree on the type.
//!
//! The result is built beside the caller's map, from copies of its entries, so that a failure
//! leaves that as it was.

use super::all_to_all::{MapEntry, Order, Parcels, Recipient};
use super::merge::with_rules_of;
use super::owners::require_disjoint;
use super::shards::Shards;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::bytes::swap;
use crate::reduce::by::Rule;
use crate::reduce::nested::{Own, Reduce, facts};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::hash::{BuildHasher, Hash};

/// A map that [`merge_by_key`](crate::Collectives::merge_by_key) takes: a `HashMap` with any hasher,
/// or a `BTreeMap`. Only this crate implements it.
///
/// *Needs the feature `merge`.*
#[diagnostic::on_unimplemented(
    message = "`merge_by_key` can't take a `{Self}`",
    note = "it takes a `HashMap` or a `BTreeMap` whose keys and values have serde's traits, and whose values have `Reduce`; wrap a plain value, as in `Sum(count)`"
)]
pub trait KeyedMap: Sized {
    /// The type of the map's keys.
    type Key: Serialize + DeserializeOwned;
    /// The type of the map's values.
    type Value: Reduce + Serialize + DeserializeOwned;
    /// The map that the result is built in.
    #[doc(hidden)]
    type __Merged: Default;

    #[doc(hidden)]
    fn __entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;
    #[doc(hidden)]
    fn __keys<'a>(merged: &'a Self::__Merged) -> impl Iterator<Item = &'a Self::Key>
    where
        Self::Key: 'a;
    /// Whether `owner_of` is known to give `rank` for every key of `merged`.
    #[doc(hidden)]
    fn __all_belong_to(merged: &Self::__Merged, rank: Rank, ranks: Rank) -> bool;
    /// Adds an entry, or gives `combine` the value that is there and the new one.
    #[doc(hidden)]
    fn __add(
        merged: &mut Self::__Merged,
        entry: (Self::Key, Self::Value),
        combine: impl FnOnce(&mut Self::Value, Self::Value),
    );
    /// Moves the skipped fields of this map's values into the values of `merged` that have the same keys.
    #[doc(hidden)]
    fn __lend(&mut self, merged: &mut Self::__Merged);
    #[doc(hidden)]
    fn __replace(&mut self, merged: Self::__Merged);
}

pub(crate) fn merge_by_key<M: KeyedMap>(
    call: Call<M>,
    map: &mut M,
    mut owner: impl FnMut(&M::Key) -> Rank,
) -> Result<(), Error> {
    let call = with_rules_of::<M::Value, _>(call)?;
    call.guard(|| {
        let mut parcels = Parcels::new(call.comm.len());
        for (number, (key, value)) in map.__entries().enumerate() {
            parcels.add_entry(number, owner(key), key, value);
        }

        let mut merging = Merging::<M> {
            rank: call.comm.rank,
            merged: M::__Merged::default(),
        };
        parcels.deliver(call, Order::Outward, &mut merging)?;
        if call.comm.size > 1 {
            let follow_owner_of =
                M::__all_belong_to(&merging.merged, call.comm.rank, call.comm.size);
            require_disjoint(call, || M::__keys(&merging.merged), follow_owner_of)?;
        }

        if !facts::<M::Value>().complete {
            map.__lend(&mut merging.merged);
        }
        map.__replace(merging.merged);
        Ok(())
    })
}

/// The merged entries of the ranks heard from so far, which are a run of ranks around this one.
struct Merging<M: KeyedMap> {
    rank: Rank,
    merged: M::__Merged,
}

impl<M: KeyedMap> Recipient for Merging<M> {
    type Item = MapEntry<M::Key, M::Value>;

    #[inline]
    fn accept(&mut self, source: Rank, MapEntry(key, value): Self::Item) {
        M::__add(&mut self.merged, (key, value), |known, mut new| {
            if source < self.rank {
                swap(known, &mut new);
            }
            Own.combine_owned(known, &mut new);
        });
    }
}

/// The part of [`KeyedMap`] that is the same for both maps, whose entries are in this module.
/// The function gives the part of the result that has a key.
macro_rules! table {
    ($module:ident, $part:path) => {
        type Key = K;
        type Value = V;

        fn __entries(&self) -> impl Iterator<Item = (&K, &V)> {
            self.iter()
        }

        fn __keys<'a>(merged: &'a Self::__Merged) -> impl Iterator<Item = &'a K>
        where
            K: 'a,
        {
            merged.keys()
        }

        #[inline]
        fn __add(
            merged: &mut Self::__Merged,
            (key, value): (K, V),
            combine: impl FnOnce(&mut V, V),
        ) {
            match $part(merged, &key).entry(key) {
                $module::Entry::Occupied(entry) => combine(entry.into_mut(), value),
                $module::Entry::Vacant(entry) => _ = entry.insert(value),
            }
        }

        fn __lend(&mut self, merged: &mut Self::__Merged) {
            for (key, own) in self {
                if let Some(result) = $part(merged, key).get_mut(key) {
                    Own.keep_skipped(own, result);
                }
            }
        }
    };
}

fn whole<'a, K, V>(map: &'a mut BTreeMap<K, V>, _: &K) -> &'a mut BTreeMap<K, V> {
    map
}

#[diagnostic::do_not_recommend]
impl<K, V, S> KeyedMap for HashMap<K, V, S>
where
    K: Eq + Hash + Serialize + DeserializeOwned,
    V: Reduce + Serialize + DeserializeOwned,
    S: BuildHasher,
{
    type __Merged = Shards<K, V>;

    table!(hash_map, Shards::of);

    fn __all_belong_to(merged: &Self::__Merged, rank: Rank, ranks: Rank) -> bool {
        merged.all_belong_to(rank, ranks)
    }

    fn __replace(&mut self, merged: Self::__Merged) {
        self.clear();
        let len = merged.len();
        if self.capacity() < len || self.capacity() / 4 > len {
            // The old table goes before the new one comes.
            self.shrink_to_fit();
        }
        self.reserve(len);
        self.extend(merged.into_entries());
    }
}

#[diagnostic::do_not_recommend]
impl<K, V> KeyedMap for BTreeMap<K, V>
where
    K: Ord + Serialize + DeserializeOwned,
    V: Reduce + Serialize + DeserializeOwned,
{
    type __Merged = Self;

    table!(btree_map, whole);

    /// A `BTreeMap`'s keys may lack the `Hash` that `owner_of` needs.
    fn __all_belong_to(_: &Self, _: Rank, _: Rank) -> bool {
        false
    }

    fn __replace(&mut self, merged: Self) {
        *self = merged;
    }
}
