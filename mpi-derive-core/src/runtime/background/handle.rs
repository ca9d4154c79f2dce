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

/// How long a destructor waits for a rank that may itself be waiting for this one, before it leaves the work.
const PATIENCE: Duration = Duration::from_secs(2);

/// `None` outside `run`. Once a destructor has given up, those that follow don't wait until this time.
static PATIENT_FROM: Mutex<Option<Instant>> = Mutex::new(None);

/// From now on, destructors only wait for a while. What they leave stays on its list.
pub(crate) fn limit_the_wait_of_destructors() {
    *lock(&PATIENT_FROM) = Some(Instant::now());
}

impl List {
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
        let entry = Arc::new(Mutex::new(Entry::new(active, work)));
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

impl<W: Work> Entry<W> {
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
