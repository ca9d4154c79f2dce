//! This rank's time in each site, under `MPI_DERIVE_PROFILE`.

use crate::sys::site::Site;
use crate::sys::state::lock;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) calls: u64,
    pub(crate) bytes: u64,
    pub(crate) time: Duration,
    /// The lowest rank in the world of the last communicator that the site was used on.
    pub(crate) group: mpi::Rank,
}

static SITES: Mutex<BTreeMap<[usize; 2], (Site, Usage)>> = Mutex::new(BTreeMap::new());

impl Usage {
    fn add(&mut self, more: Self) {
        self.calls += more.calls;
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.time += more.time;
        self.group = more.group;
    }
}

pub(super) fn add(site: Site, more: Usage) {
    let mut sites = lock(&SITES);
    let (_, usage) = sites
        .entry(site.address())
        .or_insert((site, Usage::default()));
    usage.add(more);
}

/// Takes the usage so far, by the text of each site.
pub(crate) fn take() -> BTreeMap<String, Usage> {
    let mut all = BTreeMap::<String, Usage>::new();
    for (site, usage) in mem::take(&mut *lock(&SITES)).into_values() {
        all.entry(site.to_string()).or_default().add(usage);
    }
    all
}
