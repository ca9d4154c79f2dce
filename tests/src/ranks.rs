//! Runs part of a `#[test]` on real ranks.
//!
//! The test launches its own executable, filtered to itself. On the ranks it starts again from the
//! top, passes over its other launches, runs the body of this one and exits.

use crate::{Job, Outcome};
use mpi::topology::SimpleCommunicator;
use std::cell::Cell;
use std::ffi::OsString;
use std::{env, process, thread};

/// One rank, powers of two, and counts that give MPI's trees odd shapes.
pub const RANK_COUNTS: [usize; 5] = [1, 2, 3, 4, 7];

/// Set on the ranks, to the number of the launch within the test.
const LAUNCH: &str = "MPI_DERIVE_TEST_LAUNCH";
const FINISHED: &str = "[rank finished]";

/// Runs `body` on the world of a job of each size.
#[track_caller]
pub fn on_ranks(counts: &[usize], body: impl Fn(&SimpleCommunicator)) {
    for ranks in counts {
        Job::new(*ranks).on_world(&body);
    }
}

impl Job {
    /// Initializes MPI and runs `body`, which must finish on every rank.
    #[track_caller]
    pub fn on_world(self, body: impl FnOnce(&SimpleCommunicator)) {
        self.succeeds(|| body(&mpi::initialize().expect("a new process").world()));
    }

    /// Runs `body`, which must initialize MPI itself and finish on every rank.
    #[track_caller]
    pub fn succeeds(self, body: impl FnOnce()) {
        self.succeeds_beside(&[], body);
    }

    /// As [`Self::succeeds`], with one more rank that runs `program`, unless that is empty.
    #[track_caller]
    pub fn succeeds_beside(self, program: &[OsString], body: impl FnOnce()) {
        let ranks = self.ranks;
        if let Some(outcome) = self.launch(program, body) {
            let stdout = outcome.unwrap();
            assert_eq!(
                stdout.matches(FINISHED).count(),
                ranks,
                "not every rank ran:\n{stdout}"
            );
        }
    }

    /// Initializes MPI and runs `body`, which must end the job promptly, with all of `phrases` in
    /// the standard error.
    #[track_caller]
    pub fn aborts(self, phrases: &[&str], body: impl FnOnce(&SimpleCommunicator)) {
        let on_world = || body(&mpi::initialize().expect("a new process").world());
        if let Some(Outcome {
            success, stderr, ..
        }) = self.within(30).launch(&[], on_world)
        {
            assert!(!success, "the job succeeded:\n{stderr}");
            for phrase in phrases {
                assert!(stderr.contains(phrase), "`{phrase}` is not in:\n{stderr}");
            }
        }
    }

    /// Whether this process is a rank, rather than the test that launches them.
    pub fn is_rank() -> bool {
        env::var_os(LAUNCH).is_some()
    }

    /// `None` on a rank that was started for another launch.
    fn launch(self, beside: &[OsString], body: impl FnOnce()) -> Option<Outcome> {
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
                let test = thread::current();
                let flags = [
                    test.name().expect("a test's thread"),
                    "--exact",
                    "--nocapture",
                    "--include-ignored",
                ];
                let mut words = vec![
                    env::current_exe()
                        .expect("the test's path")
                        .into_os_string(),
                ];
                words.extend(flags.map(OsString::from));
                if !beside.is_empty() {
                    words.extend([":", "-n", "1"].map(OsString::from));
                    words.extend_from_slice(beside);
                }
                Some(self.env(LAUNCH, number).run(&words))
            }
        }
    }
}
