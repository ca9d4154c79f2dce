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

/// Background work: some [`Owned`] buffers with their requests, and any steps that follow those.
pub(crate) trait Work: Send + 'static {
    /// Takes every step that needs no waiting, and says whether the work is complete.
    fn is_done(&mut self, active: &Active) -> bool;

    /// Called by a wait's condition, to [describe](Active::describe_wait) what the work is waiting for. It does not
    /// call MPI.
    fn describe_wait(&self, active: &Active) {
        active.describe_wait(|waiting_for| waiting_for.may_end = true);
    }

    /// The requests that must complete first. A sweep tests those of a whole list in one MPI call.
    fn first_requests(&mut self) -> Option<ToTest<'_>> {
        None
    }
}

pub(crate) struct Entry<W: ?Sized> {
    /// The call that started the work. `None` once the work is known to be complete.
    pub(super) origin: Option<Site>,
    /// The group of the call that started the work.
    group: Group,
    /// Whether the work was started by a destructor during a panic, which the user may yet catch.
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
    /// Notes that the `active` call has started the work anew.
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

    /// Starts the call at `site` that goes on with the work. `None` if the work is complete.
    #[inline]
    fn resume(&self, site: Site) -> Option<Active> {
        if_combining(site.what);
        let active = Active::resume(site, self.origin.filter(|_| !is_finalized())?);
        active.group.set(self.group);
        Some(active)
    }

    /// As [`Self::resume`], for a destructor or a callback. Those have no line of the user's, so they take the line
    /// that started the work.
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

    /// The user's `wait`, at `site`. After finalization there is nothing to wait for. It gives the call, which the
    /// caller keeps while it runs the user's code.
    #[inline]
    pub(crate) fn wait(&mut self, site: Site) -> Option<Active> {
        let active = self.resume(site)?;
        active.wait(|| self.is_done(&active));
        Some(active)
    }
}

/// A send as background work. Its buffer is freed as soon as the send is complete.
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
