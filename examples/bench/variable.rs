//! The cases whose size may differ from rank to rank.

use crate::timing::{Bench, Contender};
use crate::types::{Element, Padded};
use mpi_derive_core::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::hash::Hash;
use std::hint::black_box;

unsafe extern "C" {
    fn free(block: *mut c_void);
}

pub fn scramble(index: usize) -> u64 {
    (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24
}

pub fn word(index: usize) -> String {
    format!("w{}", scramble(index))
}

pub fn run(bench: &Bench) {
    for len in [10_000, 100_000, 1_000_000] {
        merge(bench, "integer", len, scramble);
    }
    merge(bench, "string", 100_000, word);
    let (world, ranks) = (bench.world, bench.world.size());
    for len in [10, 1000, 100_000] {
        moving(bench, ("all_concat", "concat"), len, |values| {
            world.all_concat(values).unwrap()
        });
        moving(bench, ("redistribute", "redistribute"), len, |values| {
            world.redistribute(values, |value| value.n % ranks).unwrap()
        });
    }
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
    let mut contenders: Vec<Contender> =
        vec![("ours", Box::new(|calls| (0..calls).map(|_| once()).sum()))];
    type Boost = extern "C" fn(u64) -> f64;
    // SAFETY: this is the peer's type, and it takes no pointer.
    let boost = unsafe { bench.peer::<Boost>(&format!("boost_{keys}")) };
    if let Some(boost) = boost {
        let once = move |_| {
            Some(boost(len as u64))
                .filter(|seconds| *seconds > 0.0)
                .expect("Boost is wrong")
        };
        contenders.push(("Boost", Box::new(move |calls| (0..calls).map(once).sum())));
    }
    bench.compare("all_merge", &format!("{keys} keys"), len, contenders);
}

fn moving(
    bench: &Bench,
    (group, symbol): (&str, &str),
    len: usize,
    ours: impl Fn(&[Padded]) -> Vec<Padded>,
) {
    let rank = bench.world.rank() as usize;
    let own: Vec<Padded> = (0..len)
        .map(|index| Padded::of((scramble(index + rank * len) >> 20) as i32))
        .collect();
    type Peer = unsafe extern "C" fn(*const Padded, *mut c_int) -> *mut Padded;
    // SAFETY: this is the peer's type.
    let peer = unsafe { bench.peer::<Peer>(symbol) }.expect("the peers have it");
    // SAFETY: the peer returns `len` values from `malloc`.
    let in_c = |inspect: &dyn Fn(&[Padded])| unsafe {
        let mut len = len as c_int;
        let result = peer(own.as_ptr(), &mut len);
        inspect(std::slice::from_raw_parts(result, len as usize));
        free(result.cast());
    };
    let result = ours(&own);
    let Sum(total) = bench.world.all_reduce(&Sum(result.len())).unwrap();
    assert!(total >= len * bench.world.size() as usize);
    in_c(&|theirs| {
        assert!(
            theirs
                .iter()
                .map(|value| value.n)
                .eq(result.iter().map(|value| value.n))
        )
    });

    let contenders = vec![
        bench.repeating("ours", || drop(black_box(ours(&own)))),
        bench.repeating("C", || in_c(&|_| ())),
    ];
    bench.compare(group, "padded", len, contenders);
}
