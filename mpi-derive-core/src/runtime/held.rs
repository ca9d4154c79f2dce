//! Work that goes on after its call has returned, and whose handle the user may drop or forget.
//!
//! It is on a list until it is complete. What is left is completed at finalization, as MPICH hangs the
//! other ranks on a request that never is. A reduction must not outlive its communicator either, on which
//! Open MPI would crash.

use super::active::Active;
use super::finalization::{Stage, at_finalization};
use super::lack::Group;
use super::owned::Owned;
use super::reference::Reference;
use super::request::Requests;
use super::state::is_deadlocked;
use super::user_code::if_combining;
use super::wait::MEANWHILE;
use crate::sys::abort::if_panicking;
use crate::sys::site::Site;
use crate::sys::state::{is_finalized, lock};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

/// A list that is shorter than this is not swept.
const FEW: usize = 4;
/// MPI may complete just one request in a call, which is too little to sweep a full list for.
const TESTS_WHEN_FULL: usize = 128;
/// How long a destructor waits for a rank that may itself be waiting for this one, before it leaves the work.
const PATIENCE: Duration = Duration::from_secs(2);

/// Some [`Owned`] buffers, and what is to be done with them.
pub(crate) trait Work: Send + 'static {
    /// Takes the steps that need no waiting, and says whether all is complete.
    fn is_done(&mut self, active: &Active) -> bool;

    /// From within the condition of a wait: says what the work [lacks](Active::lacks), without calling MPI.
    fn awaits(&self, active: &Active) {
        active.lacks(|lack| lack.may_end = true);
    }

    /// Requests without which it is not, so that a sweep can test those of a whole list in one call.
    fn first_requests(&mut self) -> Option<&mut Requests> {
        None
    }
}

pub(crate) struct Entry<W: ?Sized> {
    /// The call that started the work, unless that is known to be complete.
    origin: Option<Site>,
    /// That call's group.
    group: Group,
    /// Whether the call that started the work was in a destructor during a panic, which the user may yet catch.
    was_unwinding: bool,
    /// Keeps the work's communicator alive, if the user has freed it.
    reference: Option<Reference>,
    pub(crate) work: W,
}

thread_local! {
    /// Whether this thread is testing requests under the lock of an entry.
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

fn polling<R>(work: impl FnOnce() -> R) -> R {
    let outer = IS_POLLING.replace(true);
    let result = work();
    IS_POLLING.set(outer);
    result
}

impl<W: Work + ?Sized> Entry<W> {
    /// Says that this call has started the work.
    #[inline]
    pub(crate) fn begin(&mut self, active: &Active) {
        (self.origin, self.group) = (Some(active.site), active.group.get());
        self.was_unwinding = thread::panicking();
    }

    #[inline]
    pub(crate) fn is_done(&mut self, active: &Active) -> bool {
        if self.origin.is_some() && polling(|| self.work.is_done(active)) {
            (self.origin, self.reference) = (None, None);
        }
        self.origin.is_none()
    }

    /// Starts the call at `site` that goes on with the work, unless that is complete.
    #[inline]
    fn resume(&self, site: Site) -> Option<Active> {
        if_combining(site.what);
        let active = Active::resume(site, self.origin.filter(|_| !is_finalized())?);
        active.group.set(self.group);
        Some(active)
    }

    /// As [`Self::resume`]. A destructor or a callback has no line of the user's, so it takes that of the start.
    #[inline]
    fn clean_up(&self) -> Option<Active> {
        // In a job that is being ended, destructors must let the user's error get to `run`.
        if is_deadlocked() {
            return None;
        }
        let what = "the clean-up of the call";
        self.resume(Site {
            what,
            ..self.origin?
        })
    }

    /// The user's `test`, at `site`.
    pub(crate) fn test(&mut self, site: Site) -> bool {
        self.resume(site).is_none_or(|active| self.is_done(&active))
    }

    /// The user's `wait`, at `site`. After finalization there is nothing to wait for. Gives the call, for
    /// one that goes on to run the user's code.
    #[inline]
    pub(crate) fn wait(&mut self, site: Site) -> Option<Active> {
        let active = self.resume(site)?;
        active.wait(|| self.is_done(&active));
        Some(active)
    }

    /// Waits in a destructor, and says whether the work is complete. It may give up under `run`, which only
    /// sees an `Err` once the job's locals are dropped.
    #[inline]
    pub(crate) fn settle(&mut self) -> bool {
        let Some(active) = self.clean_up().filter(|active| !self.is_done(active)) else {
            return true;
        };
        // After a new panic, the other ranks may be waiting for something else that this one will never do.
        if !self.was_unwinding {
            let origin = active.origin.unwrap_or(active.site);
            if_panicking(format_args!("during {origin}"));
        }
        let (start, from) = (Instant::now(), *lock(&PATIENT_FROM));
        if from.is_none_or(|from| from <= start) {
            let gives_up = || from.is_some() && start.elapsed() > PATIENCE;
            active.wait(|| {
                active.lacks(|lack| lack.may_end |= from.is_some());
                self.is_done(&active) || gives_up()
            });
            if self.origin.is_some() {
                *lock(&PATIENT_FROM) = Some(Instant::now() + PATIENCE);
            }
        }
        self.origin.is_none()
    }
}

/// `None` outside `run`. Once a destructor has given up, those that follow don't wait until this time.
static PATIENT_FROM: Mutex<Option<Instant>> = Mutex::new(None);

/// From now on, destructors only wait for a while. What they leave stays on its list.
pub(crate) fn limit_the_wait_of_destructors() {
    *lock(&PATIENT_FROM) = Some(Instant::now());
}

type Shared = Arc<Mutex<Entry<dyn Work>>>;

/// Work of one kind.
pub(crate) struct List {
    /// The most that is in flight at once. MPICH aborts when it runs out of requests. Without a limit,
    /// the work is used again, and stays on the list for as long as it has a handle.
    most: Option<usize>,
    /// Its least length since the last sweep.
    shortest: AtomicUsize,
    next_id: AtomicU64,
    /// By id, and so by age, each with the id of its communicator's context.
    all: Mutex<BTreeMap<u64, (u64, Shared)>>,
}

pub(crate) static REDUCTIONS: List = List::new(Some(8192));
pub(crate) static SENDS: List = List::new(Some(65_536));
/// Long messages of halos, which a neighbour did not take during their exchange.
pub(crate) static BODIES: List = List::new(Some(8192));
pub(crate) static EXCHANGES: List = List::new(None);

/// A neighbour may be waiting for this rank to take the body of an exchange that it has not waited for yet.
fn advance_exchanges(active: &Active) {
    let is_open = |entry: &Shared| entry.try_lock().is_ok_and(|entry| entry.origin.is_some());
    for (_, entry) in EXCHANGES.entries(|_, entry| is_open(entry)) {
        if let Ok(mut entry) = entry.try_lock() {
            polling(|| entry.work.is_done(active));
        }
    }
}

/// Completes the exchanges and reductions that can be, so that the ledger shows none of them as under way.
pub(crate) fn catch_up(active: &Active) {
    advance_exchanges(active);
    REDUCTIONS.sweep(active);
}

/// Waits for all the work.
pub(crate) fn complete_all() {
    for list in [&REDUCTIONS, &EXCHANGES, &BODIES, &SENDS] {
        list.complete();
    }
}

impl List {
    const fn new(most: Option<usize>) -> Self {
        Self {
            most,
            shortest: AtomicUsize::new(0),
            next_id: AtomicU64::new(0),
            all: Mutex::new(BTreeMap::new()),
        }
    }

    /// Those whose context is `wanted`. No MPI call is made under the list's lock, as MPI's callbacks take it too.
    fn entries(&self, wanted: impl Fn(u64, &Shared) -> bool) -> Vec<(u64, Shared)> {
        let all = lock(&self.all);
        let chosen = all
            .iter()
            .filter(|(_, (context, entry))| wanted(*context, entry));
        chosen
            .map(|(id, (_, entry))| (*id, entry.clone()))
            .collect()
    }

    /// Waits for all the work on the list.
    fn complete(&self) {
        for (_, entry) in self.entries(|_, _| true) {
            let mut entry = lock(&entry);
            if let Some(active) = entry.clean_up() {
                active.wait(|| entry.is_done(&active));
            }
        }
    }

    /// Makes it safe to free the communicator with this `context`. Its unfinished work gets a `reference` to it,
    /// or else is waited for. That wait only gives up in a deadlock, in which the work can't get any further.
    pub(super) fn before_free(&self, context: u64, reference: impl Fn() -> Option<Reference>) {
        // MPICH holds a communicator itself, and frees it from within the test of its last request.
        if IS_POLLING.get() {
            return;
        }
        for (_, entry) in self.entries(|other, _| other == context) {
            let mut entry = lock(&entry);
            let Some(active) = entry.clean_up().filter(|active| !entry.is_done(active)) else {
                continue;
            };
            entry.reference = reference();
            if entry.reference.is_none() {
                active.wait(|| {
                    active.lacks(|lack| lack.is_in_destructor = true);
                    is_deadlocked() || entry.is_done(&active)
                });
            }
        }
    }

    /// Takes what is complete off the list, and gives the length that is left.
    fn sweep(&self, active: &Active) -> usize {
        let all = self.entries(|_, entry| self.most.is_some() || Arc::strong_count(entry) == 1);
        let mut free = Vec::from_iter(
            (all.iter()).filter_map(|(id, entry)| Some((id, entry.try_lock().ok()?))),
        );
        let firsts = free
            .iter_mut()
            .filter_map(|(_, entry)| entry.work.first_requests());
        polling(|| Requests::test_all(active, firsts.collect()));
        for (id, mut entry) in free {
            let is_worth_asking = entry
                .work
                .first_requests()
                .is_none_or(|first| first.is_empty());
            if is_worth_asking && entry.is_done(active) {
                lock(&self.all).remove(id);
            }
        }
        lock(&self.all).len()
    }

    /// Sweeps if the list has doubled, as on Open MPI any test takes time for each send that is queued.
    /// If it is full, waits until some of it is complete.
    pub(crate) fn make_room(&self, active: &Active) {
        let (mut len, most) = (lock(&self.all).len(), self.most.unwrap_or(usize::MAX));
        // Threads that race here only change when the next sweep is.
        let shortest = self.shortest.load(Relaxed);
        self.shortest.store(shortest.min(len), Relaxed);
        if len >= (2 * shortest).clamp(FEW, most) {
            active.wait_long(&mut || {
                len = match len >= most {
                    true => self.sweep_when_full(active),
                    false => self.sweep(active),
                };
                len < most
            });
            self.shortest.store(len, Relaxed);
        }
    }

    /// Waits until no work with an id below `oldest` is left, or else less than a `few` of any age.
    #[cfg(feature = "merge")]
    pub(super) fn wait_for_older(&self, active: &Active, oldest: u64, few: usize) {
        let is_clear = || {
            let all = lock(&self.all);
            all.len() < few || all.range(..oldest).next().is_none()
        };
        if !is_clear() {
            active.wait_long(&mut || {
                self.sweep_when_full(active);
                is_clear()
            });
        }
    }

    /// The poll of a wait for room, which gives the length that is left. Work tends to be complete in its
    /// order, so the whole list is only swept if none of the oldest is.
    fn sweep_when_full(&self, active: &Active) -> usize {
        let oldest: Vec<_> = (lock(&self.all).iter().take(TESTS_WHEN_FULL))
            .map(|(id, (_, entry))| (*id, entry.clone()))
            .collect();
        let mut has_shrunk = false;
        for (id, entry) in oldest {
            if entry
                .try_lock()
                .is_ok_and(|mut entry| entry.is_done(active))
            {
                has_shrunk |= lock(&self.all).remove(&id).is_some();
            }
        }
        if !has_shrunk {
            self.sweep(active);
        }
        self.awaits_any(active);
        lock(&self.all).len()
    }

    /// From within the condition of a wait: says that it is for any of the work on the list.
    fn awaits_any(&self, active: &Active) {
        if active.is_asked() {
            for (_, entry) in self.entries(|_, _| true) {
                if let Ok(entry) = entry.try_lock() {
                    entry.work.awaits(active);
                }
            }
        }
    }

    /// Lets MPI make progress, if some work is listed.
    pub(crate) fn test_newest(&self, active: &Active) {
        let newest = lock(&self.all)
            .values()
            .next_back()
            .map(|(_, entry)| entry.clone());
        if let Some(mut entry) = newest.as_ref().and_then(|entry| entry.try_lock().ok()) {
            entry.is_done(active);
        }
    }

    /// An id for new work, which need not be put on the list.
    #[inline]
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Adds `work` that this call has started, on the communicator whose context has this id.
    pub(crate) fn hold<W: Work>(&'static self, active: &Active, context: u64, work: W) -> Held<W> {
        self.hold_as(self.new_id(), active, context, work)
    }

    /// As [`Self::hold`], for work that has its `id` already.
    pub(crate) fn hold_as<W: Work>(
        &'static self,
        id: u64,
        active: &Active,
        context: u64,
        work: W,
    ) -> Held<W> {
        at_finalization(Stage::Work, complete_all);
        MEANWHILE.get_or_init(|| advance_exchanges);
        let (origin, group) = (Some(active.site), active.group.get());
        let entry = Arc::new(Mutex::new(Entry {
            origin,
            group,
            was_unwinding: thread::panicking(),
            reference: None,
            work,
        }));
        lock(&self.all).insert(id, (context, entry.clone()));
        Held {
            id,
            list: self,
            entry,
            is_left: false,
            on_one_thread: PhantomData,
        }
    }
}

/// The user's handle on some work. Dropping it [settles](Entry::settle) that.
pub(crate) struct Held<W: Work> {
    id: u64,
    list: &'static List,
    entry: Arc<Mutex<Entry<W>>>,
    is_left: bool,
    on_one_thread: PhantomData<*const ()>,
}

impl<W: Work> Held<W> {
    #[inline]
    pub(crate) fn get(&self) -> MutexGuard<'_, Entry<W>> {
        lock(&self.entry)
    }

    /// Leaves the work on its list, without waiting for it.
    pub(crate) fn leave(mut self) {
        self.is_left = true;
    }
}

impl<W: Work> Drop for Held<W> {
    fn drop(&mut self) {
        if !self.is_left && self.get().settle() {
            lock(&self.list.all).remove(&self.id);
        }
    }
}

/// A send, whose bytes go as soon as it is complete.
impl<B: Default + Send + 'static> Work for Owned<B> {
    fn is_done(&mut self, active: &Active) -> bool {
        let is_done = Owned::is_done(self, active);
        if is_done {
            *self.get_mut() = B::default();
        }
        is_done
    }

    fn first_requests(&mut self) -> Option<&mut Requests> {
        Some(self.requests())
    }
}
