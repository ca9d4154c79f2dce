//! `Halo::from_ids`.

use crate::common::*;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_any_nodes, on_each_carrier, site};
use std::collections::{HashMap, HashSet};

/// Deals `len` ids out to all ranks but 1, of which each needs twice as many at random.
pub fn mirrors(world: &SimpleCommunicator, len: u32) {
    let (rank, size) = (world.rank(), world.size());
    let id = |number: u32| (number as u8, u64::from(number) << 32);
    let mut shared = fastrand::Rng::with_seed(len.into());
    let mut owner = || {
        Some(shared.i32(0..size))
            .filter(|rank| *rank != 1)
            .unwrap_or(0)
    };
    let mut owned = Vec::from_iter((0..len).filter(|_| owner() == rank).map(id));
    let needs = |rank: i32| {
        let mut random = fastrand::Rng::with_seed(rank as u64);
        Vec::from_iter((0..if rank == 2 { 0 } else { 2 * len }).map(|_| id(random.u32(..len))))
    };
    shared.shuffle(&mut owned);
    let needed = needs(rank);

    let (mut halo, indices) = Halo::from_ids(world, &owned, &needed).unwrap();
    let mut seen: HashSet<_> = owned.iter().collect();
    let foreign = Vec::from_iter(needed.iter().filter(|id| seen.insert(id)).copied());
    let mut ghosts = vec![(0, 0); halo.ghost_count()];
    halo.update(&owned, &mut ghosts).unwrap();
    assert!(ghosts == foreign);
    let all = [&owned[..], &ghosts].concat();
    assert!(indices.iter().map(|index| all[*index]).eq(needed));

    let mut uses = vec![Sum(0); all.len()];
    indices.iter().for_each(|index| uses[*index].0 += 1);
    let (own_uses, ghost_uses) = uses.split_at_mut(owned.len());
    halo.reduce(own_uses, ghost_uses).unwrap();
    let mut serial: HashMap<_, Sum<i32>> = HashMap::new();
    (0..size)
        .flat_map(needs)
        .for_each(|id| serial.entry(id).or_default().0 += 1);
    let expected = owned.iter().map(|id| serial.get(id).unwrap_or(&Sum(0)));
    assert!(expected.eq(&*own_uses));
}

#[test]
fn each_foreign_id_gets_one_ghost() {
    on_each_carrier(&[1, 2, 3, 4, 5, 6, 7], |world| {
        [0, 1, 5, 300]
            .into_iter()
            .for_each(|len| mirrors(world, len))
    });
    on_any_nodes(4, |world| mirrors(world, 20_000));
}

#[test]
fn an_id_without_an_owner() {
    on_each_carrier(&[1, 3], |world| {
        let last = world.size() - 1;
        let needed = [0, if world.rank() == last { 99 } else { last }];
        let result = Halo::from_ids(world, &[world.rank()], &needed); // unknown
        let cause = format!("rank {last} needs the id 99, which no rank owns");
        same_error(
            world,
            result,
            UnknownId,
            &[&site!("Halo::from_ids", "unknown"), &cause],
        );
        mirrors(world, 10);
    });
}

#[test]
fn an_id_that_is_owned_twice_even_if_nobody_needs_it() {
    on_each_carrier(&[1, 3], |world| {
        for apart in [1, 5000] {
            let mut owned = Vec::from_iter((0..=apart).map(|index| (world.rank(), index)));
            if world.rank() == 0 {
                owned[apart] = (0, 0);
            }
            let result = Halo::from_ids(world, &owned, &[]); // twice
            let phrases = [
                &site!("Halo::from_ids", "twice"),
                ": the id (0, 0) is owned twice, by rank 0 at index 0 and ",
                &format!("by rank 0 at index {apart};"),
            ];
            same_error(world, result, DuplicateId, &phrases);
        }
    });
    on_each_carrier(&[4], |world| {
        let reversed = world.split_by_color_with_key(Color::with_value(0), -world.rank());
        let owned = [['a', 'b'], ['c', 'd'], ['e', 'f'], ['d', 'g']][world.rank() as usize];
        let result = Halo::from_ids(&reversed.unwrap(), &owned, &['a']);
        let cause = "the id 'd' is owned twice, by rank 3 at index 0 and by rank 1 at index 1";
        same_error(world, result, DuplicateId, &[cause]);
        mirrors(world, 10);
    });
}

#[test]
fn ids_of_different_types() {
    on_each_carrier(&[2], |world| {
        let result = match world.rank() {
            0 => Halo::from_ids(world, &[1_u32], &[2]),
            _ => Halo::from_ids(world, &[2_i32], &[1]),
        };
        same_error(
            world,
            result,
            TypeMismatch,
            &["`u32` (rank 0), `i32` (rank 1)"],
        );
    });
}
