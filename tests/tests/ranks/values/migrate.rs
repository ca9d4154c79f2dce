//! `migrate` and `merge_by_key`.

use crate::common::*;
use crate::values::merge::{Fussy, fussy};
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_ranks};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, DefaultHasher};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Particle {
    home: i32,
    bonds: Vec<u32>,
    /// Is lost by encoding.
    #[serde(skip)]
    never_moved: bool,
}

#[test]
fn particles_migrate() {
    on_ranks(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        for len in [0, 5, 60_000 / size as u32] {
            let of = |rank: i32| {
                let particle = move |index: u32| Particle {
                    home: (index * index % 11) as i32 % size,
                    bonds: vec![index * rank as u32; index as usize % 20],
                    never_moved: true,
                };
                (0..len * u32::from(rank != 2)).map(particle)
            };
            let from = |source: i32| of(source).filter(|particle| particle.home == rank);
            let arrivals = (0..size).filter(|source| *source != rank).flat_map(from);
            let expected = from(rank).chain(arrivals.map(|particle| Particle {
                never_moved: false,
                ..particle
            }));
            let mut particles = Vec::from_iter(of(rank));
            world
                .migrate(&mut particles, |particle| particle.home)
                .unwrap();
            assert!(particles.into_iter().eq(expected));
        }
        let mut nothings = vec![(); 3];
        world.migrate(&mut nothings, |()| 0).unwrap();
        assert_eq!(
            nothings.len(),
            if rank == 0 { 3 * size as usize } else { 0 }
        );
    });
}

/// Neither `Clone` nor `Default`.
struct Seeded(u64);

impl BuildHasher for Seeded {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        let mut hasher = DefaultHasher::new();
        std::hash::Hasher::write_u64(&mut hasher, self.0);
        hasher
    }
}

#[test]
fn maps_end_up_partitioned_and_in_rank_order() {
    #[derive(Debug, PartialEq, Reduce, Serialize, Deserialize)]
    struct Seen(#[reduce(concat)] Vec<i32>, #[reduce(skip)] i32);

    on_ranks(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        let has = |rank: i32, key: i32| rank != 2 && key % (rank + 1) == 0;
        let own = || {
            (0..20_000)
                .filter(|key| has(rank, *key))
                .map(|key| (format!("w{key}"), Seen(vec![rank], rank)))
        };
        let (mut hashed, mut sorted) = (
            HashMap::with_hasher(Seeded(rank as u64)),
            BTreeMap::from_iter(own()),
        );
        hashed.extend(own());
        world
            .merge_by_key(&mut hashed, |key| world.owner_of(key))
            .unwrap();
        world
            .merge_by_key(&mut sorted, |key| world.owner_of(&key[..]))
            .unwrap();

        let keys =
            Vec::from_iter((0..20_000).filter(|key| world.owner_of(&format!("w{key}")) == rank));
        assert!(keys.len().abs_diff(20_000 / size as usize) < 250 && hashed.len() == keys.len());
        for key in keys {
            let Seen(ranks, skipped) = &hashed[&format!("w{key}")];
            assert!(
                ranks
                    .iter()
                    .copied()
                    .eq((0..size).filter(|rank| has(*rank, key)))
            );
            assert!(*skipped == rank || !has(rank, key));
        }
        assert_eq!(BTreeMap::from_iter(hashed), sorted);
    });
}

#[test]
fn a_failure_loses_nothing() {
    on_ranks(&[3], |world| {
        let rank = world.rank();
        let cases = [
            (100, 2, Encoding, "rank 1 could not encode"),
            (200, 2, Encoding, "rank 2 could not decode"),
            (1, 3, RankOutOfRange, "rank 1 sends item 1 to rank 3"),
        ];
        for (odd, to, kind, phrase) in cases {
            let entry = |key: i32| {
                if (rank, key) == (1, 1) {
                    (to, fussy(odd))
                } else {
                    (key, fussy(1))
                }
            };
            let own = || Vec::from_iter((0..2).map(entry));
            let mut items = own();
            same_error(
                world,
                world.migrate(&mut items, |item| item.0),
                kind,
                &[phrase],
            );
            assert!(items == own());
            let mut map: BTreeMap<i32, Fussy> = own().into_iter().collect();
            same_error(
                world,
                world.merge_by_key(&mut map, |key| *key),
                kind,
                &[phrase],
            );
            assert!(map.into_iter().eq(own()));
        }
    });
}

#[test]
fn an_owner_that_differs_between_ranks() {
    on_ranks(&[2, 3], |world| {
        let (rank, size) = (world.rank(), world.size());
        // Enough keys for several rounds of hashes, too.
        for len in [1000, 20_000] {
            let own = || (0..len).map(|key| (key, Sum(1)));
            let mut hashed = HashMap::<i32, _>::from_iter(own());
            let hasher = hashed.hasher().clone();
            let owners: [&dyn Fn(&i32) -> i32; 3] = [
                &|key| (hasher.hash_one(key) % size as u64) as i32,
                &|_| rank,
                &|key| (world.owner_of(key) + i32::from((rank, *key) == (1, 777))) % size,
            ];
            for owner in owners {
                let mut sorted = BTreeMap::from_iter(own());
                let results = [
                    world.merge_by_key(&mut hashed, owner),
                    world.merge_by_key(&mut sorted, owner),
                ];
                for result in results {
                    same_error(
                        world,
                        result,
                        OwnerMismatch,
                        &["owner of a key", "`owner_of`"],
                    );
                }
                assert!(hashed == own().collect() && sorted.into_iter().eq(own()));
            }
        }
    });
}

#[test]
fn an_owner_may_only_know_this_ranks_keys_and_their_hashes_may_be_equal() {
    #[derive(PartialEq, Eq, Serialize, Deserialize)]
    struct Key(i32);

    impl std::hash::Hash for Key {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    on_ranks(&[3], |world| {
        let rank = world.rank();
        let table = BTreeMap::from([rank, rank + 1].map(|key| (key, key % 3)));
        let mut map = HashMap::from([rank, rank + 1].map(|key| (Key(key), Sum(1))));
        world.merge_by_key(&mut map, |key| table[&key.0]).unwrap();
        assert_eq!(map.values().map(|count| count.0).sum::<i32>(), 2);
    });
}
