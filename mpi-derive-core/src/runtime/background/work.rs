//! One piece of background work, and the calls that go on with it.

use crate::runtime::active::Active;
use crate::runtime::owned::Owned;
use crate::runtime::reference::Reference;
use crate::runtime::request::ToTest;
use crate::runtime::state::is_deadlocked;
use crate::runtime::user_code::if_combining;
use crate::runtime::waiting_for::Group;
use crate::sys::site::Site;
use crate::sys::state::is_finalized;
use std::cell::Cell;
use std::thread;

/// Some [`Owned`] buffers, and what is to be done with them.
pub(crate) trait Work: Send + 'static {
    /// Takes the steps that need no waiting, and says whether all is complete.
    fn is_done(&mut self, active: &Active) -> bool;

    /// From within the condition of a wait: says what the work [lacks](Active::describe_wait), without calling MPI.
    fn describe_wait(&self, active: &Active) {
        active.describe_wait(|waiting_for| waiting_for.may_end = true);
    }

    /// Requests without which it is not, so that a sweep can test those of a whole list in one call.
    fn first_requests(&mut self) -> Option<ToTest<'_>> {
        None
    }
}

pub(crate) struct Entry<W: ?Sized> {
    /// The call that started the work, unless that is known to be complete.
    pub(super) origin: Option<Site>,
    /// That call's group.
    group: Group,
    /// Whether the call that started the work was in a destructor during a panic, which the user may yet catch.
    pub(super) began_while_unwinding: bool,
    /// Keeps the work's communicator alive, if the user has freed it.
    pub(super) reference: Option<Reference>,
    pub(crate) work: W,
}

thread_local! {
    /// Whether this thread is testing requests under the lock of an entry.
    pub(super) static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn polling<R>(work: impl FnOnce() -> R) -> R {
    let outer = IS_POLLING.replace(true);
    let result = work();
    IS_POLLING.set(outer);
    result
}

impl<W: Work> Entry<W> {
    /// The entry of `work` that this call has started.
    pub(super) fn new(active: &Active, work: W) -> Self {
        Self {
            origin: Some(active.site),
            group: active.group.get(),
            began_while_unwinding: thread::panicking(),
            reference: None,
            work,
        }
    }
}

impl<W: Work + ?Sized> Entry<W> {
    /// Says that this call has started the work.
    #[inline]
    pub(crate) fn begin(&mut self, active: &Active) {
        (self.origin, self.group) = (Some(active.site), active.group.get());
        self.began_while_unwinding = thread::panicking();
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
    pub(super) fn clean_up(&self) -> Option<Active> {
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

    fn first_requests(&mut self) -> Option<ToTest<'_>> {
        Some(self.requests())
    }
}
