//! The user's handle on background work, and how long its destructor waits.

use super::completion::complete_all;
use super::list::List;
use super::progress::advance_exchanges;
use super::work::{Entry, Work};
use crate::runtime::active::Active;
use crate::runtime::finalization::{Stage, at_finalization};
use crate::runtime::wait::MEANWHILE;
use crate::sys::abort::if_panicking;
use crate::sys::state::lock;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// How long a destructor waits under `run`. The awaited rank may itself be waiting for this one.
const DROP_TIMEOUT: Duration = Duration::from_secs(2);

/// The time from which destructors wait again. Once one has timed out, the next ones don't wait for a while. `None`
/// outside `run`, where destructors wait without a limit.
static DESTRUCTORS_WAIT_FROM: Mutex<Option<Instant>> = Mutex::new(None);

/// From now on, a destructor waits at most [`DROP_TIMEOUT`]. Work that it gives up on stays on its list.
pub(crate) fn limit_the_wait_of_destructors() {
    *lock(&DESTRUCTORS_WAIT_FROM) = Some(Instant::now());
}

impl List {
    /// Adds `work` that the `active` call has started. `context` is the id of its communicator's context, or
    /// `u64::MAX` if freeing that communicator need not wait for the work.
    pub(crate) fn add<W: Work>(&'static self, active: &Active, context: u64, work: W) -> Handle<W> {
        self.add_with_id(self.new_id(), active, context, work)
    }

    /// As [`Self::add`], for work that has its `id` already.
    pub(crate) fn add_with_id<W: Work>(
        &'static self,
        id: u64,
        active: &Active,
        context: u64,
        work: W,
    ) -> Handle<W> {
        at_finalization(Stage::Work, complete_all);
        MEANWHILE.get_or_init(|| advance_exchanges);
        let entry = Arc::new(Mutex::new(Entry::new(active, work)));
        lock(&self.all).insert(id, (context, entry.clone()));
        Handle {
            id,
            list: self,
            entry,
            is_detached: false,
            on_one_thread: PhantomData,
        }
    }
}

/// The user's handle on some work. Dropping it [waits](Entry::wait_in_destructor) for the work.
pub(crate) struct Handle<W: Work> {
    id: u64,
    list: &'static List,
    entry: Arc<Mutex<Entry<W>>>,
    is_detached: bool,
    on_one_thread: PhantomData<*const ()>,
}

impl<W: Work> Handle<W> {
    #[inline]
    pub(crate) fn get(&self) -> MutexGuard<'_, Entry<W>> {
        lock(&self.entry)
    }

    /// Drops the handle without waiting. The work stays on its list.
    pub(crate) fn detach(mut self) {
        self.is_detached = true;
    }
}

impl<W: Work> Drop for Handle<W> {
    fn drop(&mut self) {
        if !self.is_detached && self.get().wait_in_destructor() {
            lock(&self.list.all).remove(&self.id);
        }
    }
}

impl<W: Work> Entry<W> {
    /// Waits in a destructor, and says whether the work is complete. Under `run` the wait has a time limit, as
    /// `run` only sees the job's `Err` once the job's locals have been dropped.
    #[inline]
    pub(crate) fn wait_in_destructor(&mut self) -> bool {
        let Some(active) = self.clean_up().filter(|active| !self.is_done(active)) else {
            return true;
        };
        // If this thread has panicked since the work began, the other ranks may be waiting for a call that it will
        // never make.
        if !self.began_while_unwinding {
            let origin = active.origin.unwrap_or(active.site);
            if_panicking(format_args!("during {origin}"));
        }
        let (start, from) = (Instant::now(), *lock(&DESTRUCTORS_WAIT_FROM));
        if from.is_none_or(|from| from <= start) {
            let gives_up = || from.is_some() && start.elapsed() > DROP_TIMEOUT;
            active.wait(|| {
                active.describe_wait(|waiting_for| waiting_for.may_end |= from.is_some());
                self.is_done(&active) || gives_up()
            });
            if self.origin.is_some() {
                *lock(&DESTRUCTORS_WAIT_FROM) = Some(Instant::now() + DROP_TIMEOUT);
            }
        }
        self.origin.is_none()
    }
}
