//! `locate`.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_any_nodes, on_ranks};
use std::collections::HashMap;

pub fn locates(world: &SimpleCommunicator, len: usize) {
    let (rank, size) = (world.rank(), world.size());
    let keys = |seed: i32, len: usize| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        Vec::from_iter(
            (0..len).map(|_| (random.u64(..=2 * len as u64) * size as u64, random.u8(..2))),
        )
    };
    let held = |rank: i32| keys(rank, if rank == 1 { len / 7 } else { len });
    let mut serial = HashMap::new();
    for (holder, (index, key)) in
        (0..size).flat_map(|rank| std::iter::repeat(rank).zip(held(rank).into_iter().enumerate()))
    {
        serial.entry(key).or_insert((holder, index));
    }
    for wanted in [keys(100 + rank, len), held(rank)] {
        let expected = Vec::from_iter(wanted.iter().map(|key| serial.get(key).copied()));
        assert!(world.locate(&held(rank), &wanted).unwrap() == expected);
    }
}

#[test]
fn locate_finds_the_first_holder() {
    for ranks in RANK_COUNTS {
        on_any_nodes(ranks, |world| {
            [0, 3, 5000].into_iter().for_each(|len| locates(world, len))
        });
    }
    on_ranks(&[2], |world| {
        let mixed = match world.rank() {
            0 => world.locate(&[1_u32], &[1]),
            _ => world.locate(&[1_i32], &[1]),
        };
        same_error(
            world,
            mixed,
            ErrorKind::TypeMismatch,
            &["`u32` (rank 0)", "`i32` (rank 1)"],
        );
    });
}
