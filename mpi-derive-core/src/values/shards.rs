//! The hash table that `merge_by_key` builds its result in.
//!
//! It consists of several tables, the *shards*, as a table that grows holds its old and its new memory at once.
//! Each shard has a seed of its own, as filling a table in the order of another that hashes alike can take
//! quadratic time.

use crate::ids::owner_of::{hash_of, owner_of_hash};
use mpi::Rank;
use std::collections::HashMap;
use std::hash::Hash;
use std::mem;

const SHARDS: usize = 16;

/// A map that takes little more memory than one `HashMap` of its entries, even while it grows.
pub struct Shards<K, V> {
    /// The least and the greatest hash of the keys, by the hasher of `owner_of`.
    hashes: Option<[u64; 2]>,
    tables: [HashMap<K, V>; SHARDS],
    /// The entries whose shard is full, until all the shards together are, and it is time for them to grow.
    spill: HashMap<K, V>,
}

impl<K, V> Default for Shards<K, V> {
    fn default() -> Self {
        Self {
            hashes: None,
            tables: Default::default(),
            spill: HashMap::new(),
        }
    }
}

impl<K: Eq + Hash, V> Shards<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.tables.iter().map(HashMap::len).sum::<usize>() + self.spill.len()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        (self.tables.iter().chain([&self.spill])).flat_map(HashMap::keys)
    }

    pub(crate) fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        self.tables.into_iter().flatten().chain(self.spill)
    }

    /// Whether `owner_of` gives `rank` for every key.
    pub(crate) fn all_belong_to(&self, rank: Rank, ranks: Rank) -> bool {
        (self.hashes.iter().flatten()).all(|hash| owner_of_hash(*hash, ranks) == rank)
    }

    /// The table that has `key`, or that should get it. From here on, [`Self::all_belong_to`] covers that key.
    pub(crate) fn of(&mut self, key: &K) -> &mut HashMap<K, V> {
        let hash = hash_of(key);
        let [least, greatest] = self.hashes.get_or_insert([hash; 2]);
        (*least, *greatest) = (hash.min(*least), hash.max(*greatest));
        let index = hash as usize % SHARDS;
        let (table, capacity) = (&self.tables[index], self.tables[index].capacity());
        if table.len() == capacity && !table.contains_key(key) {
            if self.len() < SHARDS * capacity || self.spill.contains_key(key) {
                return &mut self.spill;
            }
            // Only full shards have entries in the spill, and it is now time for those shards to grow.
            for (key, value) in mem::take(&mut self.spill) {
                self.tables[hash_of(&key) as usize % SHARDS].insert(key, value);
            }
        }
        &mut self.tables[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_always_found_again() {
        let mut shards = Shards::default();
        for key in 0..20_000 {
            for again in [key, key / 2, key * 7 / 8, key] {
                *shards.of(&again).entry(again).or_insert(0) += 1;
            }
            assert_eq!(shards.len(), key + 1);
        }
        assert_eq!(
            shards.into_entries().map(|(_, count)| count).sum::<i32>(),
            80_000
        );
    }
}
