//! The settings of one launch.

use crate::testing::job::{Ended, Running};
use crate::testing::launcher::{Library, launch_by, mpirun};
use std::ffi::{OsStr, OsString};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How to start a job.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub(crate) ranks: usize,
    pub(crate) limit: Option<Duration>,
    env: Vec<(String, OsString)>,
    /// The launcher and its arguments. Empty for the launcher of the linked MPI.
    launcher: Vec<OsString>,
    /// The hosts and their ranks, as `--host` takes them.
    hosts: Option<String>,
    wrapper: Vec<OsString>,
    may_leak: bool,
}

/// How a job ended.
pub struct Outcome {
    /// Whether every rank exited with 0, and MPI reported no leak.
    pub success: bool,
    /// All ranks' standard output.
    pub stdout: String,
    /// All ranks' standard error.
    pub stderr: String,
}

impl Outcome {
    /// The standard output of a job that must have succeeded.
    #[track_caller]
    pub fn unwrap(self) -> String {
        assert!(
            self.success,
            "the job failed:\n{}\n{}",
            self.stdout, self.stderr
        );
        self.stdout
    }
}

impl Job {
    /// A job of this many ranks, which may be more than there are cores.
    pub fn new(ranks: usize) -> Self {
        Self {
            ranks,
            limit: None,
            env: Vec::new(),
            launcher: Vec::new(),
            hosts: None,
            wrapper: Vec::new(),
            may_leak: false,
        }
    }

    /// A job of Open MPI's with that many ranks on each of the hosts that `scripts/on-hosts` has made.
    pub fn on_hosts(ranks: &[usize]) -> Self {
        assert!(
            Self::is_rank() || std::env::var_os("HOST_SHELL").is_some(),
            "this test needs the hosts of `scripts/test --hosts`"
        );
        let hosts = (ranks.iter().enumerate()).map(|(host, ranks)| format!("host{host}:{ranks}"));
        Self {
            hosts: Some(Vec::from_iter(hosts).join(",")),
            ..Self::new(ranks.iter().sum())
        }
    }

    /// Fails the job if it takes longer than this.
    pub fn within(mut self, seconds: u64) -> Self {
        self.limit = Some(Duration::from_secs(seconds));
        self
    }

    /// Sets a variable for the launcher and the ranks.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sets variables on one rank only. Each is a `NAME=value`, as a shell reads it.
    pub fn env_on_rank(self, rank: usize, variables: &[&str]) -> Self {
        let variables = variables.join(" ");
        // The launchers name the rank differently.
        let script = format!(
            r#"[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = {rank} ] && export {variables}; exec "$@""#
        );
        self.under(&["sh", "-c", &script, "sh"])
    }

    /// Uses this launcher with its arguments, and not that of the linked MPI.
    pub fn launched_by(mut self, words: &[&str]) -> Self {
        self.launcher = words.iter().map(OsString::from).collect();
        self
    }

    /// Puts these words before the program on the launcher's command line.
    pub fn under(mut self, words: &[&str]) -> Self {
        self.wrapper.extend(words.iter().map(OsString::from));
        self
    }

    /// Accepts MPICH's report of leaked handles at exit, which otherwise fails the job.
    pub fn leaking(mut self) -> Self {
        self.may_leak = true;
        self
    }

    /// Makes each rank count as a node.
    pub fn without_shared_memory(self) -> Self {
        self.env("MPI_DERIVE_SHARED_MEMORY", "0")
    }

    /// Spreads the ranks over this many nodes, in blocks or else dealt in turn. MPICH can do that
    /// itself, and so also uses its algorithms for several nodes.
    pub fn on_nodes(self, nodes: usize, in_blocks: bool) -> Self {
        if Library::linked() == Library::Mpich {
            let in_blocks = u8::from(in_blocks).to_string();
            return self
                .env("MPIR_CVAR_NUM_CLIQUES", nodes.to_string())
                .env("MPIR_CVAR_CLIQUES_BY_BLOCK", in_blocks);
        }
        let node = |rank: usize| {
            if in_blocks {
                rank * nodes / self.ranks
            } else {
                rank % nodes
            }
        };
        let letters =
            String::from_iter((0..self.ranks).map(|rank| char::from(b'a' + node(rank) as u8)));
        self.on_named_nodes(&letters)
    }

    /// Puts each rank on the node that its letter names.
    pub fn on_named_nodes(self, letters: &str) -> Self {
        self.env("MPI_DERIVE_TEST_NODES", letters)
    }

    /// Has Open MPI use UCX, as InfiniBand clusters do, on shared memory. Debian's MPICH always does.
    pub fn over_ucx(self) -> Self {
        self.env("OMPI_MCA_pml", "ucx")
            .env("OMPI_MCA_pml_ucx_tls", "any")
            .env("OMPI_MCA_pml_ucx_devices", "any")
            .env("UCX_TLS", "sm,self")
    }

    /// Makes the ranks talk over TCP on the loopback interface.
    pub fn over_tcp(self) -> Self {
        self.without_shared_memory()
            .env("OMPI_MCA_pml", "ob1")
            .env("OMPI_MCA_btl", "tcp,self")
            .env("OMPI_MCA_btl_tcp_if_include", "lo")
            .env("MPIR_CVAR_NOLOCAL", "1")
            .env("UCX_TLS", "tcp,self")
            .env("UCX_NET_DEVICES", "lo")
            // Newer UCX refuses the loopback interface. An MPICH that only has UCX ignores this.
            .env("MPIR_CVAR_CH4_NETMOD", "ofi")
            .env("FI_PROVIDER", "tcp")
            .env("FI_TCP_IFACE", "lo")
    }

    /// Runs a program with its arguments. Panics at the time limit.
    pub fn run(&self, program: &[impl AsRef<OsStr>]) -> Outcome {
        let _turn = one_at_a_time();
        self.finish(self.start(program), self.limit())
    }

    pub(crate) fn limit(&self) -> Duration {
        self.limit.unwrap_or(Duration::from_secs(180))
    }

    pub(crate) fn start(&self, program: &[impl AsRef<OsStr>]) -> Running {
        let mut command = match self.launcher.is_empty() {
            true => mpirun(self.ranks).unwrap_or_else(|advice| panic!("{advice}")),
            false => launch_by(&self.launcher, self.ranks),
        };
        if let Some(hosts) = &self.hosts {
            command.args(["--host", hosts]);
            command.args(self.env.iter().flat_map(|(name, _)| ["-x", name]));
        }
        command.args(&self.wrapper).args(program);
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        Running::start(command).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Waits for the end of the job. Panics if that takes longer than `limit`.
    pub(crate) fn finish(&self, running: Running, limit: Duration) -> Outcome {
        let Ended {
            status,
            stdout,
            stderr,
        } = running.finish(limit);
        let Some(status) = status else {
            panic!(
                "the {}-rank job timed out after {limit:?}:\n{stdout}\n{stderr}",
                self.ranks
            )
        };
        Outcome {
            success: status.success() && (self.may_leak || !stderr.contains("leaked")),
            stdout,
            stderr,
        }
    }
}

/// Waiting ranks spin, so two jobs at once would starve each other.
pub(crate) fn one_at_a_time() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
