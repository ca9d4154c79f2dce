//! Jobs that stay up and run the bodies of many tests, as a launch takes longer than most of those.
//!
//! A body that captures nothing is just an address in this executable. Between bodies the ranks
//! sleep on a socket. A job that fails is dropped, and the next test starts a new one.

use crate::job::{Job, one_at_a_time};
use crate::testing::job::Running;
use mpi::topology::SimpleCommunicator;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, mem, process, thread};

/// Set on the ranks of a shared job, to the path of its socket.
pub(crate) const SOCKET: &str = "MPI_DERIVE_TEST_SOCKET";
/// Jobs with more ranks than this end after their body, to free their memory.
const MOST_KEPT_RANKS: usize = 9;

pub(crate) type Body = fn(&SimpleCommunicator);

struct Server {
    job: Job,
    running: Running,
    ranks: Vec<UnixStream>,
}

fn servers() -> MutexGuard<'static, Vec<Server>> {
    static SERVERS: Mutex<Vec<Server>> = Mutex::new(Vec::new());
    SERVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Addresses are sent relative to this one, as each process is loaded somewhere else.
fn origin() -> usize {
    origin as fn() -> usize as usize
}

/// Runs `body` on the ranks of a job like this one. `program` must get to [`serve`].
#[track_caller]
pub(crate) fn run(job: Job, program: &[std::ffi::OsString], body: Body) {
    let _turn = one_at_a_time();
    let known = servers().iter().position(|server| server.job == job);
    let mut server = known.map_or_else(
        || Server::start(job, program),
        |index| servers().remove(index),
    );
    let address = (body as usize).wrapping_sub(origin()).to_ne_bytes();
    let is_done = server.ranks.len() == server.job.ranks
        && server
            .ranks
            .iter_mut()
            .all(|rank| rank.write_all(&address).is_ok())
        && server
            .ranks
            .iter_mut()
            .all(|rank| rank.read_exact(&mut [0]).is_ok());
    if is_done && server.job.ranks <= MOST_KEPT_RANKS {
        servers().push(server);
    } else {
        let stdout = server.stop().unwrap();
        assert!(is_done, "not every rank ran:\n{stdout}");
    }
}

impl Server {
    fn start(job: Job, program: &[std::ffi::OsString]) -> Self {
        static AT_EXIT: Once = Once::new();
        // SAFETY: the call only stores the function.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(stop_all) });

        let path = env::temp_dir().join(format!("mpi-derive-test-{}", process::id()));
        _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path).expect("a socket in the temporary directory");
        listener.set_nonblocking(true).expect("a new socket");
        let mut running = job.clone().env(SOCKET, &path).start(program);
        let (mut ranks, start) = (Vec::new(), Instant::now());
        while ranks.len() < job.ranks && start.elapsed() < job.limit() && running.is_running() {
            match listener.accept() {
                Ok((rank, _)) => {
                    rank.set_nonblocking(false)
                        .and_then(|()| rank.set_read_timeout(Some(job.limit())))
                        .expect("a new socket");
                    ranks.push(rank);
                }
                Err(_) => thread::sleep(Duration::from_millis(5)),
            }
        }
        _ = fs::remove_file(&path);
        Self {
            job,
            running,
            ranks,
        }
    }

    fn stop(self) -> crate::Outcome {
        drop(self.ranks);
        self.job.finish(self.running, Duration::from_secs(30))
    }
}

/// Fails the whole run if a job does not finalize cleanly, or leaks a handle.
extern "C" fn stop_all() {
    for server in mem::take(&mut *servers()) {
        let outcome = server.stop();
        if !outcome.success {
            eprintln!("a shared job failed at its end:\n{}", outcome.stderr);
            // SAFETY: the process is ending anyway.
            unsafe { libc::_exit(1) };
        }
    }
}

/// The life of a rank of a shared job.
pub(crate) fn serve(socket: &std::ffi::OsStr) -> ! {
    let universe = mpi::initialize().expect("a new process");
    let mut test = UnixStream::connect(socket).expect("the test is listening");
    let mut address = [0; size_of::<usize>()];
    while test.read_exact(&mut address).is_ok() {
        // SAFETY: the test runs this same executable, and sent the place of a `Body` in it.
        let body = unsafe {
            mem::transmute::<usize, Body>(origin().wrapping_add(usize::from_ne_bytes(address)))
        };
        body(&universe.world());
        test.write_all(&[1]).expect("the test is waiting");
    }
    drop(universe);
    process::exit(0)
}
