//! Runs part of a `#[test]` on real ranks.
//!
//! The test launches its own executable, filtered to itself. On the ranks it starts again from the
//! top, passes over its other launches, runs the body of this one and exits.

use crate::shared::{self, SOCKET};
use crate::testing::launcher::this_test;
use crate::{Job, Outcome};
use mpi::topology::SimpleCommunicator;
use mpi::traits::CommunicatorCollectives;
use std::cell::Cell;
use std::ffi::OsString;
use std::time::Duration;
use std::{env, process, thread};

/// One rank, powers of two, and counts that give MPI's trees odd shapes.
pub const RANK_COUNTS: [usize; 5] = [1, 2, 3, 4, 7];

/// Set on the ranks, to the number of the launch within the test.
const LAUNCH: &str = "MPI_DERIVE_TEST_LAUNCH";
const FINISHED: &str = "[rank finished]";

/// Runs `body` on the world of a [shared](Job::shared) job of each size.
#[track_caller]
pub fn on_ranks(counts: &[usize], body: impl Fn(&SimpleCommunicator) + Copy) {
    counts
        .iter()
        .for_each(|ranks| Job::new(*ranks).shared(body));
}

/// Runs `body` with the ranks on one node, each on its own, and on two or three nodes both ways.
pub fn on_any_nodes(ranks: usize, body: impl Fn(&SimpleCommunicator) + Copy) {
    let job = || Job::new(ranks);
    job().shared(body);
    job().without_shared_memory().shared(body);
    if ranks > 2 {
        let nodes = if ranks.is_multiple_of(3) && ranks > 3 {
            3
        } else {
            2
        };
        job().on_nodes(nodes, true).shared(body);
        job().on_nodes(nodes, false).shared(body);
    }
}

/// Runs [`on_any_nodes`] for each size, so that the links are all in shared memory, all by MPI, and of both kinds.
#[track_caller]
pub fn on_each_carrier(counts: &[usize], body: impl Fn(&SimpleCommunicator) + Copy) {
    counts.iter().for_each(|ranks| on_any_nodes(*ranks, body));
}

impl Job {
    /// Runs `body` on a job that other tests use too, or on one of its own if it captures something.
    #[track_caller]
    pub fn shared<F: Fn(&SimpleCommunicator) + Copy>(self, body: F) {
        if size_of::<F>() > 0 {
            return self.on_world(body);
        }
        serve_if_asked();
        if !Self::is_rank() {
            // SAFETY: an `F` has no data, and is a copy of the one that we were given.
            let call = |world: &SimpleCommunicator| unsafe { std::mem::zeroed::<F>() }(world);
            shared::run(self, &this_test(), call);
        }
    }

    /// Initializes MPI and runs `body`, which must finish on every rank.
    #[track_caller]
    pub fn on_world(self, body: impl FnOnce(&SimpleCommunicator)) {
        self.succeeds(|| {
            let universe = mpi::initialize().expect("a new process");
            body(&universe.world());
            // Over TCP, MPICH 4.0 can hang in `MPI_Finalize` if another rank is still in a call.
            if env::var("UCX_TLS").is_ok_and(|transports| transports.starts_with("tcp")) {
                universe.world().barrier();
                thread::sleep(Duration::from_millis(300));
            }
        });
    }

    /// Runs `body`, which must initialize MPI itself and finish on every rank.
    #[track_caller]
    pub fn succeeds(self, body: impl FnOnce()) {
        self.succeeds_beside(&[], body);
    }

    /// As [`Self::succeeds`], with one more rank that runs `program`, unless that is empty.
    /// Gives the standard error, except on a rank.
    #[track_caller]
    pub fn succeeds_beside(self, program: &[OsString], body: impl FnOnce()) -> Option<String> {
        let ranks = self.ranks;
        let outcome = self.launch(program, body)?;
        let (stderr, stdout) = (outcome.stderr.clone(), outcome.unwrap());
        assert_eq!(
            stdout.matches(FINISHED).count(),
            ranks,
            "not every rank ran:\n{stdout}"
        );
        Some(stderr)
    }

    /// Initializes MPI and runs `body`, which must end the job promptly, with all of `phrases` in
    /// the standard error.
    #[track_caller]
    pub fn aborts(self, phrases: &[&str], body: impl FnOnce(&SimpleCommunicator)) {
        let on_world = || body(&mpi::initialize().expect("a new process").world());
        if let Some(stderr) = self.fails(on_world) {
            for phrase in phrases {
                assert!(stderr.contains(phrase), "`{phrase}` is not in:\n{stderr}");
            }
        }
    }

    /// Runs `body`, which must initialize MPI itself and end the job promptly. Gives the standard
    /// error, except on a rank.
    #[track_caller]
    pub fn fails(mut self, body: impl FnOnce()) -> Option<String> {
        self.limit.get_or_insert(Duration::from_secs(30));
        let Outcome {
            success, stderr, ..
        } = self.launch(&[], body)?;
        assert!(!success, "the job succeeded:\n{stderr}");
        Some(stderr)
    }

    /// Whether this process is a rank, rather than the test that launches them.
    pub fn is_rank() -> bool {
        env::var_os(LAUNCH).or(env::var_os(SOCKET)).is_some()
    }

    /// `None` on a rank that was started for another launch.
    fn launch(self, beside: &[OsString], body: impl FnOnce()) -> Option<Outcome> {
        serve_if_asked();
        thread_local!(static LAUNCHES: Cell<u32> = const { Cell::new(0) });
        let number = LAUNCHES.replace(LAUNCHES.get() + 1).to_string();
        match env::var(LAUNCH) {
            Ok(wanted) if wanted == number => {
                body();
                println!("{FINISHED}");
                process::exit(0)
            }
            Ok(_) => None,
            Err(_) => {
                let mut words = this_test();
                if !beside.is_empty() {
                    words.extend([":", "-n", "1"].map(OsString::from));
                    words.extend_from_slice(beside);
                }
                Some(self.env(LAUNCH, number).run(&words))
            }
        }
    }
}

/// The ranks of a shared job leave their test at its first launch.
fn serve_if_asked() {
    if let Some(socket) = env::var_os(SOCKET) {
        shared::serve(&socket);
    }
}
