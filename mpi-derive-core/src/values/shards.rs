//! The hash table that `merge_by_key` builds its result in.
//!
//! It is in parts, as a table that grows has its old and its new memory at once. They have seeds of
//! their own, as filling a table in the order of one that hashes alike can take quadratic time.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::mem;

const SHARDS: usize = 16;

/// It takes little more memory than one `HashMap` of its entries, also while it grows.
pub struct Shards<K, V> {
    chooser: RandomState,
    tables: [HashMap<K, V>; SHARDS],
    /// The keys of parts that are full before a single table would be.
    spill: HashMap<K, V>,
}

impl<K, V> Default for Shards<K, V> {
    fn default() -> Self {
        Self {
            chooser: RandomState::new(),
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

    fn index(&self, key: &K) -> usize {
        self.chooser.hash_one(key) as usize % SHARDS
    }

    /// The part that has `key`, or that should get it.
    pub(crate) fn of(&mut self, key: &K) -> &mut HashMap<K, V> {
        let index = self.index(key);
        let (table, capacity) = (&self.tables[index], self.tables[index].capacity());
        if table.len() == capacity && !table.contains_key(key) {
            if self.len() < SHARDS * capacity || self.spill.contains_key(key) {
                return &mut self.spill;
            }
            // Only full parts have keys there, and it is time for them to grow.
            for (key, value) in mem::take(&mut self.spill) {
                self.tables[self.index(&key)].insert(key, value);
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
