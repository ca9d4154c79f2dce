//! `owner_of`, which sends nothing.

use mpi::Rank;
use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) fn owner_of(key: &(impl Hash + ?Sized), ranks: Rank) -> Rank {
    owner_of_hash(hash_of(key), ranks)
}

/// A hash of `key` that is the same on all ranks.
pub(crate) fn hash_of(key: &(impl Hash + ?Sized)) -> u64 {
    // `new` has no random seed. The prefix keeps one rank's keys from sharing bits of the hash that
    // a map with this same hasher gives them.
    let mut hasher = DefaultHasher::new();
    hasher.write_u8(0x5a);
    key.hash(&mut hasher);
    hasher.finish()
}

/// Each rank owns one range of the hashes, so the low bits of a hash say nothing of its owner.
pub(crate) fn owner_of_hash(hash: u64, ranks: Rank) -> Rank {
    ((u128::from(hash) * ranks as u128) >> u64::BITS) as Rank
}
