//! `run`: a job that ends on every rank when one fails.

#![forbid(unsafe_code)]

use crate::check::call::Call;
use crate::check::mismatch::FINISHED;
use crate::deadlock;
use crate::profile;
use crate::runtime::active::Active;
use crate::runtime::background::completion::complete_all;
use crate::runtime::background::handle::limit_the_wait_of_destructors;
use crate::runtime::builds::different_builds;
use crate::runtime::comm::Comm;
use crate::runtime::exit::as_job;
use crate::runtime::launch::wrong_launcher;
use crate::runtime::ledger;
use crate::runtime::owned::Owned;
use crate::runtime::private::Private;
use crate::runtime::settings::settings;
use crate::runtime::state::{IS_TEST, is_deadlocked};
use crate::runtime::user_code::hook_if_nothing_unwinds;
use crate::runtime::wait::staggered;
use crate::sys::abort::{abort, on_panic, say};
use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};
use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{iter, thread};

/// How long rank 0 waits after a failure for the others to finish or fail.
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How long finalizing may take after a failure.
const FINALIZE_TIMEOUT: Duration = Duration::from_secs(5);
/// The most different errors that are printed.
const MOST_PRINTED: usize = 8;

/// Initializes MPI, calls `job` on the world, and finalizes.
///
/// *Needs the feature `collectives`.*
///
/// An `Err` or a panic on any rank ends every rank with a non-zero exit, and prints the rank, the
/// message and its sources. An error that several ranks return is printed once. Without this, a `?`
/// on one rank waits in finalization for ranks that are waiting for it. Under `panic = "abort"`, it adds
/// to the panic hook for that.
///
/// Once a rank's job has returned `Ok`, any blocking collective on the world gives the others
/// [`RankFinished`](crate::ErrorKind::RankFinished). If every rank waits for another in a call of this
/// crate, or has finished, a [table](crate::manual::hangs) says where, and the job ends after 30 seconds.
///
/// It fails without calling `job` if [another MPI's launcher](crate::manual::clusters#the-wrong-launcher) has
/// made each process a world of its own, or if ranks run [different builds](crate::manual::clusters#a-stale-executable) of one program.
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
///
/// # Panics
///
/// If MPI has been initialized before, by `run` or otherwise. A process can do that only once, so for
/// tests use [the attribute](crate::manual::testing).
#[must_use = "this says whether the job failed; return it from `main` or from the test"]
#[track_caller]
pub fn run(job: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn Error>>) -> ExitCode {
    run_with_threading(Threading::Single, job)
}

/// As [`run`], at this threading level. It fails if MPI provides a lower one.
///
/// *Needs the feature `collectives`.*
///
/// # Panics
///
/// As for [`run`].
#[must_use = "this says whether the job failed; return it from `main` or from the test"]
#[track_caller]
pub fn run_with_threading(
    level: Threading,
    job: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn Error>>,
) -> ExitCode {
    let Some((universe, provided)) = mpi::initialize_with_threading(level) else {
        panic!(
            "`run` initializes MPI, but that has been done already, and MPI starts only once in a \
             process; call `run` once, and write tests with `#[mpi_derive_core::test(ranks = [..])]`"
        );
    };
    let world = universe.world();
    let (private, different_builds) = start(&world);
    hook_if_nothing_unwinds();
    limit_the_wait_of_destructors();
    let refusal = different_builds.or_else(|| refusal(&world, level, provided));
    let attempt = || refusal.or_else(|| job(&world).err().map(|error| describe(&*error)));
    // The panic is caught before it drops the `Universe`, which can block ahead of finalization.
    let failure = as_job(|| on_panic("the job", None, attempt));
    if is_deadlocked()
        && let Some(failure) = &failure
    {
        abort(format_args!("failed: {failure}"));
    }
    if !finish(&world, &private, failure) {
        return ExitCode::SUCCESS;
    }
    // Work that the failure left unfinished, such as a buffered send, can keep finalization waiting. That wait is
    // inside MPI, so only another thread can time it.
    let (finalizing, has_ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if has_ended.recv_timeout(FINALIZE_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            abort("can't finalize MPI after the failure");
        }
    });
    drop((private, universe, finalizing));
    ExitCode::FAILURE
}

/// Starts the watch for deadlocks. Gives a private communicator for the watch and for the ranks' outcomes, as other
/// ranks may be in any call on the world. Also gives the error of ranks that run different builds.
#[track_caller]
fn start(world: &SimpleCommunicator) -> (Arc<Private>, Option<String>) {
    let active = Active::enter(profile::START);
    ledger::start();
    // The world's channel is set up now. A rank whose job has returned could not do that later, as the other ranks
    // may never join it.
    let call = Call::<()>::new(&active, world, None).and_then(|call| call.open().map(|_| call));
    let private = call.ok().and_then(|call| Private::duplicate(&call.comm));
    let private = Arc::new(private.unwrap_or_else(|| abort("could not duplicate the world")));
    let different_builds = different_builds(&private.comm(&active));
    deadlock::start(&active, private.clone());
    (private, different_builds)
}

/// Why a job that needs this threading `level` must not start.
fn refusal(world: &SimpleCommunicator, level: Threading, provided: Threading) -> Option<String> {
    if provided < level {
        return Some(format!(
            "the job needs `Threading::{level:?}`, but MPI provides `{provided:?}`"
        ));
    }
    // A test knows how many ranks it has asked for, and has advice of its own.
    let is_checked = settings().is_some_and(|it| it.check_launcher) && !IS_TEST.load(Relaxed);
    (is_checked && world.size() == 1).then(wrong_launcher)?
}

/// Waits for the other ranks, prints the profile and the failures, and says whether there was any.
#[track_caller]
fn finish(world: &SimpleCommunicator, private: &Private, failure: Option<String>) -> bool {
    let active = Active::enter(FINISHED);
    let call = end_of_run(&active, world);
    let comm = private.comm(call.comm.active);
    let mut all_finished = Owned::barrier(&comm);
    // A rank that has failed only waits a little, as the others may be waiting for it.
    if let Some(failure) = &failure {
        let deadline =
            Instant::now() + WAIT_AFTER_FAILURE + staggered(WAIT_AFTER_FAILURE, comm.rank);
        while !all_finished.is_done(comm.active) {
            if Instant::now() > deadline {
                abort(format_args!("failed: {failure}"));
            }
            thread::sleep(Duration::from_micros(200));
        }
    }
    // Each collective that another rank still makes on the world meets one of these checks, and gets
    // `RankFinished`.
    while call.agree(None).is_err() {}
    all_finished.wait(&comm);

    // Background work that the jobs have left may deadlock, and nothing would notice that in finalization. So it is
    // completed here, under the watch. This needs a new `Active`, as the last one has noted that its ranks have
    // met, and so is not watched.
    let clean_up = Active::enter(FINISHED);
    if comm.on_all(failure.is_none()) {
        complete_all();
        _ = end_of_run(&clean_up, world).agree(None);
    }
    deadlock::stop(&active);

    profile::print(&comm);
    let has_failed = report(&comm, failure);
    if has_failed && comm.was_spawned() {
        abort("is in a job that has failed, and the job that spawned it may be waiting for it");
    }
    has_failed
}

/// The collective that ranks whose jobs have returned make together.
fn end_of_run<'a>(active: &'a Active, world: &'a SimpleCommunicator) -> Call<'a, ()> {
    let call = Call::new(active, world, None);
    call.expect("the world is one group").anywhere()
}

fn describe(error: &dyn Error) -> String {
    let sources = iter::successors(error.source(), |error| (*error).source());
    sources.fold(error.to_string(), |text, source| {
        format!("{text}\n  caused by: {source}")
    })
}

/// Collective. Prints each different failure once, and says whether there was any.
fn report(comm: &Comm, mut unprinted: Option<String>) -> bool {
    let mut printed = 0;
    while printed < MOST_PRINTED
        && let Some(first) = comm.lowest(unprinted.is_some())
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
            (_, 1) => say(format_args!("rank {first} failed: {text}")),
            _ => say(format_args!(
                "rank {first} failed, as did {} more: {text}",
                alike - 1
            )),
        }
        printed += 1;
    }
    printed > 0
}
