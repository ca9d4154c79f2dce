//! `owner_of`, which sends nothing.

use mpi::Rank;
use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) fn owner_of(key: &(impl Hash + ?Sized), ranks: Rank) -> Rank {
    // `new` has no random seed. The prefix keeps one rank's keys from sharing bits of the hash that
    // a map with this same hasher gives them.
    let mut hasher = DefaultHasher::new();
    hasher.write_u8(0x5a);
    key.hash(&mut hasher);
    ((u128::from(hasher.finish()) * ranks as u128) >> u64::BITS) as Rank
}
