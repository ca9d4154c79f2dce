//! Jobs and tests that fail on several hosts: the cause is printed, and nothing stays behind on any host.

use crate::deadlock::deadlocks;
use crate::run::run_fails;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, site, soon};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

/// What the `script` prints on all the hosts.
fn on_each_host(script: &str) -> String {
    let output = |host: usize| {
        let mut shell = Command::new(env::var_os("HOST_SHELL").unwrap());
        let output = shell.args([&format!("host{host}"), script]).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    (0..4).map(output).collect()
}

#[track_caller]
fn nothing_stays() {
    let left = || on_each_host(r#"pgrep -l 'ranks-|orted'; find "$TMPDIR" /dev/shm -mindepth 1"#);
    assert!(Job::is_rank() || soon(|| left().is_empty()), "{}", left());
}

#[test]
#[ignore = "needs the hosts"]
fn each_way_to_fail_ends_the_job_on_all_hosts() {
    type Failure = fn(&SimpleCommunicator) -> crate::common::Outcome;
    let failures: [(&str, Failure); 7] = [
        ("rank 3 failed: no input", |_| Err("no input".into())),
        ("rank 3 panicked in the job: lost", |_| panic!("lost")),
        ("rank 3 exits in the middle of `run`", |_| process::exit(0)),
        ("rank 3 exits with status 3", |_| process::exit(3)),
        ("the job has returned on rank 3", |_| Ok(())),
        ("disagree on the type", |world| {
            Ok(world.all_reduce(&Sum(1.0)).map(drop)?)
        }),
        ("signal 9", |_| {
            // SAFETY: the process ends.
            unsafe { libc::raise(libc::SIGKILL) };
            Ok(())
        }),
    ];
    for (phrase, fail) in failures {
        run_fails(
            Job::on_hosts(&[2, 1, 1, 1]),
            &[phrase],
            |world| match world.rank() {
                3 => fail(world),
                _ => Ok(world.all_reduce(&Sum(1)).map(drop)?),
            },
        );
        nothing_stays();
    }
    // Several ranks may find an overflow.
    Job::on_hosts(&[2, 1, 1, 1]).aborts(&["overflow", "`all_reduce` at"], |world| {
        _ = world.all_reduce(&Sum(100_u8));
    });
    nothing_stays();
}

#[test]
#[ignore = "needs the hosts"]
fn a_deadlock_is_named() {
    let expected = [
        format!("rank 4|{}|the world|ranks 0, 3", site!("update", "alone")),
        format!(
            "ranks 0, 1, 2, 3|{}|the world|rank 4",
            site!("checked_barrier", "all")
        ),
    ];
    deadlocks(Job::on_hosts(&[2, 1, 1, 1]), &expected, |world| {
        let mut halo = Halo::offering(world, 1, [((world.rank() + 1) % 5, 0)])?;
        for _ in 0..if world.rank() == 4 { 11 } else { 10 } {
            halo.update(&[1], &mut [0])?; // alone
        }
        Ok(world.checked_barrier()?) // all
    });
    nothing_stays();
}

#[mpi_derive_core::test(ranks = [4], timeout = 10)]
#[ignore = "another test runs it"]
fn launched_by_another(world: &SimpleCommunicator) {
    let hangs = env::var_os("OMPI_TEST_HANGS").is_some();
    (hangs && world.rank() == 0).then(|| thread::sleep(Duration::MAX));
    assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(4)));
}

#[test]
#[ignore = "needs the hosts"]
fn the_attribute_works_and_leaves_nothing() {
    let test = || {
        let mut test = Command::new(env::current_exe().unwrap());
        test.args(["launched_by_another", "--ignored", "--nocapture"]);
        test.env("MPIRUN", "mpirun.openmpi --host host0,host1,host2,host3");
        test
    };
    let output = test().env("MPI_DERIVE_PROFILE", "1").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && stderr.contains("profile of 4 ranks"),
        "{stderr}"
    );
    nothing_stays();

    // Open MPI passes on the variables that start with its own name.
    let output = test().env("OMPI_TEST_HANGS", "1").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && stderr.contains("rank 3 waits in"),
        "{stderr}"
    );
    nothing_stays();

    let mut test = test()
        .env("OMPI_TEST_HANGS", "1")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    assert!(soon(|| on_each_host("pgrep ranks-").lines().count() == 4));
    // SAFETY: the process is our own child.
    unsafe { libc::kill(test.id() as i32, libc::SIGTERM) };
    assert!(!test.wait().unwrap().success());
    nothing_stays();
}
