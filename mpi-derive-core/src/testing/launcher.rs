//! Finding the `mpirun` of the linked MPI. The `mpirun` of another MPI would start processes that are each a world
//! of one rank.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, thread};

/// Variables for the launcher. The first four let Open MPI 4 and 5 run as root, and with more ranks than cores,
/// which MPICH does by default. They are variables and not flags, so that any launcher accepts them.
const SETTINGS: [(&str, &str); 7] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    // Otherwise Open MPI waits a second for each signal to the ranks of a job that has failed.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
    // Within a step of Slurm's, the launcher's own `srun` would wait for that step's cores, and refuse more ranks.
    ("SLURM_OVERLAP", "1"),
    ("SLURM_OVERCOMMIT", "1"),
];

/// The prefixes of the variables that Open MPI 4 sets in a process which initializes it without a launcher, as a
/// plain test beside ours may. An `mpirun` that inherits them exits with status 1 and no message.
const SET_BY_INITIALIZING: [&str; 15] = [
    "OMPI_APP_CTX_NUM_PROCS",
    "OMPI_MCA_ess=",
    "OMPI_MCA_orte_ess_",
    "OMPI_MCA_orte_launch=",
    "OMPI_MCA_orte_precondition_transports",
    "ORTE_SCHIZO_DETECTION",
    "PMIX_BFROP_",
    "PMIX_DSTORE_",
    "PMIX_GDS_MODULE",
    "PMIX_HOSTNAME",
    "PMIX_NAMESPACE",
    "PMIX_RANK",
    "PMIX_SECURITY_MODE",
    "PMIX_SERVER_",
    "PMIX_VERSION",
];

/// An MPI implementation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    /// Open MPI.
    OpenMpi,
    /// MPICH, or any other.
    Mpich,
}

impl Library {
    /// The library that this program has loaded.
    pub fn linked() -> Self {
        Self::named_in(&mpi::environment::library_version().unwrap_or_default())
    }

    fn named_in(version: &str) -> Self {
        if version.contains("Open MPI") || version.contains("OpenRTE") {
            Self::OpenMpi
        } else {
            Self::Mpich
        }
    }

    /// The library's name, the suffix of Debian's names for its tools, and Debian's package of those tools.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::OpenMpi => ["Open MPI", "openmpi", "openmpi-bin"],
            Self::Mpich => ["MPICH", "mpich", "mpich"],
        }
    }

    /// The launchers to try, in order: the one beside the `compiler` of the build, the plain names, and Debian's
    /// name. Debian's comes last. A loaded module only has the plain names, and Debian's launcher of the same MPI
    /// would pass for the module's.
    fn launchers(self, compiler: Option<&str>) -> impl Iterator<Item = String> {
        let compiler = compiler.and_then(|path| path.rsplit_once("mpicc"));
        let beside = compiler.map(|(directory, end)| format!("{directory}mpirun{end}"));
        let [_, ending, _] = self.names();
        let others = ["mpirun", "mpiexec", &format!("mpirun.{ending}")].map(str::to_owned);
        beside.into_iter().chain(others)
    }

    /// The first of the [names](Self::launchers) that is a launcher of this library.
    fn find_launcher(self, compiler: Option<&str>) -> Result<String, String> {
        let [name, _, package] = self.names();
        let belongs = |launcher: &String| {
            let mut command = command_for(launcher.as_ref());
            let output = command.arg("--version").stdin(Stdio::null()).output();
            output.is_ok_and(|output| {
                let version = [output.stdout, output.stderr].concat();
                output.status.success()
                    && Self::named_in(&String::from_utf8_lossy(&version)) == self
            })
        };
        self.launchers(compiler).find(belongs).ok_or(format!(
            "this test is linked against {name}, but its `mpirun` is not on the PATH; install it (on \
             Debian or Ubuntu: `apt install {package}`), load its module, or set MPIRUN to its path"
        ))
    }
}

/// The command for that many `ranks`, to which the program is still to be added. The error says that
/// there is no launcher.
pub fn mpirun(ranks: usize) -> Result<Command, String> {
    static FOUND: OnceLock<Result<String, String>> = OnceLock::new();
    let chosen = env::var("MPIRUN").unwrap_or_default();
    let words: Vec<OsString> = if Path::new(&chosen).is_file() {
        vec![chosen.into()]
    } else if !chosen.trim().is_empty() {
        chosen.split_whitespace().map(OsString::from).collect()
    } else {
        let found = FOUND.get_or_init(|| Library::linked().find_launcher(option_env!("MPICC")));
        vec![found.clone()?.into()]
    };
    Ok(launch_by(&words, ranks))
}

/// As [`mpirun`], for these `words` of a launcher and its arguments.
pub fn launch_by(words: &[OsString], ranks: usize) -> Command {
    let mut command = command_for(&words[0]);
    command.args(&words[1..]).args(["-n", &ranks.to_string()]);
    command.envs(SETTINGS);
    command
}

/// The command that runs this thread's test alone.
pub fn this_test() -> Vec<OsString> {
    let program = env::current_exe().expect("the path of the test's executable");
    let thread = thread::current();
    let name = thread.name().expect("a test's thread has the test's name");
    let arguments = [name, "--exact", "--nocapture", "--include-ignored", "-q"];
    let arguments = arguments.into_iter().map(OsString::from);
    [program.into()].into_iter().chain(arguments).collect()
}

/// A command with a copy of this process's variables, so that another thread can't add any before it starts.
fn command_for(launcher: &OsStr) -> Command {
    let is_users = |(name, _): &(OsString, OsString)| {
        let assignment = format!("{}=", name.display());
        !(SET_BY_INITIALIZING.iter()).any(|start| assignment.starts_with(start))
    };
    let mut command = Command::new(launcher);
    command.env_clear().envs(env::vars_os().filter(is_users));
    command
}

/// Advice for a launcher that did not start, or that started the wrong number of ranks.
pub(super) fn advice() -> String {
    let [name, _, package] = Library::linked().names();
    format!(
        "MPIRUN must be the launcher of {name}, or not be set; on Debian or Ubuntu, `apt install {package}` installs that"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_launcher_comes_before_debians() {
        let names = |compiler| Vec::from_iter(Library::Mpich.launchers(compiler));
        assert_eq!(names(None), ["mpirun", "mpiexec", "mpirun.mpich"]);
        assert_eq!(names(Some("/opt/bin/mpicc"))[0], "/opt/bin/mpirun");
    }
}
