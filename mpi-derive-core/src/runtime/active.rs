//! The proof that MPI is running and that this thread may call it.

use super::profile::{self, Usage};
use super::settings::{SETTINGS, Settings};
use super::state::{CALLS, IS_DEADLOCKED, is_deadlocked};
use super::waiting_for::{Group, WaitingFor};
use super::{exit, finalization};
use crate::packed::digest::digest_of_text;
use crate::sys::abort::abort;
use crate::sys::library;
use crate::sys::site::Site;
use crate::sys::state::{Library, is_finalized, note_movement};
use mpi::Threading;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::time::Instant;

/// One call of the user's, from its start to its end. Finalizing MPI or exiting meanwhile ends the
/// job, as does a call on a second thread under `Threading::Serialized`.
pub(crate) struct Active {
    pub(crate) library: &'static Library,
    pub(crate) settings: &'static Settings,
    pub(crate) site: Site,
    /// A digest of the call's name, which the compiler works out.
    pub(crate) method: u64,
    /// For a `wait` or a `test`, the earlier call that started the work.
    pub(super) origin: Option<Site>,
    pub(super) group: Cell<Group>,
    /// `Some` while a wait's condition is being asked to describe what it is waiting for.
    pub(super) waiting_for: RefCell<Option<Box<WaitingFor>>>,
    has_met: Cell<bool>,
    /// When the call began, if the profile is on. This and `bytes` are only for the profile.
    since: Option<Instant>,
    bytes: Cell<usize>,
    on_one_thread: PhantomData<*const ()>,
}

thread_local! {
    /// Set once this thread is known to be allowed to call MPI.
    static ADMITTED: Cell<Option<(&'static Library, &'static Settings)>> = const { Cell::new(None) };
    /// How many of the process's [`CALLS`] are this thread's.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

impl Active {
    /// Starts the call `what`. Panics if this thread may not call MPI now.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn enter(what: &'static str) -> Self {
        Self::new(Site::here(what), digest_of_text(what), None)
    }

    /// As [`Self::enter`], for a call that starts nothing new, but goes on with the work that was started at
    /// `origin`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn resume(site: Site, origin: Site) -> Self {
        Self::new(site, 0, Some(origin))
    }

    #[inline(always)]
    #[track_caller]
    fn new(site: Site, method: u64, origin: Option<Site>) -> Self {
        let (library, settings) = match ADMITTED.get() {
            Some(known) if !is_finalized() => known,
            _ => admit(site.what),
        };
        let own_calls = DEPTH.replace(DEPTH.get() + 1);
        if count_calls(settings, 1) != own_calls && settings.threading == Threading::Serialized {
            overlapped(site);
        }
        Self {
            library,
            settings,
            site,
            method,
            origin,
            group: Cell::default(),
            waiting_for: RefCell::new(None),
            has_met: Cell::new(false),
            since: settings.profile.then(Instant::now),
            bytes: Cell::new(0),
            on_one_thread: PhantomData,
        }
    }

    /// Polls a wait's condition once. Gives what the wait is still waiting for, or `None` if it has ended.
    pub(super) fn poll_and_describe(
        &self,
        is_done: &mut dyn FnMut() -> bool,
    ) -> Option<WaitingFor> {
        self.waiting_for.replace(Some(Box::new(WaitingFor {
            name: self.group.get().name,
            may_end: self.has_met.get(),
            ..WaitingFor::default()
        })));
        let is_done = is_done();
        self.waiting_for
            .take()
            .filter(|_| !is_done)
            .map(|waiting_for| *waiting_for)
    }

    /// Called by a wait's condition, to add to the description of what it is waiting for. `add` only runs if that
    /// description is being asked for.
    #[inline]
    pub(crate) fn describe_wait(&self, add: impl FnOnce(&mut WaitingFor)) {
        if let Some(waiting_for) = &mut *self.waiting_for.borrow_mut() {
            add(waiting_for);
        }
    }

    /// Notes that the job is deadlocked and about to be ended. Destructors stop waiting, and this thread's
    /// next call never returns, so that it starts nothing for which other ranks wait.
    pub(crate) fn note_deadlock(&self) {
        IS_DEADLOCKED.store(true, Relaxed);
        ADMITTED.set(None);
    }

    /// Whether a wait's condition is being asked to [describe](Self::describe_wait) what it is waiting for.
    #[inline]
    pub(crate) fn is_describing_wait(&self) -> bool {
        self.waiting_for.borrow().is_some()
    }

    /// Notes that every rank which this call needs has come to it. From here on its waits may be slow, but can't be
    /// a deadlock.
    #[inline]
    pub(crate) fn note_meeting(&self) {
        self.has_met.set(true);
    }

    /// Adds to the bytes that this rank has given the call.
    #[inline]
    pub(crate) fn count_bytes(&self, bytes: usize) {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
    }

    /// Runs `work`, and then counts `bytes` for the call in place of whatever the steps of `work` have added.
    pub(crate) fn counting_only<R>(&self, bytes: usize, work: impl FnOnce() -> R) -> R {
        let result = work();
        self.bytes.set(bytes);
        result
    }

    #[cold]
    fn add_to_profile(&self, since: Instant) {
        let usage = Usage {
            calls: 1,
            bytes: self.bytes.get() as u64,
            time: since.elapsed(),
            group: self.group.get().lowest,
        };
        profile::add(self.site, usage);
    }
}

impl Drop for Active {
    #[inline]
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        count_calls(self.settings, -1);
        if let Some(since) = self.since {
            self.add_to_profile(since);
        }
    }
}

/// Changes the number of [`CALLS`], and gives the number before the change.
#[inline(always)]
fn count_calls(settings: &Settings, change: isize) -> usize {
    if matches!(
        settings.threading,
        Threading::Serialized | Threading::Multiple
    ) {
        // Another thread may be in a long wait, and must not take this process for stuck.
        note_movement();
        return CALLS.fetch_add(change as usize, AcqRel);
    }
    // At these threading levels only one thread gets here. A locked instruction would show in the time of a short
    // call.
    let before = CALLS.load(Relaxed);
    CALLS.store(before.wrapping_add_signed(change), Relaxed);
    before
}

#[cold]
#[track_caller]
fn admit(what: &str) -> (&'static Library, &'static Settings) {
    while is_deadlocked() {
        std::thread::park();
    }
    let library = library::admit(what, Threading::Serialized);
    let settings = SETTINGS.get_or_init(|| Settings::read(library.world_rank));
    finalization::register();
    exit::watch();
    ADMITTED.set(Some((library, settings)));
    (library, settings)
}

#[cold]
fn overlapped(site: Site) -> ! {
    abort(format_args!(
        "called {site} while another thread was in a call; under `Threading::Serialized`, take turns \
         with a lock, or initialize with `Threading::Multiple`"
    ))
}
