//! `merge_by_key`, on point-to-point messages. The ranks must agree on the type.
//!
//! The result is built beside the caller's map, from copies of its entries, so that a failure
//! leaves that as it was.

use super::merge::require_serialized;
use crate::protocol::call::Call;
use crate::protocol::error::Error;
use crate::protocol::parcels::{Order, Parcels, Recipient};
use crate::reduce::by::Nested;
use crate::reduce::leaf::swap;
use crate::reduce::nested::Reduce;
use crate::reduce::values::{combine_owned, lend_skipped};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::hash::{BuildHasher, Hash, RandomState};

/// A map that [`merge_by_key`](crate::Collectives::merge_by_key) takes: a `HashMap` with any hasher,
/// or a `BTreeMap`. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "`merge_by_key` can't take a `{Self}`",
    note = "it takes a `HashMap` or a `BTreeMap` whose keys and values have serde's traits, and whose values have `Reduce`; wrap a plain value, as in `Sum(count)`"
)]
pub trait KeyedMap: Table {}

#[diagnostic::do_not_recommend]
impl<M: Table> KeyedMap for M {}

/// What `merge_by_key` needs of a map. No other crate can name it.
pub trait Table: Sized {
    type Key: Serialize + DeserializeOwned;
    type Value: Reduce + Serialize + DeserializeOwned;
    /// The map that the result is built in.
    type Merged: Default;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;
    /// Adds an entry, or gives `combine` the value that is there and the new one.
    fn add(
        merged: &mut Self::Merged,
        entry: (Self::Key, Self::Value),
        combine: impl FnOnce(&mut Self::Value, Self::Value),
    );
    /// Gives the values of `merged` the skipped fields of those that this map has.
    fn lend(&mut self, merged: &mut Self::Merged);
    fn replace(&mut self, merged: Self::Merged);
}

pub(super) fn merge_by_key<M: Table>(
    call: Call<M>,
    map: &mut M,
    mut owner: impl FnMut(&M::Key) -> Rank,
) -> Result<(), Error> {
    require_serialized::<M::Value, _>(call)?;
    call.guard(|| {
        let mut parcels = Parcels::new(call.comm.len());
        for (number, entry) in map.entries().enumerate() {
            parcels.add::<(M::Key, M::Value)>(number, owner(entry.0), &entry);
        }

        let mut merging = Merging::<M> {
            rank: call.comm.rank,
            merged: M::Merged::default(),
        };
        parcels.deliver(call, Order::Outward, &mut merging)?;

        if !<M::Value>::__PLAN.node.complete {
            map.lend(&mut merging.merged);
        }
        map.replace(merging.merged);
        Ok(())
    })
}

/// The entries of a run of ranks around this one.
struct Merging<M: Table> {
    rank: Rank,
    merged: M::Merged,
}

impl<M: Table> Recipient<(M::Key, M::Value)> for Merging<M> {
    #[inline]
    fn accept(&mut self, source: Rank, entry: (M::Key, M::Value)) {
        M::add(&mut self.merged, entry, |known, mut new| {
            if source < self.rank {
                swap(known, &mut new);
            }
            combine_owned::<Nested, _>(known, &mut new);
        });
    }
}

/// The part of [`Table`] that is the same for both maps, whose entries are in this module.
/// The function gives the part of the result that has a key.
macro_rules! table {
    ($module:ident, $part:path) => {
        type Key = K;
        type Value = V;

        fn entries(&self) -> impl Iterator<Item = (&K, &V)> {
            self.iter()
        }

        #[inline]
        fn add(merged: &mut Self::Merged, (key, value): (K, V), combine: impl FnOnce(&mut V, V)) {
            match $part(merged, &key).entry(key) {
                $module::Entry::Occupied(entry) => combine(entry.into_mut(), value),
                $module::Entry::Vacant(entry) => _ = entry.insert(value),
            }
        }

        fn lend(&mut self, merged: &mut Self::Merged) {
            for (key, own) in self {
                if let Some(result) = $part(merged, key).get_mut(key) {
                    lend_skipped::<Nested, V>(own, result);
                }
            }
        }
    };
}

const SHARDS: usize = 8;

/// A hash table in parts, as one that grows has its old and its new memory at once. They have seeds
/// of their own, as filling a table in the order of one that hashes alike can take quadratic time.
pub struct Shards<K, V> {
    chooser: RandomState,
    tables: [HashMap<K, V>; SHARDS],
}

impl<K, V> Default for Shards<K, V> {
    fn default() -> Self {
        Self {
            chooser: RandomState::new(),
            tables: Default::default(),
        }
    }
}

impl<K: Hash, V> Shards<K, V> {
    fn of(&mut self, key: &K) -> &mut HashMap<K, V> {
        &mut self.tables[self.chooser.hash_one(key) as usize % SHARDS]
    }
}

fn whole<'a, K, V>(map: &'a mut BTreeMap<K, V>, _: &K) -> &'a mut BTreeMap<K, V> {
    map
}

impl<K, V, S> Table for HashMap<K, V, S>
where
    K: Eq + Hash + Serialize + DeserializeOwned,
    V: Reduce + Serialize + DeserializeOwned,
    S: BuildHasher,
{
    type Merged = Shards<K, V>;

    table!(hash_map, Shards::of);

    fn replace(&mut self, merged: Self::Merged) {
        self.clear();
        let len = merged.tables.iter().map(HashMap::len).sum();
        if self.capacity() < len || self.capacity() / 4 > len {
            // The old table goes before the new one comes.
            self.shrink_to_fit();
        }
        self.reserve(len);
        self.extend(merged.tables.into_iter().flatten());
    }
}

impl<K, V> Table for BTreeMap<K, V>
where
    K: Ord + Serialize + DeserializeOwned,
    V: Reduce + Serialize + DeserializeOwned,
{
    type Merged = Self;

    table!(btree_map, whole);

    fn replace(&mut self, merged: Self) {
        *self = merged;
    }
}
