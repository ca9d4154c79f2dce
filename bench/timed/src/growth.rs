//! How merges of hash maps grow with their length, beside a serial `reserve` and insert loop.

use crate::timing::Bench;
use crate::types::scramble;
use mpi_derive_core::prelude::*;
use rustc_hash::FxBuildHasher;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;

pub fn run(bench: &Bench) {
    for len in [1_000_000, 10_000_000] {
        compare::<RandomState>(bench, "standard hasher", len);
        compare::<FxBuildHasher>(bench, "Fx hasher", len);
    }
}

/// Each rank shares half of its keys with the next. Making and freeing the maps is not timed.
fn compare<S: BuildHasher + Default>(bench: &Bench, case: &str, len: usize) {
    let (world, ranks) = (bench.world, bench.world.size() as usize);
    let keys = |rank: usize| (rank * len / 2..).take(len).map(scramble);
    let own = || -> HashMap<u64, Sum<u64>, S> {
        keys(world.rank() as usize)
            .map(|key| (key, Sum(1)))
            .collect()
    };
    let distinct = len * (ranks + 1) / 2;

    let all_merge = || {
        let mut map = own();
        let seconds = bench.time(|| map = world.all_merge(std::mem::take(&mut map)).unwrap());
        assert_eq!(map.len(), distinct);
        seconds
    };
    let by_key = || {
        let mut map = own();
        let seconds = bench.time(|| {
            world
                .merge_by_key(&mut map, |key| world.owner_of(key))
                .unwrap()
        });
        assert_eq!(world.all_reduce(&Sum(map.len())).unwrap().0, distinct);
        seconds
    };
    let serial = || {
        let mut map = own();
        let seconds = bench.time(|| {
            map.reserve(len);
            keys(world.rank() as usize + 1).for_each(|key| map.entry(key).or_default().0 += 1);
        });
        black_box(map);
        seconds
    };
    let contenders = vec![
        Bench::each("ours", all_merge),
        Bench::each("`merge_by_key`", by_key),
        Bench::each("serial loop", serial),
    ];
    bench.compare("growth", case, len, contenders);
}
