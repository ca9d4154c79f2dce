//! Which MPI this build is linked against, and its tools.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

/// An MPI implementation. A launcher of the other one would start unconnected single ranks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    /// Open MPI.
    OpenMpi,
    /// MPICH, or a library built on it.
    Mpich,
}

impl Library {
    /// The library that this program has loaded.
    pub fn linked() -> Self {
        let version = mpi::environment::library_version().expect("MPI's version is text");
        if version.contains("Open MPI") {
            Self::OpenMpi
        } else {
            Self::Mpich
        }
    }

    /// The launcher: `MPIRUN` if set, or else the first that belongs to this library.
    pub fn launcher(self) -> PathBuf {
        if let Some(launcher) = env::var_os("MPIRUN") {
            return launcher.into();
        }
        let is_open_mpi = |text: &str| text.contains("Open MPI") || text.contains("OpenRTE");
        static FOUND: OnceLock<PathBuf> = OnceLock::new();
        FOUND
            .get_or_init(|| self.find("mpirun", "--version", is_open_mpi))
            .clone()
    }

    /// The C compiler that belongs to this library.
    pub fn compiler(self) -> PathBuf {
        self.find("mpicc", "--showme:version", |text| {
            text.contains("Open MPI")
        })
    }

    /// Looks for `tool` beside `MPICC`, under Debian's name for it, and under its plain name.
    fn find(self, tool: &str, flag: &str, is_open_mpi: fn(&str) -> bool) -> PathBuf {
        let suffix = if self == Self::OpenMpi {
            "openmpi"
        } else {
            "mpich"
        };
        let candidates: Vec<PathBuf> = match env::var("MPICC") {
            Ok(compiler) if compiler.contains("mpicc") => {
                let (directory, suffix) = compiler.rsplit_once("mpicc").unwrap_or_default();
                vec![format!("{directory}{tool}{suffix}").into()]
            }
            _ => vec![format!("{tool}.{suffix}").into(), tool.into()],
        };
        let belongs = |path: &&PathBuf| {
            Command::new(path).arg(flag).output().is_ok_and(|output| {
                let text = [output.stdout, output.stderr].concat();
                is_open_mpi(&String::from_utf8_lossy(&text)) == (self == Self::OpenMpi)
            })
        };
        candidates.iter().find(belongs).cloned().unwrap_or_else(|| {
            panic!(
                "this build uses {self:?}, but none of {candidates:?} belongs to it. Install it \
                 first. Cargo does not rebuild rsmpi when MPICC changes, so give each \
                 MPI its own CARGO_TARGET_DIR, as `scripts/test` does."
            )
        })
    }
}
