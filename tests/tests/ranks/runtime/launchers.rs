//! A job under the wrong launcher, and the ways to fail that some launchers would not notice.

use crate::common::*;
use crate::runtime::other_systems::ABORT_RETURNS;
use mpi_derive_core::prelude::*;
use mpi_derive_core::run;
use mpi_derive_tests::{Job, Library};
use std::process::{self, ExitCode};
use std::sync::atomic::Ordering::Relaxed;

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
        // MPICH 5 refuses by itself.
        let phrases = ["has started 3 processes", "unsupported PMI version"];
        assert!(phrases.iter().any(|it| stderr.contains(it)), "{stderr}");
    }
}

#[test]
fn so_is_a_plain_srun_unless_the_user_means_it() {
    let in_step = |job: Job| job.env("SLURM_STEP_NUM_TASKS", "3");
    if let Some(stderr) = refused(in_step(alone())) {
        for phrase in linked()
            .into_iter()
            .chain(["`srun` has started 3", "CHECK_LAUNCHER=0"])
        {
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

#[cfg(target_env = "gnu")]
#[test]
fn an_exit_with_a_status_ends_the_job_through_mpi() {
    let job = |world: &mpi::topology::SimpleCommunicator| -> Outcome {
        (world.rank() == 1).then(|| process::exit(3));
        Ok(())
    };
    if let Some(stderr) = Job::new(2).fails(|| _ = run(job)) {
        for phrase in ["rank 1 exits with status 3", "MPI_Abort with 3"] {
            assert!(stderr.contains(phrase), "{stderr}");
        }
    }
    // The user's own `MPI_Abort` may call `exit` too.
    let stderr = Job::new(2).fails(|| {
        _ = mpi_derive_core::run_with_threading(mpi::Threading::Multiple, |world| {
            (world.rank() == 1).then(|| world.abort(4));
            Ok(())
        });
    });
    stderr.inspect(|stderr| assert!(!stderr.contains("ssertion"), "{stderr}"));
}

#[test]
fn an_abort_that_returns_dumps_no_core() {
    let shell = [
        "sh",
        "-c",
        r#"shift 2; "$@"; echo "status $?" >&2; exit 1"#,
        "sh",
    ];
    let stderr = Job::new(1).launched_by(&shell).fails(|| {
        ABORT_RETURNS.store(true, Relaxed);
        _ = run(|_| panic!("lost"));
    });
    stderr.inspect(|stderr| assert!(stderr.contains("status 101"), "{stderr}"));
}

#[test]
#[cfg(target_os = "linux")]
fn executables_of_one_name_must_be_one_build() {
    // What follows the two lengths in the ELF note that holds a build id.
    const NOTE: &[u8] = b"\x03\0\0\0GNU\0";
    let program = env!("CARGO_BIN_EXE_stale");
    let mut bytes = std::fs::read(program).unwrap();
    let note = bytes.windows(NOTE.len()).position(|part| part == NOTE);
    bytes[note.expect("the linker writes a build id") + NOTE.len()] ^= 1;

    for (name, is_refused) in [("stale", true), ("other", false)] {
        let copy = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
        std::fs::copy(program, &copy).unwrap();
        std::fs::write(&copy, &bytes).unwrap();
        let script = r#"[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ] && exec "$2"; exec "$1""#;
        let outcome = Job::new(3).run(&["sh", "-c", script, "sh", program, &copy]);
        let phrase = r#"different builds of "stale": one on ranks 0, 2, one on rank 1"#;
        assert_eq!(
            outcome.stderr.contains(phrase),
            is_refused,
            "{}",
            outcome.stderr
        );
        assert_eq!(outcome.stdout.contains("has started"), !is_refused);
        assert_eq!(outcome.success, !is_refused);
    }
}
