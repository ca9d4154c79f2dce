//! What the check for overflow costs: slices of integers, against the same of `Wrapping` ones.

use crate::timing::Bench;
use mpi_derive_core::prelude::*;
use std::hint::black_box;
use std::num::Wrapping;

pub fn run(bench: &Bench) {
    macro_rules! each {
        ($($ty:ty),+) => {$(
            let case = stringify!($ty);
            compare(bench, "sum", case, Sum::<$ty>, |number| Sum(Wrapping(number)));
            compare(bench, "prod", case, Prod::<$ty>, |number| Prod(Wrapping(number)));
        )+};
    }
    each!(i8, u8, i16, u16, i32, u32, i64, u64);
}

/// The times are those of zeros, which can be combined again and again.
fn compare<N: From<bool>, T: Reduce + Wire + Clone + PartialEq, W: Reduce + Wire + Clone>(
    bench: &Bench,
    rule: &str,
    case: &str,
    checked: fn(N) -> T,
    wrapping: fn(N) -> W,
) {
    let world = bench.world;
    for len in [1000, 100_000] {
        let (mut ones, mut serial) = (vec![checked(true.into()); len], checked(true.into()));
        (1..world.size()).for_each(|_| serial.combine(&checked(true.into())));
        world.all_reduce_in_place(&mut ones).unwrap();
        assert!(ones.iter().all(|result| *result == serial));

        let mut ours = vec![checked(false.into()); len];
        let mut theirs = vec![wrapping(false.into()); len];
        let contenders = vec![
            bench.repeating("ours", || world.all_reduce_in_place(&mut ours).unwrap()),
            bench.repeating("`Wrapping`", || {
                world.all_reduce_in_place(&mut theirs).unwrap()
            }),
        ];
        bench.compare(
            &format!("all-reduce of integers by `{rule}`"),
            case,
            len,
            contenders,
        );

        let later = (ours.clone(), theirs.clone());
        let contenders = vec![
            bench.repeating("ours", || black_box(&mut ours).combine(&later.0)),
            bench.repeating("`Wrapping`", || black_box(&mut theirs).combine(&later.1)),
        ];
        bench.compare(
            &format!("`combine` of `Vec`s by `{rule}`"),
            case,
            len,
            contenders,
        );
    }
}
