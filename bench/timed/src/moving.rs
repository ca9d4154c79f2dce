//! The cases that move plain items, against C that exchanges counts and then bytes.

use crate::timing::Bench;
use crate::types::{Element, Padded, scramble};
use mpi_derive_core::prelude::*;
use std::ffi::{c_int, c_void};
use std::hint::black_box;

unsafe extern "C" {
    pub fn free(block: *mut c_void);
}

pub fn run(bench: &Bench) {
    let (world, ranks) = (bench.world, bench.world.size());
    for len in [10, 1000, 100_000] {
        let counts = vec![len / ranks as usize; ranks as usize];
        let dealt = counts.iter().sum();
        moving(bench, ("all_concat", "concat"), len, |values| {
            world.all_concat(values).unwrap()
        });
        moving(bench, ("redistribute", "redistribute"), len, |values| {
            world.redistribute(values, |value| value.n % ranks).unwrap()
        });
        moving(bench, ("all_gather", "concat"), len, |values| {
            world.all_gather(values).unwrap().0
        });
        moving(bench, ("scatter_from", "scatter"), len, |values| {
            world.scatter_from(0, &values[..dealt], &counts).unwrap()
        });
        moving(bench, ("all_to_all", "all_to_all"), len, |values| {
            world.all_to_all(&values[..dealt], &counts).unwrap().0
        });
    }
}

fn moving(
    bench: &Bench,
    (case, symbol): (&str, &str),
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
    let in_c = |inspect: &dyn Fn(&[Padded])| {
        let mut len = len as c_int;
        // SAFETY: the peer reads `len` values, and sets `len` to the number that it returns.
        let result = unsafe { peer(own.as_ptr(), &mut len) };
        // SAFETY: the result has that many values.
        inspect(unsafe { std::slice::from_raw_parts(result, len as usize) });
        // SAFETY: the result is from `malloc`.
        unsafe { free(result.cast()) };
    };
    let result = ours(&own);
    assert!(bench.world.all_reduce(&Sum(result.len())).unwrap().0 > len / 2);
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
    bench.compare("moving plain items", case, len, contenders);
}
