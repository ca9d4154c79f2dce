//! The proof that MPI is running and that this thread may call it.

use super::abort::abort;
use super::library;
use super::profile::{self, Usage};
use super::site::Site;
use super::state::{Library, is_finalized, lock};
pub(crate) use super::threads::Awaited;
use super::threads::{Record, Waiter};
use mpi::{Rank, Threading};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

/// One call of the user's, from its start to its end. Finalizing MPI meanwhile ends the job, as does
/// a call on a second thread under `Threading::Serialized`.
pub(crate) struct Active {
    pub(crate) library: &'static Library,
    pub(crate) site: Site,
    origin: Option<Site>,
    is_on_world: Cell<bool>,
    record: &'static Record,
    /// For the profile.
    since: Option<Instant>,
    bytes: Cell<usize>,
    /// The lowest of the communicator's ranks in the world, which tells the parts of a split apart.
    pub(super) group: Cell<Rank>,
    on_one_thread: PhantomData<*const ()>,
}

thread_local! {
    /// Set once this thread is known to be allowed to call MPI.
    static ADMITTED: Cell<Option<(&'static Library, &'static Record)>> = const { Cell::new(None) };
    static AT_THREAD_END: GiveBackRecord = const { GiveBackRecord };
}

struct GiveBackRecord;

impl Drop for GiveBackRecord {
    fn drop(&mut self) {
        ADMITTED
            .take()
            .inspect(|(_, record)| record.is_taken.store(false, Relaxed));
    }
}

/// Under `Threading::Serialized`, whether some thread is in a call.
static IS_OCCUPIED: AtomicBool = AtomicBool::new(false);

impl Active {
    /// Starts the call `what`. Panics if this thread may not call MPI now.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn enter(what: &'static str) -> Self {
        Self::at(Site::here(what), None)
    }

    /// As [`Self::enter`], for a call that may go on with what was started at `origin`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn at(site: Site, origin: Option<Site>) -> Self {
        let (library, record) = match ADMITTED.get() {
            Some(known) if !is_finalized() => known,
            _ => admit(site.what),
        };
        let depth = record.depth.load(Relaxed);
        record.depth.store(depth + 1, Relaxed);
        if library.threading == Threading::Serialized
            && depth == 0
            && IS_OCCUPIED.swap(true, Acquire)
        {
            overlapped(site);
        }
        Self {
            library,
            site,
            origin,
            is_on_world: Cell::new(false),
            record,
            since: library.settings.profile.then(Instant::now),
            bytes: Cell::new(0),
            group: Cell::new(0),
            on_one_thread: PhantomData,
        }
    }

    /// Says that the ranks that this call waits for are counted in the world.
    #[inline]
    pub(crate) fn set_on_world(&self, is_on_world: bool) {
        self.is_on_world.set(is_on_world);
    }

    #[inline]
    pub(crate) fn is_on_world(&self) -> bool {
        self.is_on_world.get()
    }

    /// Adds to the bytes that this rank has given the call.
    #[inline]
    pub(crate) fn count_bytes(&self, bytes: usize) {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
    }

    /// Runs `wait`, which blocks until other ranks do something, where the watchdog can see it.
    #[inline]
    pub(crate) fn waiting<R>(&self, awaited: Awaited, wait: impl FnOnce() -> R) -> R {
        let record = self.record;
        let [what, location] = self.site.address();
        let origin = self.origin.map_or(0, |origin| origin.address()[1]);
        let key = what.rotate_left(21)
            ^ location
            ^ origin.rotate_left(42)
            ^ usize::from(self.is_on_world());
        if record.waiter_key.load(Relaxed) != key {
            self.show(key);
        }
        self.now_awaits(awaited);
        let before = record.waits.load(Relaxed);
        record.waits.store(before | 1, Relaxed);
        let result = wait();
        // A wait inside another leaves the count odd.
        record.waits.store(before + 2, Relaxed);
        result
    }

    /// Changes whom the wait under way is for.
    #[inline]
    pub(crate) fn now_awaits(&self, awaited: Awaited) {
        self.record.awaited.store(awaited.0, Relaxed);
    }

    #[cold]
    fn add_to_profile(&self, since: Instant) {
        let (bytes, time, group) = (self.bytes.get() as u64, since.elapsed(), self.group.get());
        profile::add(
            self.site,
            Usage {
                calls: 1,
                bytes,
                time,
                group,
            },
        );
    }

    #[inline(never)]
    fn show(&self, key: usize) {
        let waiter = Waiter {
            site: self.site,
            origin: self.origin,
            is_on_world: self.is_on_world(),
        };
        *lock(&self.record.waiter) = Some(waiter);
        self.record.waiter_key.store(key, Relaxed);
    }
}

impl Drop for Active {
    #[inline]
    fn drop(&mut self) {
        let depth = self.record.depth.load(Relaxed) - 1;
        self.record.depth.store(depth, Relaxed);
        if self.library.threading == Threading::Serialized && depth == 0 {
            IS_OCCUPIED.store(false, Release);
        }
        if let Some(since) = self.since {
            self.add_to_profile(since);
        }
    }
}

#[cold]
#[track_caller]
fn admit(what: &str) -> (&'static Library, &'static Record) {
    let known = (library::admit(what, Threading::Serialized), Record::take());
    ADMITTED.set(Some(known));
    _ = AT_THREAD_END.try_with(|_| ());
    known
}

#[cold]
fn overlapped(site: Site) -> ! {
    abort(format_args!(
        "called {site} while another thread was in a call; under `Threading::Serialized`, take turns \
         with a lock, or initialize with `Threading::Multiple`"
    ))
}
