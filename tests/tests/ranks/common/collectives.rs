//! Checks that the tests of the collectives share.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_core::{Error, ErrorKind, run};
use mpi_derive_tests::Job;
use std::process::ExitCode;

/// Checks that every rank has this same error, and that the communicator still works.
#[track_caller]
pub fn same_error<T>(
    world: &SimpleCommunicator,
    result: Result<T, Error>,
    kind: ErrorKind,
    phrases: &[&str],
) {
    let Err(error) = result else {
        panic!("expected {kind:?}")
    };
    let message = error.to_string();
    assert_eq!(error.kind(), kind, "{message}");
    for phrase in phrases {
        assert!(message.contains(phrase), "`{phrase}` is not in: {message}");
    }
    let all = world.all_concat(message.as_bytes()).unwrap();
    assert_eq!(
        String::from_utf8(all).unwrap(),
        message.repeat(world.size() as usize)
    );
}

/// A line of `/proc/self/status`, in bytes.
#[cfg(target_os = "linux")]
pub fn memory(line: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let rest = status
        .lines()
        .find_map(|text| text.strip_prefix(line))
        .unwrap();
    rest.trim_matches(|c: char| !c.is_ascii_digit())
        .parse::<usize>()
        .unwrap()
        * 1024
}

/// What the job of `run` returns.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// The standard error of a `job` that succeeds under `run`.
pub fn stderr_of(on: Job, job: impl FnOnce(&SimpleCommunicator) -> Outcome) -> Option<String> {
    on.succeeds_beside(&[], || assert_eq!(run(job), ExitCode::SUCCESS))
}

/// A communicator that another thread takes over.
pub struct Lent(pub SimpleCommunicator);

// SAFETY: the tests only lend one under `Threading::Multiple`, where any thread may use a communicator.
unsafe impl Send for Lent {}

/// Runs `work`. If this rank `is_limited`, its `resource` has the `limit` meanwhile, as `ulimit` would set it.
#[cfg(target_os = "linux")]
pub fn with_limit<R>(
    is_limited: bool,
    (resource, limit): (u8, u64),
    work: impl FnOnce() -> R,
) -> R {
    let mut usual = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only writes the limit.
    unsafe { libc::getrlimit(resource.into(), &mut usual) };
    // SAFETY: the call only reads the limit.
    let set =
        |rlim_cur| unsafe { libc::setrlimit(resource.into(), &libc::rlimit { rlim_cur, ..usual }) };
    is_limited.then(|| set(limit));
    (work(), set(usual.rlim_cur)).0
}
