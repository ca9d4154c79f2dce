//! One launch of `mpirun`, with a time limit.

use crate::Library;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How to start a job.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub(crate) ranks: usize,
    pub(crate) limit: Duration,
    env: Vec<(String, OsString)>,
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
            limit: Duration::from_secs(180),
            env: Vec::new(),
            wrapper: Vec::new(),
            may_leak: false,
        }
    }

    /// Fails the job if it takes longer than this.
    pub fn within(mut self, seconds: u64) -> Self {
        self.limit = Duration::from_secs(seconds);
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
        self.start(program).finish(self.limit)
    }

    pub(crate) fn start(&self, program: &[impl AsRef<OsStr>]) -> Running {
        let library = Library::linked();
        let mut command = Command::new(library.launcher());
        if library == Library::OpenMpi {
            command.args(["--oversubscribe", "--allow-run-as-root"]);
            // It would wait a second for each signal to the ranks of a job that has failed.
            command.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
        }
        command
            .args(["-n", &self.ranks.to_string()])
            .args(&self.wrapper)
            .args(program);
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let readers = [read_all(child.stdout.take()), read_all(child.stderr.take())];

        Running {
            command,
            child,
            readers,
            may_leak: self.may_leak,
        }
    }
}

/// Waiting ranks spin, so two jobs at once would starve each other.
pub(crate) fn one_at_a_time() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A job that has been started.
pub(crate) struct Running {
    command: Command,
    child: Child,
    readers: [JoinHandle<String>; 2],
    may_leak: bool,
}

impl Running {
    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the end of the job. Panics if that takes longer than `limit`.
    pub(crate) fn finish(self, limit: Duration) -> Outcome {
        let Self {
            command,
            mut child,
            readers,
            may_leak,
        } = self;
        let success = wait(&mut child, limit);
        if success.is_none() {
            // Asked nicely, the launcher takes its ranks with it.
            _ = Command::new("sh")
                .args(["-c", &format!("kill {}", child.id())])
                .status();
            if wait(&mut child, Duration::from_secs(10)).is_none() {
                _ = child.kill();
                panic!("{command:?} timed out, and ignored the signal to end");
            }
        }
        let [stdout, stderr] = readers.map(|reader| reader.join().unwrap_or_default());
        let Some(success) = success else {
            panic!("{command:?} timed out after {limit:?}:\n{stdout}\n{stderr}")
        };
        Outcome {
            success: success && (may_leak || !stderr.contains("leaked")),
            stdout,
            stderr,
        }
    }
}

/// Whether the child succeeded, or `None` if it is still running after `limit`.
fn wait(child: &mut Child, limit: Duration) -> Option<bool> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait().expect("the launcher is our child") {
            return Some(status.success());
        }
        thread::sleep(Duration::from_millis(20));
    }
    None
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
