//! Requests that the user holds, and may forget.
//!
//! They are completed at finalization, as MPICH hangs the other ranks on one that never is, and
//! before their communicator is freed, on which Open MPI would crash.

use crate::sys::handles::datatype::lock;
use crate::sys::lifecycle::abort::{abort, if_combining};
use crate::sys::lifecycle::library::{self, Stage, at_finalization};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

/// Past this many reductions, starting one completes those that are ready. MPI's progress takes time
/// for each that it still has.
const MANY: usize = 64;
/// The most reductions that MPI has at once. MPICH aborts when it runs out of requests.
const MOST: usize = 8192;
/// How long a rank at that limit waits for the others to catch up.
const PATIENCE: Duration = Duration::from_secs(20);

/// Some requests, with what they use.
pub(crate) trait Outstanding: Send + 'static {
    /// Whether they are all complete, after waiting for that if `block` is set.
    fn advance(&mut self, block: bool) -> bool;
}

type Work = Arc<Mutex<dyn Outstanding>>;

/// By age, each with the id of its communicator's context.
struct List(Mutex<BTreeMap<u64, (u64, Work)>>);

static REDUCTIONS: List = List(Mutex::new(BTreeMap::new()));
static EXCHANGES: List = List(Mutex::new(BTreeMap::new()));

impl List {
    /// No MPI call is made under the list's lock, as MPI's callbacks take it too.
    fn complete(&self, wanted: impl Fn(u64) -> bool) {
        let chosen = |(context, work): &(u64, Work)| wanted(*context).then(|| work.clone());
        let all: Vec<Work> = lock(&self.0).values().filter_map(chosen).collect();
        all.iter().for_each(|work| _ = lock(work).advance(true));
    }
}

/// Completes the reductions on the communicator whose context has this `id`.
pub(in crate::sys) fn complete_on(id: u64) {
    REDUCTIONS.complete(|context| context == id);
}

/// Takes the complete reductions off the list, and waits if there is still no room for another.
pub(crate) fn make_room() {
    let mut waiting_since = None;
    loop {
        let list = lock(&REDUCTIONS.0);
        let len = list.len();
        let Some((&id, (_, oldest))) = list.first_key_value().filter(|_| len >= MANY) else {
            return;
        };
        let oldest = oldest.clone();
        drop(list);
        if oldest.try_lock().is_ok_and(|mut work| work.advance(false)) {
            lock(&REDUCTIONS.0).remove(&id);
        } else if len < MOST {
            return;
        } else if waiting_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
            thread::yield_now();
        } else {
            abort(format_args!(
                "has {MOST} reductions in flight, which is the limit, and after {PATIENCE:?} some \
                 rank has still not joined the first; wait for some before starting more"
            ));
        }
    }
}

/// The user's hold on some requests. Forgetting it leaves them on their list.
pub(crate) struct Held<W> {
    id: u64,
    list: &'static List,
    work: Arc<Mutex<W>>,
}

impl<W: Outstanding> Held<W> {
    /// Requests on the user's communicator, whose context has this id.
    pub(crate) fn reduction(context: u64, work: W) -> Self {
        Self::new(&REDUCTIONS, context, work)
    }

    /// Requests that keep their own communicator alive.
    pub(crate) fn exchange(work: W) -> Self {
        Self::new(&EXCHANGES, 0, work)
    }

    fn new(list: &'static List, context: u64, work: W) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        at_finalization(Stage::Requests, || {
            REDUCTIONS.complete(|_| true);
            EXCHANGES.complete(|_| true);
        });
        let (id, work) = (NEXT.fetch_add(1, Relaxed), Arc::new(Mutex::new(work)));
        lock(&list.0).insert(id, (context, work.clone()));
        Self { id, list, work }
    }

    /// The requests, to complete them. After finalization they are complete already.
    #[inline]
    pub(crate) fn get(&self, what: &str) -> MutexGuard<'_, W> {
        if_combining(what);
        lock(&self.work)
    }

    /// The requests, to start more. Panics, naming `what`, if this thread may not call MPI now.
    #[inline]
    #[track_caller]
    pub(crate) fn enter(&self, what: &str) -> MutexGuard<'_, W> {
        library::enter(what);
        self.get(what)
    }
}

impl<W> Drop for Held<W> {
    fn drop(&mut self) {
        lock(&self.list.0).remove(&self.id);
    }
}
