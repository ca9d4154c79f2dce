//! A route against C that packs by hand and knows its counts, and `broadcast_in_place` against `MPI_Bcast`.

use crate::moving::free;
use crate::timing::Bench;
use crate::types::{Element, Padded};
use mpi_derive_core::prelude::*;
use std::cell::RefCell;
use std::ffi::c_int;
use std::hint::black_box;

/// We pack three quarters of it, and the peer sends it all.
#[derive(PartialEq, Equivalence)]
struct Skipping([f64; 3], #[mpi(skip)] u64);

pub fn run(bench: &Bench) {
    for len in [100, 10_000, 100_000, 1_000_000, 10_000_000] {
        for (pattern, one_in) in [("at random", 1), ("1% leave", 50)] {
            send(bench, ("double", pattern, one_in), len, f64::from);
            send(bench, ("Padded", pattern, one_in), len, Padded::of);
        }
        broadcast(bench, "`u8`", len, |number| number as u8);
        broadcast(bench, "double", len, f64::from);
        broadcast(bench, "Padded", len, Padded::of);
        broadcast(bench, "a skipped field", len, |n| {
            Skipping([n.into(); 3], 0)
        });
    }
}

/// One item in `one_in` goes to a random rank, and the others stay. `name` is the type's in C.
fn send<T: Whole + PartialEq>(
    bench: &Bench,
    (name, pattern, one_in): (&str, &str, u64),
    len: usize,
    of: fn(i32) -> T,
) {
    let (world, rank) = (bench.world, bench.world.rank());
    let random = |index: usize| crate::sorting::random(index + rank as usize * len);
    let destinations = Vec::from_iter((0..len).map(|index| match random(index) {
        number if number.is_multiple_of(one_in) => (number / one_in % world.size() as u64) as c_int,
        _ => rank,
    }));
    let own = Vec::from_iter((0..len).map(|index| of(index as i32 + rank)));
    let mut route = Route::new(world, destinations.iter().copied()).unwrap();
    let arrivals = route.send(&own).unwrap();

    type Plan = unsafe extern "C" fn(*const c_int, c_int) -> c_int;
    type Send<T> = unsafe extern "C" fn(*const T) -> *mut T;
    // SAFETY: this is the peer's type.
    let plan = unsafe { bench.peer::<Plan>("route_plan") }.expect("the peers have it");
    // SAFETY: likewise.
    let send =
        unsafe { bench.peer::<Send<T>>(&format!("route_{name}")) }.expect("the peers have it");
    // SAFETY: the plan reads `len` ranks.
    let planned = unsafe { plan(destinations.as_ptr(), len as c_int) };
    assert_eq!(planned, arrivals.len() as c_int);
    // SAFETY: the peer reads as many values as its plan has ranks.
    let send = || unsafe { send(own.as_ptr()) };
    let theirs = send();
    // SAFETY: it returns as many values as its plan has said.
    assert!(unsafe { std::slice::from_raw_parts(theirs, arrivals.len()) } == arrivals);
    // SAFETY: its result is from `malloc`.
    unsafe { free(theirs.cast()) };
    drop(arrivals);
    // SAFETY: as above.
    let in_c = || unsafe { free(send().cast()) };
    let plan = || drop(Route::new(world, destinations.iter().copied()));
    let contenders = vec![
        bench.repeating("ours", || drop(black_box(route.send(&own).unwrap()))),
        bench.repeating("C", in_c),
        bench.repeating("`Route::new`", plan),
    ];
    bench.compare(
        "`route.send`",
        &format!("{name}, {pattern}"),
        len,
        contenders,
    );
}

/// Both take the same memory, as where that lies can change the time by a fifth.
fn broadcast<T: Wire + PartialEq>(bench: &Bench, case: &str, len: usize, of: fn(i32) -> T) {
    let world = bench.world;
    // SAFETY: this is the peer's type.
    let peer = unsafe { bench.peer::<unsafe extern "C" fn(*mut T, c_int)>("broadcast") };
    let peer = peer.expect("the peers have it");
    let ours = |values: &mut [T]| world.broadcast_in_place(0, values).unwrap();
    // SAFETY: the peer overwrites the values with as many of the root's.
    let in_c =
        |values: &mut [T]| unsafe { peer(values.as_mut_ptr(), size_of_val(values) as c_int) };

    let own = || Vec::from_iter((0..len).map(|_| of(world.rank() + 1)));
    let (mut first, mut second) = (own(), own());
    ours(&mut first);
    in_c(&mut second);
    assert!(first == second && first.iter().all(|value| *value == of(1)));
    let values = RefCell::new(first);
    let contenders = vec![
        bench.repeating("ours", || ours(&mut values.borrow_mut())),
        bench.repeating("`MPI_Bcast`", || in_c(&mut values.borrow_mut())),
    ];
    bench.compare("`broadcast_in_place`", case, len, contenders);
}
