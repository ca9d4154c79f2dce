//! `test`, between a `forward` and its `wait`.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_each_carrier};
use std::path::Path;
use std::time::Duration;
use std::{fs, process, thread};

/// Each of two ranks has one row of `len` cells, and a ghost of the other's.
fn rows(world: &SimpleCommunicator, len: usize) -> (Halo, Vec<i32>) {
    let grid = Grid::builder([2, len], [1, 0])
        .ranks([2, 1])
        .build(world)
        .unwrap();
    (
        grid.halo(world).unwrap(),
        vec![world.rank(); grid.field_len()],
    )
}

#[track_caller]
fn ends(exchange: Exchange<i32>, field: &mut [i32]) {
    let (rank, len) = (field[field.len() / 2], field.len() / 3);
    exchange
        .wait_in_place(field, |ghost, cell| *ghost = cell)
        .unwrap();
    let ghosts = field.chunks_mut(len).nth(2 - 2 * rank as usize).unwrap();
    assert!(ghosts.iter().all(|ghost| *ghost == 1 - rank));
    ghosts.fill(rank);
}

/// Rank 0 only goes on to its `wait` once rank 1 has ended its own. Rank 0 learns that from a file, so it makes no
/// call into MPI, except for `test` if it `is_testing`.
fn holds_no_neighbour_up(world: &SimpleCommunicator, is_testing: bool) {
    let Max(job) = world.all_reduce(&Max(process::id())).unwrap();
    let has_ended = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("ended-{job}"));
    // Rank 1 is prompt, or is so late that rank 0 gives up on it in a halo's first exchange.
    for (bytes, delay) in [
        (64 << 10, 0),
        (256 << 10, 0),
        (4 << 20, 0),
        (256 << 10, 150),
    ] {
        let (mut halo, mut field) = rows(world, bytes / 4);
        for _ in 0..3 {
            let mut exchange = halo.forward(&field, |cell| *cell).unwrap();
            if world.rank() == 1 {
                thread::sleep(Duration::from_millis(delay));
                ends(exchange, &mut field);
                fs::write(&has_ended, "").unwrap();
            } else {
                while fs::remove_file(&has_ended).is_err() {
                    thread::sleep(Duration::from_millis(1));
                    is_testing.then(|| exchange.test());
                }
                ends(exchange, &mut field);
            }
            world.checked_barrier().unwrap();
        }
    }
}

#[test]
fn a_rank_that_tests_does_not_hold_its_neighbour_up() {
    let body = |world: &SimpleCommunicator| holds_no_neighbour_up(world, true);
    on_each_carrier(&[2], body);
    Job::new(2).over_tcp().on_world(body);
}

#[cfg(target_os = "linux")]
#[test]
fn within_a_node_a_rank_need_not_test() {
    Job::new(2).shared(|world| holds_no_neighbour_up(world, false));
}

#[test]
fn it_is_false_until_the_neighbour_has_sent_and_then_stays_true() {
    on_each_carrier(&[2], |world| {
        let (mut first, mut second) = (rows(world, 10), rows(world, 20_000));
        // Rank 1 only starts once rank 0 has tested.
        (world.rank() == 1).then(|| world.barrier());
        let mut short = first.0.forward(&first.1, |cell| *cell).unwrap();
        let mut long = second.0.forward(&second.1, |cell| *cell).unwrap();
        if world.rank() == 0 {
            assert!(!short.test() && !long.test());
            world.barrier();
        }
        while !(short.test() & long.test()) {}
        assert!(short.test() && long.test());
        ends(long, &mut second.1);
        ends(short, &mut first.1);
    });
}

#[test]
fn a_neighbours_mistake_is_left_for_wait() {
    on_each_carrier(&[2], |world| {
        let (mut halo, mut field) = rows(world, 10);
        let outcome = halo
            .forward(&field[world.rank() as usize..], |cell| *cell)
            .and_then(|mut exchange| {
                while !exchange.test() {}
                exchange.wait_in_place(&mut field, |_, _| panic!("no part is applied"))
            });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::LengthMismatch);
    });
}

#[test]
fn it_is_true_after_finalization() {
    Job::new(2).succeeds(|| {
        let universe = mpi::initialize().unwrap();
        let (mut halo, mut field) = rows(&universe.world(), 100_000);
        let mut exchange = halo.forward(&field, |cell| *cell).unwrap();
        drop(universe);
        assert!(exchange.test());
        ends(exchange, &mut field);
    });
}
