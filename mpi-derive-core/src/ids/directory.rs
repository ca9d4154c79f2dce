//! `locate`, on an all-to-all to the keys' homes, and a route there and back. The ranks must agree on
//! the type of the keys.

use super::owner_of::owner_of_hash;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::halo::neighbours::End;
use crate::halo::plan::Link;
use crate::halo::route::Route;
use crate::items::grouped::send_by;
use crate::layout::fingerprint::{Digest, mix};
use crate::layout::wire::Whole;
use crate::packed::proofs::Plain;
use mpi::Rank;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, Hash};
use std::iter;

pub(super) type Hashing = BuildHasherDefault<Digest>;

/// The answer for a key that no rank has. An `Option<Link>` would make each answer half as long again.
const NOWHERE: Link = (-1, 0);
/// How many recent keys are remembered, so that one which recurs very often does not swamp its home.
const RECENT: usize = 1024;

pub(crate) fn locate<K: Whole + Hash + Eq>(
    call: Call<K>,
    held: &[K],
    wanted: &[K],
) -> Result<Vec<Option<Link>>, Error> {
    let bytes = size_of_val(held) + size_of_val(wanted);
    (call.comm.active).counting_only(bytes, || {
        call.guard(|| Directory::new(call, held, |_, _| ())?.find(call, wanted))
    })
}

/// The first holder of each key whose home is this rank.
pub(super) struct Directory<K>(HashMap<K, Link, Hashing>);

impl<K: Whole + Hash + Eq> Directory<K> {
    /// Collective: sends each `held` key to its home. There, `held_twice` is called for each further holder of a
    /// key, with the first holder and that one.
    pub(super) fn new(
        call: Call<K>,
        held: &[K],
        mut held_twice: impl FnMut(&K, [Link; 2]),
    ) -> Result<Self, Error> {
        let (entries, counts) = send_by(
            call.on(),
            Plain::WHOLE,
            &homes(held, call.comm.size, drop),
            |(home, _)| *home,
            |(_, index)| (Plain::WHOLE.copy(&held[*index]), *index),
        )?;
        let holders = (0..).zip(counts);
        let holders = holders.flat_map(|(rank, count)| iter::repeat_n(rank, count));
        let mut firsts = HashMap::with_capacity_and_hasher(entries.len(), Hashing::default());
        for ((key, index), rank) in entries.into_iter().zip(holders) {
            match firsts.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert((rank, index)),
                Entry::Occupied(first) => held_twice(first.key(), [*first.get(), (rank, index)]),
            }
        }
        Ok(Self(firsts))
    }

    /// Collective: the first holder of each of the `wanted` keys.
    pub(super) fn find(self, call: Call<K>, wanted: &[K]) -> Result<Vec<Option<Link>>, Error> {
        let (active, mut places) = (call.comm.active, Vec::with_capacity(wanted.len()));
        let asked = homes(wanted, call.comm.size, |place| places.push(place));
        let route = Route::plan(call, asked.iter().map(|(home, _)| *home))?;
        let keys = (asked.into_iter()).map(|(_, index)| Plain::WHOLE.copy(&wanted[index]));
        let keys = route.carry(active, End::Owned, &Vec::from_iter(keys))?;
        let answers = Vec::from_iter(
            keys.into_iter()
                .map(|key| *self.0.get(&key).unwrap_or(&NOWHERE)),
        );
        drop(self);
        let answers = route.carry(active, End::Ghosts, &answers)?;
        let links = places.into_iter().map(|place| answers[place]);
        Ok(links
            .map(|link| (link != NOWHERE).then_some(link))
            .collect())
    }
}

/// Gives the home and the index of each key that must be sent, which leaves out recent repeats. For each of the
/// `keys` in turn, `note` is called with the place in that list of the key, or of an equal one.
fn homes<K: Hash + Eq>(keys: &[K], ranks: Rank, mut note: impl FnMut(usize)) -> Vec<Link> {
    let mut sent: Vec<Link> = Vec::with_capacity(keys.len());
    let mut recent: Vec<Option<(u64, usize)>> =
        vec![None; RECENT.min(keys.len()).next_power_of_two()];
    let mask = recent.len() - 1;
    for (index, key) in keys.iter().enumerate() {
        // Mixed again, so that the keys of one home don't share bits of the hash in its directory.
        let hash = mix(Hashing::default().hash_one(key), 0);
        match recent[hash as usize & mask] {
            Some((known, place)) if known == hash && keys[sent[place].1] == *key => note(place),
            _ => {
                recent[hash as usize & mask] = Some((hash, sent.len()));
                note(sent.len());
                sent.push((owner_of_hash(hash, ranks), index));
            }
        }
    }
    sent
}
