//! The lists that own background work until it is complete.

use super::work::{Entry, Work, polling};
use crate::runtime::active::Active;
use crate::runtime::request::Requests;
use crate::sys::state::lock;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub(in crate::runtime) type Shared = Arc<Mutex<Entry<dyn Work>>>;

/// A list of work of one kind.
pub(crate) struct List {
    /// The most entries at once, as MPICH aborts when it runs out of requests. `None` for work that is started
    /// again and again, and so stays on the list for as long as it has a handle.
    pub(super) most: Option<usize>,
    /// The list's least length since its last sweep.
    pub(super) shortest: AtomicUsize,
    next_id: AtomicU64,
    /// The entries by id, and so by age. Each has the id of its communicator's context.
    pub(in crate::runtime) all: Mutex<BTreeMap<u64, (u64, Shared)>>,
}

pub(crate) static REDUCTIONS: List = List::new(Some(8192));
pub(crate) static SENDS: List = List::new(Some(65_536));
/// Long messages of halos, which a neighbour did not take during their exchange.
pub(crate) static BODIES: List = List::new(Some(8192));
pub(crate) static EXCHANGES: List = List::new(None);

impl List {
    const fn new(most: Option<usize>) -> Self {
        Self {
            most,
            shortest: AtomicUsize::new(0),
            next_id: AtomicU64::new(0),
            all: Mutex::new(BTreeMap::new()),
        }
    }

    /// The entries that are `wanted`, by their context and themselves. They are cloned out, as no MPI call may be
    /// made under the list's lock: MPI's callbacks take that lock too.
    pub(super) fn entries(&self, wanted: impl Fn(u64, &Shared) -> bool) -> Vec<(u64, Shared)> {
        let all = lock(&self.all);
        let chosen = all
            .iter()
            .filter(|(_, (context, entry))| wanted(*context, entry));
        chosen
            .map(|(id, (_, entry))| (*id, entry.clone()))
            .collect()
    }

    /// Removes the complete entries, and gives the number that are left.
    pub(crate) fn sweep(&self, active: &Active) -> usize {
        let all = self.entries(|_, entry| self.most.is_some() || Arc::strong_count(entry) == 1);
        let mut free = Vec::from_iter(
            (all.iter()).filter_map(|(id, entry)| Some((id, entry.try_lock().ok()?))),
        );
        let firsts = free
            .iter_mut()
            .filter_map(|(_, entry)| entry.work.first_requests());
        polling(|| Requests::test_all(active, firsts.map(|first| first.0).collect()));
        for (id, mut entry) in free {
            let is_worth_asking = entry
                .work
                .first_requests()
                .is_none_or(|first| first.0.is_empty());
            if is_worth_asking && entry.is_done(active) {
                lock(&self.all).remove(id);
            }
        }
        lock(&self.all).len()
    }

    /// How many entries the list has, of which some may be complete.
    pub(crate) fn len(&self) -> usize {
        lock(&self.all).len()
    }

    /// The id for new work, whether or not that work is then added to the list.
    #[inline]
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }
}
