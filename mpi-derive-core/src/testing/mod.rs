//! What `#[test(ranks = [..])]` runs.
//!
//! A test finds the [`launcher`], and has it start a [`job`] of the test's own executable, filtered to that
//! test. On the ranks, the same test sees the argument [`AS_RANK`] and runs its body under `run` instead.
//! It has passed if the launcher succeeds, and every rank has printed [`FINISHED`].
//!
//! This project's own tests compile `janitor`, `job` and `launcher` into their package, so that they can also launch a
//! build without this feature. Those three files therefore use nothing else of the crate.

#![forbid(unsafe_code)]

mod janitor;
mod job;
mod launcher;

use crate::run::run;
use crate::runtime::settings::FALLBACKS;
use crate::runtime::state::IS_TEST;
use crate::sys::state::lock;
use job::{Ended, Running};
use mpi::topology::{Communicator, SimpleCommunicator};
use std::error::Error;
use std::num::NonZero;
use std::process::{self, ExitCode};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{env, iter, thread};

/// The argument that tells a process that it is a rank. The harness accepts it, and skips nothing, as no test has
/// that name. Unlike a variable, an argument reaches every node, and is not inherited by child processes.
const AS_RANK: &str = "--skip=as-a-rank";
/// Starts an argument that carries the name and the value of a variable which starts with [`OURS`].
/// Open MPI would not pass
/// the variable itself to other nodes.
const VARIABLE: &str = "--skip=variable:";
const OURS: &str = "MPI_DERIVE_";
const FINISHED: &str = "[mpi-derive: a rank has finished]\n";
/// What the harness prints on each rank.
const PREAMBLE: &str = "\nrunning 1 test\n";
/// How long after the time limit a rank ends itself, in case the test's own process has been killed.
const ORPHAN_DELAY: Duration = Duration::from_secs(5);
const STALL: &str = "MPI_DERIVE_STALL_SECONDS";

/// What the body of a test may return.
#[diagnostic::on_unimplemented(
    message = "a test on ranks can't return `{Self}`",
    label = "return `()` or a `Result<(), E>`",
    note = "`E` may be any error that `?` can turn into a `Box<dyn Error>`"
)]
pub trait Verdict {
    /// As the job of `run` returns it.
    fn into_result(self) -> Result<(), Box<dyn Error>>;
}

impl Verdict for () {
    fn into_result(self) -> Result<(), Box<dyn Error>> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<Box<dyn Error>>> Verdict for Result<(), E> {
    fn into_result(self) -> Result<(), Box<dyn Error>> {
        self.map_err(Into::into)
    }
}

/// The body of a test.
pub type Body = fn(&SimpleCommunicator) -> Result<(), Box<dyn Error>>;

/// Runs `body` on that many `ranks`, and panics unless all finish it in time.
///
/// The harness passes a test that `should_panic` on any panic in this function. So for such a test we only panic if
/// a rank has. After any other failure we return, which the harness reports as a failure.
#[track_caller]
pub fn test(ranks: u16, seconds: u32, should_panic: bool, body: Body) {
    let (ranks, limit) = (usize::from(ranks), Duration::from_secs(seconds.into()));
    if env::args_os().any(|argument| argument == AS_RANK) {
        be_a_rank(ranks, limit, body);
    }
    match launch(ranks, limit) {
        Ok(()) => {}
        Err(Failure::Other(text)) if should_panic => {
            eprintln!("only a panic on a rank satisfies `#[should_panic]`, but {text}");
        }
        Err(Failure::Panic(text) | Failure::Other(text)) => panic!("{text}"),
    }
}

/// Why a test has failed, with the ranks' standard error.
enum Failure {
    /// A rank has panicked.
    Panic(String),
    Other(String),
}

/// Runs this thread's test on that many `ranks`, and prints their output.
fn launch(ranks: usize, limit: Duration) -> Result<(), Failure> {
    let mut command = launcher::mpirun(ranks).map_err(Failure::Other)?;
    command.args(launcher::this_test()).arg(AS_RANK);
    for (name, value) in env::vars_os() {
        let assignment = format!("{}={}", name.display(), value.display());
        if assignment.starts_with(OURS) {
            command.arg(format!("{VARIABLE}{assignment}"));
        }
    }
    // Open MPI would bind the ranks of all the tests that run at once to the first cores.
    command.env("OMPI_MCA_hwloc_base_binding_policy", "none");
    command.env("PRTE_MCA_hwloc_default_binding_policy", "none");
    let cores = Cores::take(ranks);
    let Ended {
        status,
        stdout,
        stderr,
    } = Running::start(command)
        .map_err(Failure::Other)?
        .finish(limit);
    drop(cores);

    print!("{}", stdout.replace(PREAMBLE, "").replace(FINISHED, ""));
    let failure = match status {
        None => {
            let seconds = limit.as_secs();
            format!("was ended at its time limit of {seconds} s; `timeout = ..` sets that")
        }
        Some(status) if !status.success() => format!("failed, with {status}"),
        Some(_) if stdout.matches(FINISHED).count() != ranks => {
            "ended before every rank had finished the test".to_owned()
        }
        Some(_) => {
            eprint!("{stderr}");
            return Ok(());
        }
    };
    let text = format!("the {ranks}-rank job {failure}\n{stderr}");
    if status.is_some() && reports_a_panic(&stderr) {
        Err(Failure::Panic(text))
    } else {
        Err(Failure::Other(text))
    }
}

/// Whether `stderr` has the line with which a rank ends the job after its panic.
fn reports_a_panic(stderr: &str) -> bool {
    stderr.split("mpi-derive: rank ").skip(1).any(|rest| {
        let after_rank = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_rank.starts_with(" panicked ")
    })
}

fn be_a_rank(ranks: usize, limit: Duration, body: Body) -> ! {
    thread::spawn(move || {
        thread::sleep(limit + ORPHAN_DELAY);
        process::abort()
    });
    // Half of the limit is the default for the stall line, so that a test that hangs says where.
    let stall = (STALL.to_owned(), (limit / 2).as_secs_f64().to_string());
    let variables = env::args_os().filter_map(|argument| {
        let (name, value) = argument.to_str()?.strip_prefix(VARIABLE)?.split_once('=')?;
        Some((name.to_owned(), value.to_owned()))
    });
    FALLBACKS.get_or_init(|| iter::once(stall).chain(variables).collect());
    let code = run_test(|world| match world.size() as usize {
        size if size == ranks => body(world),
        size => Err(format!(
            "the world has size {size}, and not {ranks}; {}",
            launcher::advice()
        )
        .into()),
    });
    if code != ExitCode::SUCCESS {
        process::exit(1);
    }
    print!("{FINISHED}");
    process::exit(0)
}

/// As `run`, but a deadlock ends the job at once.
pub fn run_test(job: impl FnOnce(&SimpleCommunicator) -> Result<(), Box<dyn Error>>) -> ExitCode {
    IS_TEST.store(true, Relaxed);
    run(job)
}

/// A job's share of the machine. Waiting ranks spin, so jobs that had to share cores would starve each other.
struct Cores(usize);

static TAKEN: Mutex<usize> = Mutex::new(0);
static HAS_DROPPED: Condvar = Condvar::new();

impl Cores {
    /// Waits until there is a core for each rank, or no other job.
    fn take(ranks: usize) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let is_full = |taken: &mut usize| *taken > 0 && *taken + ranks > cores;
        let taken = HAS_DROPPED.wait_while(lock(&TAKEN), is_full);
        *taken.unwrap_or_else(PoisonError::into_inner) += ranks;
        Self(ranks)
    }
}

impl Drop for Cores {
    fn drop(&mut self) {
        *lock(&TAKEN) -= self.0;
        HAS_DROPPED.notify_all();
    }
}
