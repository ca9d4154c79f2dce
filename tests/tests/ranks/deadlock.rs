//! Deadlocks under `run`, and healthy jobs that look like one.
//!
//! A comment at the end of a line gives it a name, by which `site!` finds it.

use crate::common::{Outcome, stderr_of};
use crate::runtime::intercepted::{with_late_messages, with_slow_messages};
use mpi::Threading;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::prelude::*;
use mpi_derive_core::{run, run_with_threading};
use mpi_derive_tests::{Job, site};
use std::cell::Cell;
use std::process::{Command, ExitCode};
use std::thread::{self, sleep};
use std::time::Duration;

/// Longer than it takes to print the table.
const A_WHILE: Duration = Duration::from_secs(7);

/// The rows of the one table in `stderr`, with a bar between cells.
fn rows(stderr: &str) -> Vec<String> {
    assert_eq!(stderr.matches("every rank waits").count(), 1, "{stderr}");
    let lines = stderr.lines().skip_while(|line| !line.starts_with("  who"));
    let row = |line: &str| {
        let cells = line.split("  ").map(str::trim);
        Vec::from_iter(cells.filter(|cell| !cell.is_empty())).join("|")
    };
    let lines = lines.skip(1).take_while(|line| line.starts_with("  "));
    lines.map(row).collect()
}

/// Runs `job` as the attribute does, so that it ends with the table.
pub fn deadlocks(on: Job, expected: &[String], job: fn(&SimpleCommunicator) -> Outcome) {
    if let Some(stderr) = on.fails(|| _ = mpi_derive_core::__private::run_test(job)) {
        // The attribute's own call of `run` is the site of its end.
        let without_site = |row: &String| match row.split_once("the end of `run` at ") {
            Some((who, rest)) => format!("{who}finished|{}", rest.split_once('|').unwrap().1),
            None => row.clone(),
        };
        let rows = Vec::from_iter(rows(&stderr).iter().map(without_site));
        assert_eq!(rows, expected, "{stderr}");
    }
}

pub fn is_healthy(on: Job, job: impl FnOnce(&SimpleCommunicator) -> Outcome) {
    stderr_of(on, job).inspect(|stderr| assert!(!stderr.contains("mpi-derive"), "{stderr}"));
}

#[test]
fn an_exchange_beside_a_reduction_ends_the_job_by_default() {
    let job = |world: &SimpleCommunicator| -> Outcome {
        let mut halo = Halo::offering(world, 1, [((world.rank() + 1) % 3, 0)])?;
        if world.rank() == 1 {
            halo.update(&[1], &mut [0])?; // alone
        }
        _ = world.all_reduce(&Sum(1))?; // the others
        Ok(())
    };
    if let Some(stderr) = Job::new(3).within(90).fails(|| _ = run(job)) {
        let expected = [
            format!("rank 1|{}|the world|ranks 0, 2", site!("update", "alone")),
            format!(
                "ranks 0, 2|{}|the world|rank 1",
                site!("all_reduce", "the others")
            ),
        ];
        assert_eq!(rows(&stderr), expected);
        assert!(stderr.contains("ending the job"), "{stderr}");
    }
}

#[test]
fn communicators_in_another_order() {
    fn visit<const USES: usize>(world: &SimpleCommunicator) -> Outcome {
        // Only duplicates have a name before their first use.
        let mut comms = [0; 2].map(|_| match USES {
            0 => world.duplicate().duplicate(),
            _ => world.split_by_color(Color::with_value(0)).unwrap(),
        });
        for round in 0..=USES {
            if round == USES && world.rank() == 2 {
                comms.reverse();
            }
            for comm in &comms {
                _ = comm.all_reduce(&Sum(1))?; // visit
            }
        }
        Ok(())
    }

    let site = site!("all_reduce", "visit");
    let expected = [
        format!("rank 2|{site}|ranks 0, 1, 2|ranks 0, 1"),
        format!("ranks 0, 1|{site}|ranks 0, 1, 2 (another)|rank 2"),
    ];
    // Without a channel, on one, in the barrier before shared memory is set up, and in that memory.
    for job in [visit::<0>, visit::<1>, visit::<64>, visit::<70>] {
        deadlocks(Job::new(3), &expected, job);
    }
}

#[test]
fn one_update_fewer_on_a_deep_tree() {
    let expected = [
        format!(
            "ranks 8, 10|{}|the world|rank 9",
            site!("update", "one more")
        ),
        "ranks 0-7, 9, 11|finished|the world|ranks 8, 10".to_owned(),
    ];
    deadlocks(Job::new(12).on_nodes(2, true), &expected, |world| {
        let rank = world.rank();
        // Long enough to go in place.
        let links = [rank - 1, rank + 1]
            .into_iter()
            .filter(|to| (0..12).contains(to));
        let links = links.flat_map(|to| (0..5000).map(move |index| (to, index)));
        let mut halo = Halo::offering(world, 5000, links)?;
        let mut ghosts = vec![0.0; halo.ghost_count()];
        for _ in 0..if rank == 9 { 1 } else { 2 } {
            halo.update(&[1.0; 5000], &mut ghosts)?; // one more
        }
        Ok(())
    });
}

#[test]
fn halos_in_another_order() {
    let site = site!("update", "swapped");
    let expected = [
        format!("rank 0|{site}|ranks 0, 1|rank 1"),
        format!("rank 1|{site}|ranks 0, 1 (another)|rank 0"),
    ];
    deadlocks(Job::new(2), &expected, |world| {
        let link = [(1 - world.rank(), 0)];
        let mut halos = [0; 2].map(|_| Halo::offering(&world.duplicate(), 1, link).unwrap());
        halos.rotate_left(world.rank() as usize);
        for halo in &mut halos {
            halo.update(&[1], &mut [0])?; // swapped
        }
        Ok(())
    });
}

#[test]
fn a_ring_of_long_sends() {
    let site = site!("send_value", "ring");
    let expected = [format!("ranks 0, 1, 2|{site}|the world|each other")];
    deadlocks(Job::new(3), &expected, |world| {
        let next = world.process_at_rank((world.rank() + 1) % 3);
        next.send_value(&vec![0.1; 200_000])?; // ring
        world.any_process().receive_value::<Vec<f64>>()?;
        Ok(())
    });
}

#[test]
fn every_other_kind_of_wait() {
    let follows = |call, name| {
        format!(
            "{}, which follows {}",
            site!("wait", name),
            site!(call, name)
        )
    };
    let expected = [
        format!(
            "rank 0|{}|ranks 0, 2, 4|ranks 2, 4",
            site!("receive_value", "any")
        ),
        format!(
            "rank 1|{}|ranks 1, 3|rank 3",
            follows("immediate_all_reduce", "pending")
        ),
        format!(
            "rank 2|{}|not the world|rank 4",
            follows("immediate_send_value", "sending")
        ),
        format!("rank 3|{}|the world|rank 0", follows("forward", "forward")),
        format!("rank 4|{}|the world|itself", site!("receive_value", "own")),
    ];
    deadlocks(Job::new(5), &expected, |world| {
        let color = Color::with_value(world.rank() % 2);
        let half = world.split_by_color(color).unwrap();
        let mut halo = Halo::offering(world, 1, [(0, 0)])?;
        let mut none = [0; 0];
        let (last, long) = (half.process_at_rank(half.size() - 1), vec![0.1; 200_000]);
        match world.rank() {
            0 => _ = half.any_process().receive_value::<u8>()?, // any
            1 => _ = half.immediate_all_reduce(&Sum(1))?.wait()?, // pending
            2 => last.immediate_send_value(&long)?.wait(),      // sending
            3 => halo.forward(&[1], |_| 1)?.wait(&mut none, |_, _| ())?, // forward
            _ => _ = world.this_process().receive_value::<u8>()?, // own
        }
        Ok(())
    });
}

#[test]
fn a_send_that_is_left_for_nobody() {
    let site = site!("immediate_send_value", "left");
    let clean_up = site.replace("`immediate_send_value`", "the clean-up of the call");
    let expected = [
        format!("rank 0|{clean_up}, which follows {site}|the world|rank 1"),
        "rank 1|finished|the world|rank 0".to_owned(),
    ];
    deadlocks(Job::new(2), &expected, |world| {
        if world.rank() == 0 {
            let other = world.process_at_rank(1);
            std::mem::forget(other.immediate_send_value(&vec![0.1; 200_000])?); // left
        }
        Ok(())
    });
}

#[test]
fn values_that_no_receive_matches() {
    let site = |name| site!("receive_value", name);
    let expected = [
        "rank 0|finished|the world|ranks 1, 2, 3".to_owned(),
        format!("rank 1|{}|the world|rank 0", site("another tag")),
        format!("rank 2|{}|the world|rank 0", site("another communicator")),
        format!("rank 3|{}|the world|ranks 0, 1, 2", site("one too many")),
    ];
    deadlocks(Job::new(4), &expected, |world| {
        let (first, comm) = (world.process_at_rank(0), world.duplicate());
        // Each step has a tag and a halo of its own, and there are more of those than the ledger tells apart.
        for step in 0..1100 {
            let next = (world.rank() + 1) % 4;
            let sending =
                (world.process_at_rank(next)).immediate_send_value_with_tag(&step, step)?;
            assert_eq!(
                world.any_process().receive_value_with_tag::<i32>(step)?.0,
                step
            );
            sending.wait();
            Halo::offering(world, 1, [(next, 0)])?.update(&[1], &mut [0])?;
        }
        match world.rank() {
            0 => {
                world.process_at_rank(1).send_value_with_tag(&1, 100)?;
                comm.process_at_rank(2).send_value(&1)?;
                world.process_at_rank(3).send_value(&1)?;
            }
            1 => _ = first.receive_value_with_tag::<i32>(200)?, // another tag
            2 => _ = first.receive_value::<i32>()?,             // another communicator
            _ => loop {
                world.any_process().receive_value::<i32>()?; // one too many
            },
        }
        Ok(())
    });
}

#[test]
fn a_reduction_that_is_skipped_after_one_that_is_left() {
    let site = site!("immediate_all_reduce", "skipped");
    let expected = [
        format!(
            "rank 0|{}, which follows {site}|the world|rank 1",
            site!("wait", "skipped")
        ),
        "rank 1|finished|the world|rank 0".to_owned(),
    ];
    deadlocks(Job::new(2), &expected, |world| {
        std::mem::forget(world.immediate_all_reduce(&Sum(1))?);
        if world.rank() == 0 {
            _ = world.immediate_all_reduce(&Sum(1))?.wait()?; // skipped
        }
        Ok(())
    });
}

#[test]
fn communicators_without_names_in_another_order() {
    let site = site!("all_reduce", "nameless");
    let expected = [format!("ranks 0, 1|{site}|ranks 0, 1|each other")];
    deadlocks(Job::new(2), &expected, |world| {
        let comms = [0; 2].map(|_| world.split_by_color(Color::with_value(0)).unwrap());
        _ = comms[world.rank() as usize].all_reduce(&Sum(1))?; // nameless
        Ok(())
    });
}

/// Over TCP, MPI sends such a value without its receiver, unless the link is slow or down.
#[test]
fn a_ring_of_sends_that_mpi_may_buffer_only_reports() {
    let job = |world: &SimpleCommunicator| -> Outcome {
        let other = world.process_at_rank(1 - world.rank());
        other.send_value(&"x".repeat(100_000))?; // may be buffered
        Ok(())
    };
    let on = Job::new(2).env("MPI_DERIVE_TIMEOUT_SECONDS", "33");
    if let Some(stderr) = on.within(90).fails(|| _ = run(job)) {
        let site = site!("send_value", "may be buffered");
        let expected = [format!("ranks 0, 1|{site}|the world|each other")];
        assert_eq!(rows(&stderr), expected);
        assert!(stderr.contains("unless the network"), "{stderr}");
        assert!(stderr.contains("MPI_DERIVE_TIMEOUT_SECONDS"), "{stderr}");
    }
}

#[test]
fn a_full_ledger_gives_no_verdict() {
    let job = |world: &SimpleCommunicator| -> Outcome {
        // Each pair of a communicator and a tag is a series. Some of the communicators share their names.
        for _ in 0..400 {
            let comm = world.duplicate();
            for tag in 0..1021 {
                let own = comm.this_process();
                let sending = own.immediate_send_value_with_tag(&tag, tag)?;
                assert_eq!(own.receive_value::<i32>()?.0, tag);
                sending.wait();
            }
        }
        world.this_process().receive_value::<i32>()?;
        Ok(())
    };
    let on = Job::new(1).env("MPI_DERIVE_TIMEOUT_SECONDS", "7");
    if let Some(stderr) = on.within(120).fails(|| _ = run(job)) {
        assert!(stderr.contains("MPI_DERIVE_TIMEOUT_SECONDS"), "{stderr}");
        assert!(!stderr.contains("every rank waits"), "{stderr}");
    }
}

#[test]
fn with_threads_it_only_reports() {
    let job = |world: &SimpleCommunicator| -> Outcome {
        let other = 1 - world.rank();
        let helper = thread::spawn(move || {
            sleep(Duration::from_secs(33));
            let world = SimpleCommunicator::world();
            world.process_at_rank(other).send_value(&7)
        });
        let (value, _) = world.process_at_rank(other).receive_value::<i32>()?; // helped
        assert_eq!(value, 7);
        Ok(helper.join().unwrap()?)
    };
    let succeeds = || {
        assert_eq!(
            run_with_threading(Threading::Multiple, job),
            ExitCode::SUCCESS
        )
    };
    if let Some(stderr) = Job::new(2).succeeds_beside(&[], succeeds) {
        let site = site!("receive_value", "helped");
        assert_eq!(
            rows(&stderr),
            [format!("ranks 0, 1|{site}|the world|each other")]
        );
    }
}

#[test]
fn healthy_ranks_take_turns_and_one_writes_at_the_end() {
    is_healthy(Job::new(3), |world| {
        // Each is in a long wait in every round, but never the same one.
        for turn in 0..6 {
            if turn % 3 == world.rank() {
                sleep(Duration::from_millis(1300));
            }
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(3));
        }
        (world.rank() == 0).then(|| sleep(A_WHILE));
        Ok(())
    });
}

#[test]
fn healthy_transfers_are_slow() {
    is_healthy(Job::new(2).without_shared_memory(), |world| {
        let (other, long) = (1 - world.rank(), vec![0.1; 200_000]);
        let sent = if world.rank() == 0 { &long[..] } else { &[] };
        let all_are_here = || world.all_reduce(&Sum(1)).map(|sum| assert_eq!(sum, Sum(2)));
        let transfers = || {
            match world.rank() {
                0 => world.process_at_rank(1).send_value(&long)?,
                _ => assert_eq!(world.any_process().receive_value::<Vec<f64>>()?.0, long),
            }
            let (received, _) = world.all_to_all_by(sent, |_| 1)?;
            assert_eq!(received.len() + sent.len(), long.len());
            let sums = world.immediate_all_reduce_vec(vec![Sum(0.5); 200_000])?;
            assert_eq!(sums.wait()?, [Sum(1.0); 200_000]);
            all_are_here()
        };
        // Rank 0 is done with each at once, and waits in the next call.
        match world.rank() {
            0 => transfers()?,
            _ => with_slow_messages(A_WHILE, transfers)?,
        }

        // The second exchange is one message, into a receive that was posted before it was sent.
        let links = (0..sent.len()).map(|index| (other, index));
        let mut halo = Halo::offering(world, sent.len(), links)?;
        let mut ghosts = vec![0.0; halo.ghost_count()];
        let mut exchange = |factor: f64| {
            let exchange = halo.forward(sent, |item| item * factor)?;
            exchange.wait(&mut ghosts, |ghost, item| *ghost = item)
        };
        exchange(1.0)?;
        with_slow_messages(A_WHILE, || exchange(2.0))?;
        assert!(ghosts.iter().all(|ghost| *ghost == 0.2));
        // This one is longer, so a body follows that message, which its sender must not leave behind.
        with_slow_messages(A_WHILE + Duration::from_secs(4), || {
            let exchange = halo.forward(sent, |item| (*item, 1_u8))?;
            exchange.wait(&mut ghosts, |ghost, (item, _)| *ghost = item)?;
            all_are_here()
        })?;
        assert!(ghosts.iter().all(|ghost| *ghost == 0.1));
        Ok(())
    });
}

#[test]
fn healthy_messages_are_late() {
    is_healthy(Job::new(2).without_shared_memory(), |world| {
        let (rank, other) = (world.rank(), 1 - world.rank());
        // Rank 0 is done with each at once, drops what it has used, and waits in the next call.
        let late = |work: &dyn Fn() -> Outcome| -> Outcome {
            match rank {
                0 => work()?,
                _ => with_late_messages(A_WHILE, work)?,
            }
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
            Ok(())
        };
        let split = || world.split_by_color(Color::with_value(0)).unwrap();
        late(&|| {
            assert_eq!(world.all_reduce(&Sum(2))?, Sum(4));
            Ok(())
        })?;
        late(&|| {
            let comm = split();
            assert_eq!(comm.immediate_all_reduce(&Sum(2))?.wait()?, Sum(4));
            Ok(())
        })?;
        let halo = Cell::new(Some(Halo::offering(world, 1, [(other, 0)])?));
        late(&|| {
            let mut ghost = [-1];
            halo.take().unwrap().update(&[rank], &mut ghost)?;
            assert_eq!(ghost, [other]);
            Ok(())
        })?;
        late(&|| {
            let comm = split();
            match rank {
                0 => comm.process_at_rank(1).send_value_with_tag(&7, 5)?,
                _ => assert_eq!(comm.any_process().receive_value::<i32>()?.0, 7),
            }
            Ok(())
        })
    });
}

#[test]
fn healthy_values_queue_behind_many_sends() {
    is_healthy(Job::new(2), |world| {
        let (other, text) = (world.process_at_rank(1 - world.rank()), "x".repeat(9000));
        if world.rank() == 0 {
            mpi::request::scope(|scope| {
                let start = |_| other.immediate_send_with_tag(scope, &7_u8, 1);
                let requests = Vec::from_iter((0..200_000).map(start));
                other.send_value_with_tag(&1, 2).unwrap();
                requests.into_iter().for_each(|it| it.wait_without_status());
            });
            let start = |_| other.immediate_send_value_with_tag(&text, 1);
            let sending: Vec<_> = (0..60_000).map(start).collect::<Result<_, _>>()?;
            other.send_value_with_tag(&2, 2)?;
            sending.into_iter().for_each(Sending::wait);
        } else {
            // So the sends queue up.
            sleep(Duration::from_secs(1));
            assert_eq!(other.receive_value_with_tag::<i32>(2)?.0, 1);
            assert!((0..200_000).all(|_| other.receive_with_tag::<u8>(1).0 == 7));
            sleep(Duration::from_secs(1));
            assert_eq!(other.receive_value_with_tag::<i32>(2)?.0, 2);
            assert!((0..60_000).all(|_| other.receive_value::<String>().unwrap().0 == text));
        }
        Ok(())
    });
}

#[test]
fn healthy_decoding_is_slow() {
    #[derive(serde::Serialize)]
    struct Slow(u8);

    impl<'de> serde::Deserialize<'de> for Slow {
        fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            #[derive(serde::Deserialize)]
            struct Slow(u8);

            sleep(Duration::from_millis(100));
            Slow::deserialize(from).map(|slow| Self(slow.0))
        }
    }

    is_healthy(Job::new(2), |world| {
        let mut items = Vec::from_iter((0..70).filter(|_| world.rank() == 0).map(Slow));
        world.migrate(&mut items, |_| 1)?;
        assert_eq!(world.all_reduce(&Sum(items.len()))?, Sum(70));
        Ok(())
    });
}

#[test]
fn healthy_ranks_are_suspended() {
    is_healthy(Job::new(2).env("MPI_DERIVE_STALL_SECONDS", "5"), |world| {
        let ids = world.all_gather(&[std::process::id()])?.0;
        if world.rank() == 1 {
            // By then rank 0 has a round open.
            sleep(Duration::from_secs(2));
            let (ids, seconds) = (format!("{} {}", ids[0], ids[1]), A_WHILE.as_secs());
            let script = format!("kill -STOP {ids}; sleep {seconds}; kill -CONT {ids}");
            assert!(Command::new("sh").args(["-c", &script]).status()?.success());
        }
        assert_eq!(world.all_reduce(&Sum(1))?, Sum(2));
        Ok(())
    });
}

#[test]
fn healthy_ranks_wait_for_a_spawned_process() {
    // Open MPI connects two jobs by TCP.
    is_healthy(Job::new(1).over_tcp(), |world| {
        // Debian's MPICH can't spawn.
        if !mpi::environment::library_version()?.contains("Open MPI") {
            return Ok(());
        }
        let (other, is_child) = match world.parent() {
            Some(parent) => (parent, true),
            None => {
                let mut again = Command::new(std::env::current_exe()?);
                again.args(std::env::args_os().skip(1));
                (world.process_at_rank(0).spawn(&again, 1)?, false)
            }
        };
        let merged = other.merge(mpi::topology::MergeOrder::Low);
        assert_eq!(merged.all_reduce(&Sum(1))?, Sum(2));
        if is_child {
            sleep(A_WHILE);
            other.process_at_rank(0).send_value(&7)?;
        } else {
            assert_eq!(other.any_process().receive_value::<i32>()?.0, 7);
            sleep(A_WHILE);
        }
        assert_eq!(merged.all_reduce(&Sum(1))?, Sum(2));
        drop((merged, other));
        // The launch counts the ranks that finish.
        if is_child {
            // SAFETY: nothing else uses the descriptor.
            unsafe { libc::close(libc::STDOUT_FILENO) };
        }
        Ok(())
    });
}
