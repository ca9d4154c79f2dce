//! Requests that the user holds, and may forget.
//!
//! They are completed at finalization, as MPICH hangs the other ranks on one that never is. Reductions
//! are also completed before their communicator is freed, on which Open MPI would crash.

use super::abort::{if_combining, if_panicking};
use super::active::Active;
use super::library::{Stage, at_finalization};
use super::site::Site;
use super::state::{is_finalized, lock};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// Past this many in a list, adding one completes those that are ready. MPI's progress takes time for
/// each that it still has.
const MANY: usize = 64;

/// Some requests, with what they use.
pub(crate) trait Outstanding: Send + 'static {
    /// The call that started them, unless they are known to be complete.
    fn origin(&self) -> Option<Origin>;

    /// Whether they are all complete, after waiting for that if `block` is set.
    fn advance(&mut self, active: &Active, block: bool) -> bool;
}

/// A call that has returned, but whose requests go on.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) site: Site,
    group: mpi::Rank,
}

impl Origin {
    #[inline]
    pub(crate) fn of(active: &Active) -> Self {
        Self {
            site: active.site,
            group: active.group.get(),
        }
    }

    /// Starts the call at `site`, which goes on with this one.
    #[inline]
    pub(crate) fn resume(self, site: Site) -> Active {
        self.enter(site, Some(self.site))
    }

    /// Starts a new call at `site`, on the same communicator.
    #[inline]
    #[track_caller]
    pub(crate) fn again(self, site: Site) -> Active {
        self.enter(site, None)
    }

    #[inline]
    #[track_caller]
    fn enter(self, site: Site, origin: Option<Site>) -> Active {
        if_combining(site.what);
        let active = Active::at(site, origin);
        active.group.set(self.group);
        active
    }
}

type Work = Arc<Mutex<dyn Outstanding>>;

/// Requests of one kind.
pub(crate) struct List {
    /// The most that MPI has at once. MPICH aborts when it runs out of requests.
    most: usize,
    /// By age, each with the id of its communicator's context.
    all: Mutex<BTreeMap<u64, (u64, Work)>>,
}

pub(crate) static EXCHANGES: List = List::new(usize::MAX);

/// Advances `work`, in a call whose `site` may follow from that of the start.
#[inline]
fn advance(work: &mut dyn Outstanding, site: impl FnOnce(Site) -> Site, block: bool) -> bool {
    match work.origin() {
        Some(origin) if !is_finalized() => work.advance(&origin.resume(site(origin.site)), block),
        _ => true,
    }
}

/// A destructor or a callback has no line of the user's, so it takes that of the start.
fn clean_up(start: Site) -> Site {
    Site {
        what: "the clean-up of the call",
        ..start
    }
}

impl List {
    const fn new(most: usize) -> Self {
        Self {
            most,
            all: Mutex::new(BTreeMap::new()),
        }
    }

    /// Completes those whose context is `wanted`. No MPI call is made under the list's lock, as
    /// MPI's callbacks take it too.
    pub(super) fn complete(&self, wanted: impl Fn(u64) -> bool) {
        let chosen = |(context, work): &(u64, Work)| wanted(*context).then(|| work.clone());
        let all: Vec<Work> = lock(&self.all).values().filter_map(chosen).collect();
        all.iter()
            .for_each(|work| _ = advance(&mut *lock(work), clean_up, true));
    }

    /// Adds requests on the communicator whose context has this id.
    pub(crate) fn hold<W: Outstanding>(&'static self, context: u64, work: W) -> Held<W> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        at_finalization(Stage::Requests, || {
            [&EXCHANGES].iter().for_each(|list| list.complete(|_| true))
        });
        let (id, work) = (NEXT.fetch_add(1, Relaxed), Arc::new(Mutex::new(work)));
        lock(&self.all).insert(id, (context, work.clone()));
        Held {
            id,
            list: self,
            work: Some(work),
            on_one_thread: PhantomData,
        }
    }
}

/// The user's hold on some requests. Dropping it waits for them, and forgetting it leaves them on their list.
pub(crate) struct Held<W: Outstanding> {
    id: u64,
    list: &'static List,
    work: Option<Arc<Mutex<W>>>,
    on_one_thread: PhantomData<*const ()>,
}

impl<W: Outstanding> Held<W> {
    #[inline]
    pub(crate) fn get(&self) -> MutexGuard<'_, W> {
        lock(self.work.as_ref().expect("only `leave` takes the work"))
    }

    /// Whether the requests are complete, after waiting for that if `block` is set. After
    /// finalization they are.
    #[inline]
    pub(crate) fn advance(&self, site: Site, block: bool) -> bool {
        if_combining(site.what);
        advance(&mut *self.get(), |_| site, block)
    }

    /// Waits for the requests, in a destructor.
    #[inline]
    pub(crate) fn settle(&self) {
        let mut work = self.get();
        if let Some(origin) = work.origin()
            && !advance(&mut *work, clean_up, false)
        {
            // The other ranks may be waiting for something else that this one will now never do.
            if_panicking(format_args!("during {}", origin.site));
            advance(&mut *work, clean_up, true);
        }
    }

    /// Leaves the requests on their list, without leaking them.
    #[cfg(feature = "merge")]
    pub(crate) fn leave(mut self) {
        self.work = None;
    }
}

impl<W: Outstanding> Drop for Held<W> {
    fn drop(&mut self) {
        if self.work.is_some() {
            self.settle();
            lock(&self.list.all).remove(&self.id);
        }
    }
}
