//! Correct programs on several hosts, also while a link between two of them is slow or down.
//!
//! The link is that of ranks 1 and 2. The watch for deadlocks only needs the links of rank 0, so it goes on.

use crate::all_calls::mixed::mixes;
use crate::common::Outcome;
use crate::deadlock::is_healthy;
use mpi::request::Request;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::Job;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

/// The address of rank 2's host, when each has one rank.
const THIRD_HOST: &str = "10.77.0.3";

fn shell(script: &str) {
    let status = Command::new("sh").args(["-ec", script]).status();
    assert!(status.unwrap().success(), "{script}");
}

/// Runs `work` while, for that many `seconds`, nothing gets from rank 1 to rank 2. The work must need that link.
fn with_link_down(
    world: &SimpleCommunicator,
    seconds: u64,
    work: impl FnOnce() -> Outcome,
) -> Outcome {
    let down = Duration::from_secs(seconds);
    world.checked_barrier()?;
    let repair = (world.rank() == 1).then(|| {
        shell(&format!(
            "ip neigh replace {THIRD_HOST} lladdr 02:00:00:00:00:01 dev eth0"
        ));
        thread::spawn(move || {
            thread::sleep(down);
            shell(&format!("ip neigh del {THIRD_HOST} dev eth0"));
        })
    });
    let start = Instant::now();
    work()?;
    // Ranks that are done wait here, so all are in calls of ours.
    world.checked_barrier()?;
    assert!(
        world.rank() != 2 || start.elapsed() > down / 2,
        "the link was not down"
    );
    if let Some(repair) = repair {
        repair.join().unwrap();
    }
    Ok(())
}

fn sums(comm: &SimpleCommunicator) -> Outcome {
    for step in 0..20 {
        assert_eq!(comm.all_reduce(&Sum(step))?, Sum(4 * step));
    }
    Ok(())
}

fn ring(world: &SimpleCommunicator) -> Outcome {
    let [next, previous] = [1, 3].map(|by| world.process_at_rank((world.rank() + by) % 4));
    for step in 0..20 {
        next.send_value(&(step, world.rank()))?;
        assert_eq!(
            previous.receive_value::<(i32, i32)>()?.0,
            (step, previous.rank())
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs the hosts"]
fn every_call_agrees_with_a_serial_result() {
    for ranks in [&[1, 1, 1, 1][..], &[2, 2, 2], &[3, 1, 2, 1]] {
        is_healthy(Job::on_hosts(ranks), |world| {
            mixes(world, world.size() as u64, 6);
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs the hosts"]
#[cfg(target_os = "linux")]
fn halos_routes_and_grids_have_links_of_both_kinds() {
    use crate::halo::carriers::{passes, ring};
    use crate::halo::routes::{PATTERNS, routes};
    use crate::runtime::intercepted::LONGEST_SENT;

    is_healthy(Job::on_hosts(&[2, 3, 1]), |world| {
        let mut halo = ring(world, 5000);
        let is_next_on_this_host = [0, 2, 3].contains(&world.rank());
        for step in 0..10 {
            passes(world, &mut halo, step, step % 2 == 0);
            // The message without items to the previous rank may go by MPI, and can be longer than a notice.
            let is_in_memory = LONGEST_SENT.get() < 1024;
            // A new link's `update` sends a long run by MPI, from the slice.
            assert_eq!(
                is_in_memory,
                is_next_on_this_host && ![0, 2].contains(&step)
            );
        }
        for pattern in PATTERNS {
            routes(world, 2500, pattern);
        }
        let mut rng = fastrand::Rng::with_seed(1);
        for cells in [[6, 6, 8], [12, 40, 50]] {
            crate::grid::ghosts::has_its_ghosts(world, &mut rng, cells, 2);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the hosts"]
fn a_link_is_down_for_longer_than_a_deadlock_lasts() {
    is_healthy(Job::on_hosts(&[1; 4]), |world| {
        with_link_down(world, 45, || sums(world))
    });
}

#[test]
#[ignore = "needs the hosts"]
fn a_link_is_down_in_each_kind_of_wait() {
    is_healthy(Job::on_hosts(&[1; 4]), |world| {
        with_link_down(world, 10, || ring(world))?;

        let [next, previous] = [1, 3].map(|by| (world.rank() + by) % 4);
        let mut halo = Halo::offering(world, 1, [(next, 0)])?;
        with_link_down(world, 10, move || {
            let mut ghost = [-1];
            halo.update(&[next], &mut ghost)?;
            assert_eq!(ghost, [(previous + 1) % 4]);
            Ok(())
        })?;

        // Ranks 1 and 2 are partners in MPI's own reduction, on a communicator that has no name yet.
        let key = [2, 0, 1, 3][world.rank() as usize];
        let comm = world.split_by_color_with_key(Color::with_value(0), key);
        with_link_down(world, 10, move || {
            let sum = comm.unwrap().immediate_all_reduce(&Sum(1))?.wait()?;
            assert_eq!(sum, Sum(4));
            Ok(())
        })
    });
}

#[test]
#[ignore = "needs the hosts"]
fn a_short_value_is_behind_45_megabytes_on_a_slow_link() {
    is_healthy(Job::on_hosts(&[1; 4]), |world| {
        let (mut long, start) = (vec![world.rank() as u8; 45_000_000], Instant::now());
        mpi::request::scope(|scope| -> Outcome {
            let mut request = None;
            if world.rank() == 1 {
                shell(&format!(
                    "tc qdisc add dev eth0 root handle 1: htb
                     tc class add dev eth0 parent 1: classid 1:1 htb rate 8mbit quantum 1500
                     tc filter add dev eth0 parent 1: protocol ip u32 match ip dst {THIRD_HOST} flowid 1:1"
                ));
                let other = world.process_at_rank(2);
                request = Some(other.immediate_send_with_tag(scope, &long[..], 1));
                // MPI only queues the bulk of the long message once the receiver has asked for it.
                other.receive_value::<()>()?;
                other.send_value_with_tag(&7, 2)?;
                shell("tc qdisc del dev eth0 root");
            } else if world.rank() == 2 {
                let other = world.process_at_rank(1);
                request = Some(other.immediate_receive_into_with_tag(scope, &mut long[..], 1));
                while start.elapsed().as_secs() < 2 {
                    other.immediate_probe_with_tag(3);
                }
                other.send_value(&())?;
                assert_eq!(other.receive_value_with_tag::<i32>(2)?.0, 7);
            }
            world.checked_barrier()?;
            request.map(Request::wait);
            Ok(())
        })?;
        assert!(start.elapsed().as_secs() > 30, "the link was not slow");
        assert!(world.rank() != 2 || long.iter().all(|byte| *byte == 1));
        Ok(())
    });
}
