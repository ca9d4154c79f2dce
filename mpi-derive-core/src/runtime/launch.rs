//! Whether the launcher has started the job that it meant to.
//!
//! Under the launcher of another MPI, each process is a world of one rank. The job then succeeds, with the
//! result of a part of the data.

use super::settings::is_open_mpi;
use mpi::environment::library_version;
use std::env;

/// The variables in which launchers state the number of processes, each with what sets it.
const OPEN_MPI: (&str, &str) = ("OMPI_COMM_WORLD_SIZE", "Open MPI's `mpirun`");
const PMI: (&str, &str) = ("PMI_SIZE", "MPICH's `mpirun` or `srun --mpi=pmi2`");
const SLURM: (&str, &str) = ("SLURM_STEP_NUM_TASKS", "`srun`");

/// Gives the text of an error if the launcher has started several processes. Only a process that is alone in its
/// world asks.
pub(crate) fn wrong_launcher() -> Option<String> {
    let version = library_version().unwrap_or_default();
    // One launcher can run within another, as a test's `mpirun -n 1` does within a step of `srun`. So the
    // first variable that is set decides.
    let (variables, plugin) = if is_open_mpi() {
        ([OPEN_MPI, PMI, SLURM], "pmix")
    } else {
        ([PMI, OPEN_MPI, SLURM], "pmi2")
    };
    let (name, launcher, processes) = variables.into_iter().find_map(|(name, launcher)| {
        let processes: u64 = env::var(name).ok()?.parse().ok()?;
        Some((name, launcher, processes))
    })?;
    let first_words = version.split([',', '\n', '\0']).next().unwrap_or_default();
    let library = Vec::from_iter(first_words.split_whitespace()).join(" ");
    (processes > 1).then(|| {
        format!(
            "{launcher} has started {processes} processes ({name}), but this one is a world of one rank, \
             so each would compute alone\n  the program is linked against {library}; launch it with that \
             MPI's own `mpirun`, or under Slurm with `srun --mpi={plugin}`\n  if you mean to run separate \
             jobs of one rank, set MPI_DERIVE_CHECK_LAUNCHER=0"
        )
    })
}
