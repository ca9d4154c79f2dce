//! Finding the `mpirun` of the linked MPI. That of another would start unconnected single ranks.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

/// They let Open MPI 4 and 5 run as root, and with more ranks than cores. MPICH needs no leave. They are
/// variables and not flags, so that any launcher takes them.
const SETTINGS: [(&str, &str); 5] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    // It would wait a second for each signal to the ranks of a job that has failed.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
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
        match version.contains("Open MPI") || version.contains("OpenRTE") {
            true => Self::OpenMpi,
            false => Self::Mpich,
        }
    }

    /// Its name, the end of Debian's names for its tools, and Debian's package of those.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::OpenMpi => ["Open MPI", "openmpi", "openmpi-bin"],
            Self::Mpich => ["MPICH", "mpich", "mpich"],
        }
    }

    /// Looks beside the `MPICC` of the build, under Debian's name, and under the plain names.
    fn find_launcher(self) -> Result<String, String> {
        let [name, ending, package] = self.names();
        let compiler = option_env!("MPICC").and_then(|path| path.rsplit_once("mpicc"));
        let beside = compiler.map(|(directory, end)| format!("{directory}mpirun{end}"));
        let others = [&format!("mpirun.{ending}"), "mpirun", "mpiexec"].map(str::to_owned);
        let belongs = |launcher: &String| {
            let mut command = Command::new(launcher);
            let output = command.arg("--version").stdin(Stdio::null()).output();
            output.is_ok_and(|output| {
                let version = [output.stdout, output.stderr].concat();
                output.status.success()
                    && Self::named_in(&String::from_utf8_lossy(&version)) == self
            })
        };
        beside.into_iter().chain(others).find(belongs).ok_or(format!(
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
        let found = FOUND.get_or_init(|| Library::linked().find_launcher());
        vec![found.clone()?.into()]
    };
    Ok(launch_by(&words, ranks))
}

/// As [`mpirun`], for these `words` of a launcher and its arguments.
pub fn launch_by(words: &[OsString], ranks: usize) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(["-n", &ranks.to_string()]);
    command.envs(SETTINGS);
    command
}

/// Why the launcher may not have started.
pub(super) fn advice() -> String {
    let [name, _, package] = Library::linked().names();
    format!(
        "MPIRUN must be the launcher of {name}, or not be set; on Debian or Ubuntu, `apt install {package}` installs that"
    )
}

/// The error of a rank whose world has this `size`.
pub(super) fn wrong_size(size: usize, wanted: usize) -> String {
    format!("the world has size {size}, and not {wanted}; {}", advice())
}
