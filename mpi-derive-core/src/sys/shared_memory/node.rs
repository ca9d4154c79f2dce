//! How a communicator's ranks are spread over nodes.

use super::slots::Slots;
use crate::sys::comm::communicator::Comm;
use crate::sys::comm::private::Private;
use std::env;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most communicators of one process that have shared memory.
const MOST: usize = 64;

static LIVE: AtomicUsize = AtomicUsize::new(0);

/// This rank's node.
pub(crate) struct Node {
    pub(crate) slots: Slots,
    /// `None` if the communicator has no other node.
    pub(crate) across: Option<Across>,
}

/// The way to the other nodes.
pub(crate) struct Across {
    /// The ranks that have this one's place on their nodes, in the order of the nodes' first ranks.
    pub(crate) lane: Private,
    /// Whether the ranks of each node are consecutive.
    pub(crate) in_blocks: bool,
    /// Whether all nodes have the same number of ranks.
    pub(crate) is_even: bool,
}

impl Node {
    /// Collective. `None` on every rank if any of them can't or shouldn't use shared memory.
    #[cold]
    pub(in crate::sys) fn find(comm: &Comm) -> Option<Self> {
        let is_off = env::var_os("MPI_DERIVE_SHARED_MEMORY").is_some_and(|value| value == "0");
        if !comm.on_all(!is_off && LIVE.load(Relaxed) < MOST) {
            return None;
        }
        let local = Private::node(comm)?;
        let local = local.comm();
        let slots = Slots::new(&local);
        // The largest of some numbers is the negative of the least of their negatives.
        let [first, minus_last] = local.all_min([comm.rank, -comm.rank]);
        let is_block = -minus_last - first + 1 == local.size;
        let own = [
            slots.is_some().into(),
            is_block.into(),
            local.size,
            -local.size,
        ];
        let [has_slots, in_blocks, fewest, minus_most] = comm.all_min(own);
        let slots = slots.filter(|_| has_slots == 1 && -minus_most > 1)?;
        let across = match fewest == comm.size {
            true => None,
            false => Some(Across {
                lane: Private::split(comm, local.rank, first)?,
                in_blocks: in_blocks == 1,
                is_even: fewest == -minus_most,
            }),
        };
        LIVE.fetch_add(1, Relaxed);
        Some(Self { slots, across })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
    }
}
