//! `checked_barrier`.

use crate::common::*;
use crate::deadlock::deadlocks;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes, site};
use std::path::Path;
use std::time::Duration;
use std::{fs, process, thread};

#[test]
fn no_rank_leaves_before_the_last_has_come() {
    for ranks in [1, 3] {
        on_any_nodes(ranks, |world| {
            let id = world.all_reduce(&First(process::id())).unwrap().0;
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("barrier-{id}"));
            let is_last = world.rank() == world.size() - 1;
            if is_last {
                thread::sleep(Duration::from_millis(200));
                fs::write(&file, "here").unwrap();
            }
            world.checked_barrier().unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), "here");
            world.checked_barrier().unwrap();
            is_last.then(|| fs::remove_file(&file).unwrap());
        });
    }
}

#[test]
fn a_rank_that_skips_it_is_an_error() {
    stderr_of(Job::new(3), |world| {
        let result = match world.rank() {
            1 => world.all_reduce(&Sum(1)).map(drop),
            _ => world.checked_barrier(), // skipped
        };
        let site = site!("checked_barrier", "skipped");
        same_error(world, result, ErrorKind::MethodMismatch, &[&site]);
        if world.rank() > 0 {
            let kind = world.checked_barrier().unwrap_err().kind();
            assert_eq!(kind, ErrorKind::RankFinished);
        }
        Ok(())
    });
}

#[test]
fn a_rank_that_waits_elsewhere_is_in_the_table() {
    let expected = [
        format!("rank 0|{}|the world|rank 1", site!("checked_barrier", "at")),
        format!("rank 1|{}|the world|rank 0", site!("receive_value", "past")),
    ];
    deadlocks(Job::new(2), &expected, |world| {
        match world.rank() {
            0 => world.checked_barrier()?,                          // at
            _ => world.process_at_rank(0).receive_value::<()>()?.0, // past
        }
        Ok(())
    });
}
