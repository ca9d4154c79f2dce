//! `locate`, on three sparse all-to-alls. The ranks must agree on the type of the keys.
//!
//! Each key has a *home* rank, by its hash. The held keys go to their homes, the wanted keys follow,
//! and the homes answer.

use crate::check::call::Call;
use crate::check::error::Error;
use crate::items::all_to_all::{self, Own};
use crate::items::grouped::send_by;
use crate::items::parts::{Counted, starts};
use crate::layout::fingerprint::{Digest, mix};
use crate::layout::plain::Plain;
use crate::layout::wire::Whole;
use mpi::Rank;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash};
use std::{iter, mem};

type Hashing = BuildHasherDefault<Digest>;
/// A rank and an index, or [`NOWHERE`].
type Answer = (Rank, usize);
const NOWHERE: Answer = (-1, 0);

/// How many recent keys are remembered, so that one which recurs very often does not swamp its home.
const RECENT: usize = 1024;

pub(crate) fn locate<K: Whole + Hash + Eq>(
    call: Call<K>,
    held: &[K],
    wanted: &[K],
) -> Result<Vec<Option<(Rank, usize)>>, Error> {
    call.comm
        .active
        .count_bytes(size_of_val(held) + size_of_val(wanted));
    call.guard(|| {
        let (plain, ranks) = (Plain::<K>::WHOLE, call.comm.len());
        let (entries, counts) = send(call, &route(held, ranks).0, |index| {
            (plain.copy(&held[index]), index)
        })?;
        let holders = (0..)
            .zip(counts)
            .flat_map(|(rank, count)| iter::repeat_n(rank, count));
        let mut directory = HashMap::with_capacity_and_hasher(entries.len(), Hashing::default());
        for ((key, index), rank) in entries.into_iter().zip(holders) {
            directory.entry(key).or_insert((rank, index));
        }

        let (asked, repeats) = route(wanted, ranks);
        let (keys, counts) = send(call, &asked, |index| plain.copy(&wanted[index]))?;
        let answers = Vec::from_iter(
            keys.iter()
                .map(|key| *directory.get(key).unwrap_or(&NOWHERE)),
        );
        drop((keys, directory));
        let (answers, counts) = all_to_all::send(
            call.on(),
            Plain::WHOLE,
            (&answers, &counts),
            Own::Copied,
            None,
        )?
        .1;

        let (mut links, mut next) = (vec![None; wanted.len()], starts(&counts));
        for (home, index) in asked {
            let next = &mut next[home as usize];
            links[index] =
                Some(answers[mem::replace(next, *next + 1)]).filter(|link| *link != NOWHERE);
        }
        repeats
            .into_iter()
            .for_each(|[index, first]| links[index] = links[first]);
        Ok(links)
    })
}

/// The home and the index of each key to send, and the index of each other key with that of an equal one.
fn route<K: Hash + Eq>(keys: &[K], ranks: usize) -> (Vec<(Rank, usize)>, Vec<[usize; 2]>) {
    let (mut sent, mut repeats) = (Vec::with_capacity(keys.len()), Vec::new());
    let mut recent = vec![None; RECENT.min(keys.len()).next_power_of_two()];
    let mask = recent.len() - 1;
    for (index, key) in keys.iter().enumerate() {
        // Mixed again, so that the keys of one home don't share bits of the hash in its directory.
        let hash = mix(Hashing::default().hash_one(key), 0);
        match &mut recent[hash as usize & mask] {
            Some((known, first)) if *known == hash && keys[*first] == *key => {
                repeats.push([index, *first])
            }
            slot => {
                *slot = Some((hash, index));
                sent.push((
                    ((u128::from(hash) * ranks as u128) >> u64::BITS) as Rank,
                    index,
                ));
            }
        }
    }
    (sent, repeats)
}

/// Sends each home what `make` makes of its indices.
fn send<K, T: Whole>(
    call: Call<K>,
    routes: &[(Rank, usize)],
    make: impl Fn(usize) -> T,
) -> Result<Counted<T>, Error> {
    send_by(
        call.on(),
        Plain::WHOLE,
        routes,
        |(home, _)| *home,
        |(_, index)| make(*index),
    )
}
