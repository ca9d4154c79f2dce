//! Ending a job whose panic is held up by a destructor that waits for other ranks, as that of rsmpi's
//! `InterCommunicator` does.
//!
//! A panic hook can't know whether the panic will be caught, and only a thread itself can tell
//! whether it is unwinding. So a while after a panic, another thread asks it by a signal.

use super::abort::exit;
use crate::sys::handles::datatype::lock;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{mem, panic, ptr, thread};

/// How long unwinding may take.
const PATIENCE: Duration = Duration::from_secs(5);
/// Programs ignore this one by default, and debuggers don't stop at it.
const SIGNAL: c_int = libc::SIGURG;

/// The thread that is in [`watched`].
static WATCHED: Mutex<Option<usize>> = Mutex::new(None);

/// Runs `work`, which must not unwind, and ends the job if a panic inside it gets stuck.
pub(crate) fn watched<R>(work: impl FnOnce() -> R) -> R {
    let (previous, watchdog) = (panic::take_hook(), OnceLock::new());
    panic::set_hook(Box::new(move |info| {
        previous(info);
        let panics = watchdog.get_or_init(|| {
            let (sender, panics) = mpsc::channel();
            _ = thread::Builder::new().spawn(move || watch(&panics));
            sender
        });
        _ = panics.send(info.to_string());
    }));
    // SAFETY: the call takes no argument.
    *lock(&WATCHED) = Some(unsafe { libc::pthread_self() } as usize);
    let result = work();
    *lock(&WATCHED) = None;
    result
}

fn watch(panics: &Receiver<String>) {
    while let Ok(mut latest) = panics.recv() {
        while let Ok(later) = panics.recv_timeout(PATIENCE) {
            latest = later;
        }
        if is_unwinding() {
            exit(format_args!(
                "{latest}\nAfter {PATIENCE:?}, a destructor is still holding that up"
            ));
        }
    }
}

fn is_unwinding() -> bool {
    static ANSWER: AtomicBool = AtomicBool::new(false);
    extern "C" fn answer(_: c_int) {
        ANSWER.store(thread::panicking(), SeqCst);
    }

    let watched = lock(&WATCHED);
    let Some(watched) = *watched else {
        return false;
    };
    // SAFETY: all zeros are an action, whose handler only reads a counter of its thread. That thread
    // can't end while we hold the lock.
    unsafe {
        let [mut ours, mut theirs]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = answer as extern "C" fn(c_int) as usize;
        ours.sa_flags = libc::SA_RESTART;
        libc::sigaction(SIGNAL, &ours, &mut theirs);
        libc::pthread_kill(watched as libc::pthread_t, SIGNAL);
        thread::sleep(Duration::from_millis(200));
        libc::sigaction(SIGNAL, &theirs, ptr::null_mut());
    }
    ANSWER.load(SeqCst)
}
