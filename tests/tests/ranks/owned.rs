//! `broadcast_from`, `migrate`, `merge_by_key`, and values sent to one rank.

use crate::common::*;
use crate::merge::{Fussy, fussy};
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, RANK_COUNTS, on_ranks};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, DefaultHasher};

#[test]
fn a_config_from_one_rank() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Config {
        species: Vec<String>,
        thermostat: Thermostat,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", rename_all = "lowercase")]
    enum Thermostat {
        Langevin { friction: f64 },
    }

    on_ranks(&RANK_COUNTS, |world| {
        let text = "species = ['Ar', 'Kr']\nthermostat = { kind = 'langevin', friction = 0.5 }";
        let (read, root) = (|| toml::from_str::<Config>(text).unwrap(), world.size() / 2);
        assert_eq!(
            world.broadcast_from(root, (world.rank() == root).then(read)),
            Ok(read())
        );
        let long = |rank: i32| vec![format!("{rank}é").repeat(40_000); 3];
        assert!(world.broadcast_from(root, Some(long(world.rank()))) == Ok(long(root)));
        let missing = world.broadcast_from(root, (world.rank() != root).then_some(1));
        same_error(
            world,
            missing,
            MissingValue,
            &[&format!("rank {root} is the root")],
        );
    });
}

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

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Message {
    name: String,
    ids: Vec<u32>,
}

fn message(sender: i32, number: u32) -> Message {
    Message {
        name: sender.to_string(),
        ids: vec![number; number as usize * 7919 % 50_000],
    }
}

#[test]
fn two_ranks_alone_and_what_is_not_a_value() {
    on_ranks(&[3], |world| {
        let (first, second) = (world.process_at_rank(0), world.process_at_rank(1));
        let mut refusal = None;
        if world.rank() == 0 {
            second.send_value_with_tag(&message(0, 3), 9).unwrap();
            second.send_value(&1_u8).unwrap();
            second.send(&[f64::MAX; 5]);
            second.send(&[0_u8; 0]);
            second.send_value(&fussy(200)).unwrap();
            refusal = second.send_value(&fussy(100)).err();
        } else if world.rank() == 1 {
            let (value, status) = first.receive_value_with_tag::<Message>(9).unwrap();
            assert_eq!(
                (value, status.source_rank(), status.tag()),
                (message(0, 3), 0, 9)
            );
            for (kind, phrase) in [
                (TypeMismatch, "`u8` (rank 0)"),
                (TypeMismatch, "40 bytes"),
                (TypeMismatch, "0 bytes"),
                (Encoding, "200"),
            ] {
                let error = first.receive_value::<Fussy>().unwrap_err();
                assert!(
                    error.kind() == kind && error.to_string().contains(phrase),
                    "{error}"
                );
            }
            refusal = first.receive_value::<Fussy>().err();
        }
        let texts = world
            .all_merge(Concat(Vec::from_iter(
                refusal.map(|error| error.to_string()),
            )))
            .unwrap()
            .0;
        assert!(texts[0] == texts[1] && texts[0].contains("rank 0 could not encode"));
    });
}

#[test]
fn a_damaged_message_is_an_error_or_a_value() {
    type Value = (Message, serde_json::Value, HashMap<u64, Option<f32>>);

    on_ranks(&[2], |world| {
        let (other, mut rng) = (
            world.process_at_rank(1 - world.rank()),
            fastrand::Rng::with_seed(3),
        );
        if world.rank() == 1 {
            let value: Value = (
                message(1, 0),
                serde_json::json!({"a": [1, "b"]}),
                [(1 << 40, Some(0.5))].into(),
            );
            other.send_value(&value).unwrap();
            let refused = (0..5000)
                .filter(|_| other.receive_value::<Value>().is_err())
                .count();
            assert!(refused > 3000, "{refused}");
            return;
        }
        let whole = other.receive_vec::<u8>().0;
        for _ in 0..5000 {
            let mut bytes = whole.clone();
            let at = bytes.len() - rng.usize(1..50);
            match rng.u8(0..3) {
                0 => bytes.truncate(at),
                1 => bytes[at] = rng.u8(0x80..),
                _ => drop(bytes.splice(at..at, [0x88].into_iter().chain([0xfe; 8]))),
            }
            other.send(&bytes);
        }
    });
}

#[test]
fn from_any_source_on_several_threads() {
    Job::new(3).succeeds(|| {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
        let work = || {
            let world = SimpleCommunicator::world();
            if world.rank() > 0 {
                (0..5).for_each(|number| {
                    world
                        .process_at_rank(0)
                        .send_value(&message(world.rank(), number))
                        .unwrap()
                });
                return 0;
            }
            let receive = |_| {
                let (value, status) = world.any_process().receive_value::<Message>().unwrap();
                assert!(
                    value
                        == message(
                            status.source_rank(),
                            value.ids.first().copied().unwrap_or(0)
                        )
                );
                status.source_rank()
            };
            (0..10).map(receive).sum()
        };
        let sources: i32 = [0; 3]
            .map(|_| std::thread::spawn(work))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum();
        assert_eq!(sources, if universe.world().rank() == 0 { 45 } else { 0 });
    });
}
