//! `run`: a job that ends on every rank when one fails.

use crate::sys::calls::nonblocking::Barrier;
use crate::sys::comm::communicator::Comm;
use crate::sys::comm::private::Private;
use crate::sys::lifecycle::abort::{abort, end_job, on_panic};
#[cfg(unix)]
use crate::sys::lifecycle::unwinding::watched;
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use std::error::Error;
use std::process::{self, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{iter, thread};

/// How long rank 0 waits after a failure for the others to finish or fail.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long finalizing may take after a failure.
const LAST_CHANCE: Duration = Duration::from_secs(5);
/// The most different errors that are printed.
const MOST_PRINTED: usize = 8;

/// Initializes MPI, calls `job` on the world, and finalizes.
///
/// An `Err` or a panic on any rank ends every rank with a non-zero exit, and prints the rank, the
/// message and its sources. An error that several ranks return is printed once. Without this, a `?`
/// on one rank waits in finalization for ranks that are waiting for it.
///
/// ```no_run
/// use mpi_derive_core::prelude::*;
///
/// fn main() -> std::process::ExitCode {
///     mpi_derive_core::run(|world| {
///         let text = std::fs::read_to_string(format!("part-{}.txt", world.rank()))?;
///         let Sum(lines) = world.all_reduce(&Sum(text.lines().count()))?;
///         println!("{lines} lines");
///         Ok(())
///     })
/// }
/// ```
pub fn run(job: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn Error>>) -> ExitCode {
    run_with_threading(Threading::Single, job)
}

/// As [`run`], at this threading level. It fails if MPI provides a lower one.
pub fn run_with_threading(
    level: Threading,
    job: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn Error>>,
) -> ExitCode {
    let Some((universe, provided)) = mpi::initialize_with_threading(level) else {
        eprintln!("mpi-derive: `run` initializes MPI, but that has been done already");
        return ExitCode::FAILURE;
    };
    let world = universe.world();
    // Other ranks may be in any call on the world, so the outcomes meet elsewhere.
    let Some(private) = Private::duplicate(&Comm::of(&world, "`run`")) else {
        abort("could not duplicate the world");
    };
    let attempt = || match provided >= level {
        true => job(&world).err().map(|error| describe(&*error)),
        false => Some(format!(
            "the job needs `Threading::{level:?}`, but MPI provides `{provided:?}`"
        )),
    };
    // The panic is caught before it drops the `Universe`, which can block ahead of finalization.
    let failure = watched(|| on_panic(|| "the job".to_owned(), attempt));

    wait_for_all(&private.comm(), failure.as_deref());
    if !report(&private.comm(), failure) {
        return ExitCode::SUCCESS;
    }
    if private.comm().was_spawned() {
        end_job("the job that spawned this one may be waiting for it");
    }
    // What the failure left unfinished, such as a buffered send, can keep finalization waiting.
    let (finalized, watchdog) = mpsc::channel::<()>();
    thread::spawn(move || {
        if watchdog.recv_timeout(LAST_CHANCE) == Err(RecvTimeoutError::Timeout) {
            process::exit(1);
        }
    });
    drop((private, universe, finalized));
    ExitCode::FAILURE
}

#[cfg(not(unix))]
fn watched<R>(work: impl FnOnce() -> R) -> R {
    work()
}

fn describe(error: &dyn Error) -> String {
    let sources = iter::successors(error.source(), |error| (*error).source());
    sources.fold(error.to_string(), |text, source| {
        format!("{text}\n  caused by: {source}")
    })
}

/// Returns once every rank has finished. A rank that has failed only waits a little, and then ends
/// the job, as the others may be waiting for it.
fn wait_for_all(comm: &Comm, failure: Option<&str>) {
    let mut barrier = Barrier::start(comm);
    // Higher ranks wait longer, so that of many that fail alike, the lowest ends the job.
    let deadline = Instant::now() + PATIENCE * (1 + (comm.rank as u32 + 1).ilog2());
    while !barrier.advance(failure.is_none()) {
        if let Some(failure) = failure.filter(|_| Instant::now() > deadline) {
            abort(format_args!("failed: {failure}"));
        }
        thread::sleep(Duration::from_micros(200));
    }
}

/// Collective. Prints each different failure once, and says whether there was any.
fn report(comm: &Comm, mut unprinted: Option<String>) -> bool {
    let mut printed = 0;
    while let Some(first) = comm
        .lowest(unprinted.is_some())
        .filter(|_| printed < MOST_PRINTED)
    {
        let text = comm.broadcast_text(first, unprinted.as_deref().unwrap_or_default());
        let is_alike = unprinted.take_if(|own| *own == text).is_some();
        let alike = comm
            .all_gather([u64::from(is_alike)])
            .iter()
            .filter(|[is_alike]| *is_alike == 1)
            .count();
        match (comm.rank, alike) {
            (1.., _) => {}
            (_, 1) => eprintln!("mpi-derive: rank {first} failed: {text}"),
            _ => eprintln!(
                "mpi-derive: rank {first} failed, as did {} more: {text}",
                alike - 1
            ),
        }
        printed += 1;
    }
    printed > 0
}
