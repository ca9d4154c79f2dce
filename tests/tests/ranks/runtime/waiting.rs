//! Sites in errors, `RankFinished`, the stall line, the timeout and the profile.
//!
//! A comment at the end of a line gives it a name, by which `site!` finds it.

use crate::common::*;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_ranks, site};
use std::thread::sleep;
use std::time::Duration;

/// On one node, each on its own, and on two.
fn placements(ranks: usize) -> [Job; 3] {
    let job = || Job::new(ranks);
    [
        job(),
        job().without_shared_memory(),
        job().on_nodes(2, true),
    ]
}

fn times_out(on: Job, phrases: &[String], body: impl FnOnce(&SimpleCommunicator)) {
    let phrases = phrases
        .iter()
        .map(String::as_str)
        .chain(["MPI_DERIVE_TIMEOUT_SECONDS"]);
    on.env("MPI_DERIVE_TIMEOUT_SECONDS", "1")
        .aborts(&Vec::from_iter(phrases), body);
}

#[test]
fn a_mismatch_names_each_groups_line() {
    on_ranks(&[3], |world| {
        let result = match world.rank() {
            2 => world.all_reduce(&Sum(1.0)).map(drop), // float
            _ => world.all_reduce(&Sum(1)).map(drop),   // integer
        };
        let (integer, float) = (site!("all_reduce", "integer"), site!("all_reduce", "float"));
        let calls = format!("{integer} (ranks 0, 1), {float} (rank 2)");
        assert!(!result.clone().unwrap_err().to_string().contains("build"));
        same_error(
            world,
            result,
            ErrorKind::TypeMismatch,
            &[&calls, "skipped a call"],
        );

        let result = if world.rank() == 0 {
            let pending = world.immediate_all_reduce(&Sum(1_u8)); // byte
            pending.unwrap().wait().map(drop)
        } else {
            let pending = world.immediate_all_reduce(&Sum(1)); // word
            pending.unwrap().wait().map(drop)
        };
        let sites = ["byte", "word"].map(|name| site!("immediate_all_reduce", name));
        same_error(
            world,
            result,
            ErrorKind::TypeMismatch,
            &[&sites[0], &sites[1]],
        );
    });
}

#[test]
fn a_rank_that_has_finished_is_an_error_as_often_as_others_call() {
    for job in placements(3) {
        stderr_of(job, |world| {
            let pair = world
                .split_by_color(Color::with_value(world.rank() % 2))
                .unwrap();
            for _ in 0..if world.rank() == 1 { 0 } else { 3 } {
                let result = world.all_reduce(&Sum(1)); // too late
                let phrases = [&site!("all_reduce", "too late"), "returned on rank 1"];
                same_error(&pair, result, ErrorKind::RankFinished, &phrases);
                let sorted = world.sort_by(&mut vec![1; 100_000], Ord::cmp);
                same_error(&pair, sorted, ErrorKind::RankFinished, &[]);
                let halo = Halo::offering(world, 0, []);
                same_error(&pair, halo, ErrorKind::RankFinished, &[]);
            }
            Ok(())
        });
    }
}

#[test]
fn a_long_migrate_times_out() {
    /// The rank that decodes one never gets to the end of the call.
    #[derive(serde::Serialize)]
    struct Stuck(u64);

    impl<'de> serde::Deserialize<'de> for Stuck {
        fn deserialize<D>(_: D) -> Result<Self, D::Error>
        where
            D: serde::Deserializer<'de>,
        {
            loop {
                std::thread::park();
            }
        }
    }

    let line = format!("rank 0 waits in {}, for rank 1", site!("migrate", "stuck"));
    times_out(Job::new(2), &[line], |world| {
        let mut items = Vec::from_iter((0..1_000_000).filter(|_| world.rank() == 0).map(Stuck));
        _ = world.migrate(&mut items, |_| 1); // stuck
    });
}

#[test]
fn the_timeout_needs_no_lock_on_the_standard_error() {
    let line = format!("rank 0 waits in {}, for rank 1", site!("scan", "locked"));
    times_out(Job::new(2), &[line], |world| {
        let (locked, is_locked) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let _lock = std::io::stderr().lock();
            locked.send(()).unwrap();
            sleep(Duration::MAX);
        });
        is_locked.recv().unwrap();
        _ = world.all_reduce(&Sum(1)).unwrap();
        if world.rank() == 0 {
            _ = world.scan(&Sum(1)); // locked
        }
        world.barrier();
    });
}

#[test]
fn a_stall_line_names_ranks_as_the_world_does() {
    let lines = [
        format!("rank 0 waits in {}, for rank 2", site!("scan", "reversed")),
        format!(
            "rank 1 waits in {}, for rank 2",
            site!("receive_value", "first")
        ),
    ];
    times_out(Job::new(3), &lines, |world| {
        let color = Color::with_value(0);
        let comm = world.split_by_color_with_key(color, -world.rank()).unwrap();
        _ = comm.all_reduce(&Sum(1)).unwrap();
        match world.rank() {
            0 => drop(comm.scan(&Sum(1))),                            // reversed
            1 => drop(comm.process_at_rank(0).receive_value::<u8>()), // first
            _ => world.barrier(),
        }
    });
}

#[test]
fn a_send_past_the_limit_waits_as_any_call_does() {
    let line = format!("rank 0 waits in {}", site!("immediate_send_value", "full"));
    times_out(Job::new(2), &[line], |world| {
        let text = "long enough to need its receiver".repeat(300);
        while world.rank() == 0 {
            std::mem::forget(world.process_at_rank(1).immediate_send_value(&text)); // full
        }
        sleep(Duration::MAX);
    });
}

#[test]
fn every_kind_of_wait_times_out_beside_a_call_of_rsmpis() {
    let lines = [
        format!(
            "rank 1 waits in {}, for rank 0",
            site!("receive_value", "receiving")
        ),
        format!("which follows {}", site!("immediate_all_reduce", "pending")),
        format!("rank 3 waits in {}", site!("all_gather", "on a duplicate")),
        format!("which follows {}", site!("immediate_send_value", "sending")),
        format!("which follows {}", site!("forward", "forward")),
    ];
    times_out(Job::new(6), &lines, |world| {
        let (comm, first) = (world.duplicate(), world.process_at_rank(0));
        let mut halo = Halo::offering(world, 1, [(0, 0)]).unwrap();
        let long = vec![0.1; 200_000];
        match world.rank() {
            0 => drop(world.any_process().receive_with_tag::<u8>(9)),
            1 => drop(first.receive_value::<u8>()), // receiving
            2 => drop(world.immediate_all_reduce(&Sum(1))), // pending
            3 => drop(comm.all_gather(&[1])),       // on a duplicate
            4 => drop(first.immediate_send_value(&long)), // sending
            _ => drop(halo.forward(&[1], |item| *item)), // forward
        }
    });
}

#[test]
fn a_stall_is_reported_once_per_rank_and_the_job_goes_on() {
    for job in placements(4) {
        let stderr = stderr_of(job.env("MPI_DERIVE_STALL_SECONDS", "0.5"), |world| {
            for _ in 0..2 {
                sleep(Duration::from_millis(if world.rank() == 2 {
                    1500
                } else {
                    0
                }));
                let sum = world.all_reduce(&Sum(1))?; // stalled
                assert_eq!(sum, Sum(4));
            }
            Ok(())
        });
        if let Some(stderr) = stderr {
            assert_eq!(
                stderr.matches(&site!("all_reduce", "stalled")).count(),
                3,
                "{stderr}"
            );
            assert!(stderr.contains("for rank 2"), "{stderr}");
        }
    }
}

#[test]
fn ranks_that_have_finished_wait_for_one_that_writes() {
    let stderr = stderr_of(
        Job::new(2).env("MPI_DERIVE_STALL_SECONDS", "0.3"),
        |world| {
            sleep(Duration::from_secs(u64::from(world.rank() == 0)));
            Ok(())
        },
    );
    stderr.inspect(|stderr| {
        assert!(
            stderr.contains("rank 1 waits in the end of `run`"),
            "{stderr}"
        )
    });
}

#[test]
fn variables_on_one_rank_or_without_meaning() {
    let variables = [
        "MPI_DERIVE_PROFILE=1",
        "MPI_DERIVE_CHECK_SITES=0",
        "MPI_DERIVE_SHARED_MEMORY=0",
        "MPI_DERIVE_STALL_SECONDS=soon",
    ];
    let stderr = stderr_of(Job::new(3).env_on_rank(1, &variables), |world| {
        assert_eq!(world.all_reduce(&Sum(1))?, Sum(3));
        Ok(())
    });
    let phrase = r#"rank 1 ignores MPI_DERIVE_STALL_SECONDS="soon""#;
    stderr.inspect(|stderr| assert!(stderr.contains(phrase), "{stderr}"));
}

#[test]
fn the_profile_names_the_rank_that_comes_last() {
    for job in placements(4) {
        let stderr = stderr_of(job.env("MPI_DERIVE_PROFILE", "1"), |world| {
            let half = world
                .split_by_color(Color::with_value(world.rank() / 2))
                .unwrap();
            for _ in 0..3 {
                sleep(Duration::from_millis(if world.rank() == 2 {
                    400
                } else {
                    0
                }));
                world.all_reduce_in_place(&mut [Sum(1.0); 10])?; // unbalanced
            }
            if world.rank() >= 2 {
                half.all_gather(&[1_u8])?; // on a half
            }
            Ok(())
        });
        let Some(stderr) = stderr else { continue };
        let rows = Vec::from_iter(
            stderr
                .lines()
                .skip_while(|line| !line.contains("came last"))
                .skip(1),
        );
        let cells = Vec::from_iter(rows[0].split_whitespace());
        assert!(
            rows[0].ends_with(&site!("all_reduce_in_place", "unbalanced")),
            "{stderr}"
        );
        assert_eq!(
            [cells[0], cells[1], cells[6]],
            ["3", "240", "2"],
            "{stderr}"
        );
        assert!(
            stderr.contains(&site!("all_gather", "on a half")),
            "{stderr}"
        );
    }
}

#[test]
fn the_profile_has_the_bytes_that_were_passed_in() {
    let stderr = stderr_of(Job::new(2).env("MPI_DERIVE_PROFILE", "1"), |world| {
        let mut keys = Vec::from_iter((0..1000_u64).rev());
        world.sort_by(&mut keys, Ord::cmp)?; // 8000
        world.locate(&keys, &keys[..10])?; // 8080
        world.balance_by_key(&keys, |key| *key as u8, |_| 1)?; // 9000
        world.all_to_all_by(&keys[..5], |_| 0)?; // 40
        let mut route = Route::new(world, [0; 7])?; // 28
        route.send(&keys[..7])?; // 56
        Halo::from_ids(world, &[world.rank()], &[0, 1])?; // 12
        world.broadcast_in_place(0, &mut keys[..3])?; // 24
        Ok(())
    });
    let Some(stderr) = stderr else { return };
    for (call, bytes) in [
        ("sort_by", "8000"),
        ("locate", "8080"),
        ("balance_by_key", "9000"),
        ("all_to_all_by", "40"),
        ("Route::new", "28"),
        ("send", "56"),
        ("Halo::from_ids", "12"),
        ("broadcast_in_place", "24"),
    ] {
        let row = stderr
            .lines()
            .find(|row| row.ends_with(&site!(call, bytes)));
        assert_eq!(
            row.unwrap().split_whitespace().nth(1),
            Some(bytes),
            "{stderr}"
        );
    }
}
