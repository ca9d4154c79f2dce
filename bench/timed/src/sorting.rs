//! `sort_by_key`, against the stable sort of one rank's share, which is the limit, and other parallel sorts.

use crate::timing::{Bench, Contender};
use mpi_derive_core::prelude::*;
use std::ffi::c_int;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[derive(Clone, Default, Equivalence)]
struct Body {
    key: u64,
    pos: [f64; 3],
}

pub fn random(seed: usize) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(seed)
}

/// Times `sort` on copies of `input`. It must leave the keys in order, and across the ranks if `is_parallel`.
fn contender<'a, T: Clone>(
    bench: &'a Bench,
    (name, is_parallel): (&'a str, bool),
    (input, key): (&'a [T], fn(&T) -> u64),
    sort: impl Fn(&mut Vec<T>) + 'a,
) -> Contender<'a> {
    Bench::each(name, move || {
        let mut items = input.to_vec();
        let seconds = bench.time(|| sort(&mut items));
        let ends = bench
            .world
            .all_gather(&[key(&items[0]), key(&items[items.len() - 1])])
            .unwrap()
            .0;
        assert!(
            items.is_sorted_by_key(key) && (!is_parallel || ends.is_sorted()),
            "{name} is wrong"
        );
        seconds
    })
}

pub fn run(bench: &Bench, petsc: Option<&Bench>) {
    let (world, rank) = (bench.world, bench.world.rank() as usize);
    type Key = fn(usize) -> u64;
    let cases: [(&str, usize, Key); 4] = [
        ("32 bytes, random", 1_000_000, random),
        ("32 bytes, random", 10_000_000, random),
        ("32 bytes, 1% moved", 1_000_000, |place| {
            place as u64
                ^ if random(place).is_multiple_of(100) {
                    random(!place) % (1 << 20)
                } else {
                    0
                }
        }),
        ("32 bytes, all moved a little", 1_000_000, |place| {
            place as u64 + random(place) % 16
        }),
    ];
    for (case, len, key) in cases {
        let bodies = Vec::from_iter((0..len).map(|index| Body {
            key: key(rank * len + index),
            pos: [0.5; 3],
        }));
        let input = (&bodies[..], (|body| body.key) as fn(&Body) -> u64);
        let contenders = vec![
            contender(bench, ("ours", true), input, |items| {
                world.sort_by_key(items, |body| body.key).unwrap()
            }),
            contender(bench, ("`std`, one share", false), input, |items| {
                items.sort_by_key(|body| body.key)
            }),
            contender(bench, ("sope", true), input, |items| {
                sope::sort::stable_sort_by(items, |a, b| a.key.cmp(&b.key), world).unwrap()
            }),
        ];
        bench.compare("sorting", case, len, contenders);
    }

    let len = 1_000_000;
    let numbers = Vec::from_iter((0..len).map(|index| (random(rank * len + index) >> 33) as c_int));
    let input = (&numbers[..], (|number| *number as u64) as fn(&c_int) -> u64);
    let mut contenders = vec![
        contender(bench, ("ours", true), input, |items| {
            world.sort_by(items, Ord::cmp).unwrap()
        }),
        contender(bench, ("`std`, one share", false), input, |items| {
            items.sort()
        }),
        contender(bench, ("sope", true), input, |items| {
            sope::sort::sort(items, world).unwrap()
        }),
    ];
    // SAFETY: this is the peer's type.
    let peer = petsc.and_then(|petsc| unsafe {
        petsc.peer::<unsafe extern "C" fn(*mut c_int, c_int)>("petsc_sort")
    });
    contenders.extend(peer.map(|sort| {
        // SAFETY: the peer sorts that many integers in place.
        contender(bench, ("PETSc", true), input, move |items| unsafe {
            sort(items.as_mut_ptr(), items.len() as c_int)
        })
    }));
    bench.compare("sorting", "`i32`, random", len, contenders);
}
