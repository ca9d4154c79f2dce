//! The lists that own background work until it is complete.

use super::work::{Entry, Work, polling};
use crate::runtime::active::Active;
use crate::runtime::request::Requests;
use crate::sys::state::lock;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub(in crate::runtime) type Shared = Arc<Mutex<Entry<dyn Work>>>;

/// Work of one kind.
pub(crate) struct List {
    /// The most that is in flight at once. MPICH aborts when it runs out of requests. Without a limit,
    /// the work is used again, and stays on the list for as long as it has a handle.
    pub(super) most: Option<usize>,
    /// Its least length since the last sweep.
    pub(super) shortest: AtomicUsize,
    next_id: AtomicU64,
    /// By id, and so by age, each with the id of its communicator's context.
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

    /// Those whose context is `wanted`. No MPI call is made under the list's lock, as MPI's callbacks take it too.
    pub(super) fn entries(&self, wanted: impl Fn(u64, &Shared) -> bool) -> Vec<(u64, Shared)> {
        let all = lock(&self.all);
        let chosen = all
            .iter()
            .filter(|(_, (context, entry))| wanted(*context, entry));
        chosen
            .map(|(id, (_, entry))| (*id, entry.clone()))
            .collect()
    }

    /// Takes what is complete off the list, and gives the length that is left.
    pub(super) fn sweep(&self, active: &Active) -> usize {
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

    /// An id for new work, which need not be put on the list.
    #[inline]
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }
}
