//! A job under the wrong launcher, and the ways to fail that some launchers would not notice.

use crate::common::*;
use mpi_derive_core::prelude::*;
use mpi_derive_core::run;
use mpi_derive_tests::{Job, Library};
use std::process::{self, ExitCode};

/// Gives the standard error of a job that `run` must refuse.
fn refused(on: Job) -> Option<String> {
    on.fails(|| {
        if run(|_| process::exit(0)) != ExitCode::SUCCESS {
            process::exit(1);
        }
    })
}

/// A process that no launcher of its own MPI has started.
fn alone() -> Job {
    Job::new(1).launched_by(&["sh", "-c", r#"shift 2; exec "$@""#, "sh"])
}

/// The linked MPI as the error names it, and its plugin for `srun`.
fn linked() -> [&'static str; 2] {
    match Library::linked() {
        Library::OpenMpi => ["linked against Open MPI v", "srun --mpi=pmix"],
        Library::Mpich => ["MPI", "srun --mpi=pmi2"],
    }
}

#[test]
fn another_mpis_launcher_is_refused() {
    let other = match Library::linked() {
        Library::OpenMpi => "mpirun.mpich",
        Library::Mpich => "mpirun.openmpi",
    };
    if let Some(stderr) = refused(Job::new(3).launched_by(&[other])) {
        for phrase in ["has started 3 processes", "MPI_DERIVE_CHECK_LAUNCHER=0"] {
            assert!(stderr.contains(phrase), "{stderr}");
        }
    }
}

#[test]
fn so_is_a_plain_srun_unless_the_user_means_it() {
    let in_step = |job: Job| job.env("SLURM_STEP_NUM_TASKS", "3");
    if let Some(stderr) = refused(in_step(alone())) {
        for phrase in linked().into_iter().chain(["`srun` has started 3"]) {
            assert!(stderr.contains(phrase), "{stderr}");
        }
    }
    let allowed = in_step(alone()).env("MPI_DERIVE_CHECK_LAUNCHER", "0");
    for job in [alone(), allowed, in_step(Job::new(1))] {
        stderr_of(job, |world| {
            assert_eq!(world.all_reduce(&Sum(1))?, Sum(1));
            Ok(())
        });
    }
}
