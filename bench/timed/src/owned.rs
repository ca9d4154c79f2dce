//! The cases on values that own memory.

use crate::timing::{Bench, Contender};
use crate::types::{scramble, word};
use mpi_derive_core::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::Hash;
use std::hint::black_box;

const LEN: usize = 100_000;

/// As in `peers/boost.cpp` and `peers/objects.py`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Bonded {
    id: u64,
    pos: [f64; 3],
    bonds: Vec<u32>,
}

fn bonded(rank: i32) -> Vec<Bonded> {
    let atom = |index: usize| Bonded {
        id: scramble(index),
        pos: [index as f64; 3],
        bonds: vec![index as u32; 1 + index % 4],
    };
    (rank as usize * LEN..).take(LEN).map(atom).collect()
}

pub fn run(bench: &Bench) {
    for len in [10_000, LEN, 1_000_000] {
        merge(bench, "integer", len, scramble);
    }
    merge(bench, "string", LEN, word);

    let (world, case) = (bench.world, "structs with a `Vec`");
    let (rank, ranks) = (world.rank(), world.size());
    let broadcast = || {
        let (mut own, mut all) = ((rank == 0).then(|| bonded(0)), Vec::new());
        let seconds = bench.time(|| all = world.broadcast_from(0, own.take()).unwrap());
        assert!(all == bonded(0));
        seconds
    };
    bench.compare(
        "broadcast_from",
        case,
        LEN,
        against_boost(bench, "broadcast", LEN, broadcast),
    );

    let migrate = |destination: &dyn Fn(u64) -> i32| {
        let mut atoms = bonded(rank);
        let seconds = bench.time(|| {
            world
                .migrate(&mut atoms, |atom| destination(atom.id))
                .unwrap()
        });
        assert_eq!(
            world.all_reduce(&Sum(atoms.len())).unwrap().0,
            LEN * ranks as usize
        );
        seconds
    };
    let by_id = |id: u64| (id % ranks as u64) as i32;
    bench.compare(
        "migrate",
        case,
        LEN,
        against_boost(bench, "migrate", LEN, || migrate(&by_id)),
    );

    let next = (rank + 1) % ranks;
    let one_pass = || {
        let mut atoms = bonded(rank);
        bench.time(|| atoms.retain(|atom| black_box(atom.id) % 100 != 0))
    };
    let contenders = vec![
        Bench::each("ours", || {
            migrate(&|id| if id % 100 == 0 { next } else { rank })
        }),
        Bench::each("none leave", || migrate(&|_| rank)),
        Bench::each("all leave", || migrate(&|_| next)),
        Bench::each("a `retain` of 99%", one_pass),
    ];
    bench.compare("migrate of 1%", case, LEN, contenders);

    let contenders = vec![
        Bench::each("ours", || all_leave::<Aliased>(bench)),
        Bench::each("without attributes", || all_leave::<Bare>(bench)),
    ];
    bench.compare("migrate", "an alias and an ignored field", LEN, contenders);
}

/// The format must tell that the alias is no missing field.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Aliased {
    #[serde(alias = "number")]
    id: u64,
    #[serde(skip_deserializing)]
    cached: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bare {
    id: u64,
    cached: u32,
}

fn all_leave<T: Clone + Default + Serialize + DeserializeOwned>(bench: &Bench) -> f64 {
    let (world, mut items) = (bench.world, vec![T::default(); LEN]);
    let next = (world.rank() + 1) % world.size();
    let seconds = bench.time(|| world.migrate(&mut items, |_| next).unwrap());
    assert_eq!(items.len(), LEN);
    seconds
}

/// `ours`, and the Boost peer `name` if this MPI has one.
fn against_boost<'a>(
    bench: &Bench,
    name: &str,
    len: usize,
    ours: impl FnMut() -> f64 + 'a,
) -> Vec<Contender<'a>> {
    // SAFETY: this is the peer's type, and it takes no pointer.
    let boost = unsafe { bench.peer::<extern "C" fn(u64) -> f64>(&format!("boost_{name}")) };
    let boost = boost.map(|boost| {
        Bench::each("Boost", move || {
            Some(boost(len as u64))
                .filter(|seconds| *seconds > 0.0)
                .expect("Boost is wrong")
        })
    });
    [Bench::each("ours", ours)]
        .into_iter()
        .chain(boost)
        .collect()
}

/// Each rank shares half of its keys with the next. Making and freeing the maps is not timed.
fn merge<K: Clone + Eq + Hash + Serialize + DeserializeOwned>(
    bench: &Bench,
    keys: &str,
    len: usize,
    key: fn(usize) -> K,
) {
    let (rank, ranks) = (bench.world.rank() as usize, bench.world.size() as usize);
    let once = || {
        let mut map: HashMap<K, usize> = (0..len)
            .map(|index| (key(index + rank * len / 2), 1))
            .collect();
        let seconds = bench.time(|| {
            map = bench
                .world
                .all_merge(Sum(std::mem::take(&mut map)))
                .unwrap()
                .0
        });
        assert_eq!(
            (map.len(), map.values().sum()),
            (len * (ranks + 1) / 2, len * ranks)
        );
        seconds
    };
    bench.compare(
        "all_merge",
        &format!("{keys} keys"),
        len,
        against_boost(bench, keys, len, once),
    );
}
