//! One run of the launcher, with its output and a time limit.

use super::janitor::Janitor;
use super::launcher::advice;
use std::io::Read;
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

/// How long the ranks get to notice that their launcher has ended, or to end themselves.
const LAST_GRACE: Duration = Duration::from_secs(5);

/// A job that has been started.
pub struct Running {
    child: Child,
    /// The standard output and the standard error. Each is shared with the thread that fills it, until its pipe
    /// closes.
    outputs: [Arc<Mutex<Vec<u8>>>; 2],
    janitor: Janitor,
}

/// How a job ended.
pub struct Ended {
    /// The launcher's exit status. `None` if the job was ended at its time limit.
    pub status: Option<ExitStatus>,
    /// All ranks' standard output.
    pub stdout: String,
    /// All ranks' standard error.
    pub stderr: String,
}

impl Running {
    /// Starts the launcher. The error says why it did not start.
    pub fn start(mut command: Command) -> Result<Self, String> {
        static JOBS: AtomicUsize = AtomicUsize::new(0);
        // Jobs of Open MPI 4 that start at once race to make and remove one directory. Given a directory of its
        // own, each job removes it on every host, unless it is killed.
        let name = format!(
            "mpi-derive-{}-{}",
            process::id(),
            JOBS.fetch_add(1, Relaxed)
        );
        let session = env::temp_dir().join(name);
        command.env("OMPI_MCA_orte_top_session_dir", &session);
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (janitor, mut child) = Janitor::start(&mut command, &session).map_err(|error| {
            let launcher = command.get_program().display();
            format!("could not start `{launcher}`: {error}; {}", advice())
        })?;
        let outputs = [collect(child.stdout.take()), collect(child.stderr.take())];
        Ok(Self {
            child,
            outputs,
            janitor,
        })
    }

    /// Whether the launcher is still running.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the end of the job, and ends it after `limit`.
    pub fn finish(mut self, limit: Duration) -> Ended {
        let is_in_time = holds_within(limit, || !self.is_running());
        self.janitor.end_the_job();
        let status = self.child.wait().ok().filter(|_| is_in_time);
        let is_closed = |output: &Arc<_>| Arc::strong_count(output) == 1;
        holds_within(LAST_GRACE, || self.outputs.iter().all(is_closed));
        let text = |output: Arc<Mutex<Vec<u8>>>| String::from_utf8_lossy(&lock(&output)).into();
        let [stdout, stderr] = self.outputs.map(text);
        Ended {
            status,
            stdout,
            stderr,
        }
    }
}

fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> Arc<Mutex<Vec<u8>>> {
    let output = Arc::<Mutex<Vec<u8>>>::default();
    let (shared, mut pipe) = (output.clone(), pipe.expect("the output is piped"));
    thread::spawn(move || {
        let mut chunk = [0; 1 << 13];
        while let Ok(len @ 1..) = pipe.read(&mut chunk) {
            lock(&shared).extend(&chunk[..len]);
        }
    });
    output
}

fn lock(output: &Mutex<Vec<u8>>) -> MutexGuard<'_, Vec<u8>> {
    output.lock().unwrap_or_else(PoisonError::into_inner)
}
