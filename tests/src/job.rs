//! One launch of `mpirun`, with a time limit.

use crate::Library;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How to start a job.
#[derive(Clone)]
pub struct Job {
    pub(crate) ranks: usize,
    limit: Duration,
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
        // Waiting ranks spin, so two jobs at once would starve each other.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

        let library = Library::linked();
        let mut command = Command::new(library.launcher());
        if library == Library::OpenMpi {
            command.args(["--oversubscribe", "--allow-run-as-root"]);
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

        let success = wait(&mut child, self.limit);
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
            panic!(
                "{command:?} timed out after {:?}:\n{stdout}\n{stderr}",
                self.limit
            )
        };
        Outcome {
            success: success && (self.may_leak || !stderr.contains("leaked")),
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
