//! How a communicator's ranks are spread over nodes.

use super::arena::{Arena, RANGE, TABLE};
use super::mapping;
use super::slots::{SLOT, Slots};
use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::owned::Owned;
use crate::runtime::private::Private;
use crate::runtime::team::Team;
use mpi::Rank;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most communicators of one process that have slots. As many may have an arena.
const MOST: usize = 64;

static LIVE: AtomicUsize = AtomicUsize::new(0);

/// This rank's node.
pub(crate) struct Node {
    pub(crate) slots: Slots,
    /// `None` if the communicator has no other node.
    pub(crate) across: Option<Across>,
}

/// How this rank reaches the other nodes. Nodes are numbered in the order of their first ranks.
pub(crate) struct Across {
    /// The team of the ranks that have the same place on their nodes as this rank has on its own.
    pub(crate) lane: Team,
    /// Each rank's node.
    pub(crate) node_of: Vec<usize>,
    /// Whether the ranks of each node are consecutive.
    pub(crate) in_blocks: bool,
    /// Whether all nodes have the same number of ranks.
    pub(crate) is_even: bool,
}

/// Collective: a communicator of the ranks on this node. `None` on every rank if any of them shouldn't use shared
/// memory, or has the [`MOST`] mappings of the kind that is wanted. This rank has `live` of them.
fn ranks_of_node(comm: &Comm, live: usize) -> Option<Private> {
    let settings = &comm.active.settings;
    let may = settings.shared_memory && live < MOST;
    let [may, is_real] = comm.all_min([may, settings.test_node.is_none()].map(i32::from));
    if may == 0 {
        return None;
    }
    let local = Private::node(comm)?;
    if is_real == 1 {
        return Some(local);
    }
    let [first] = local.comm(comm.active).all_min([comm.rank]);
    Private::split(
        comm,
        first << 8 | i32::from(settings.test_node.unwrap_or(0)),
    )
}

/// Collective: sets up the arena of each node. `None` on all the ranks of a node that can't or shouldn't have one. It
/// blocks inside MPI, so all ranks must be known to have come.
#[cold]
pub(in crate::runtime) fn find_arena(comm: &Comm) -> Option<Arc<Arena>> {
    let local = ranks_of_node(comm, Arena::live())?;
    let local = Some(local.comm(comm.active)).filter(|local| local.size > 1)?;
    let mapping = mapping::share(&local, c"mpi-derive-links", RANGE, TABLE)?;
    let ranks = local.all_gather(comm.rank);
    Some(Arena::new(mapping, ranks, local.index()))
}

impl Node {
    /// Collective: finds the nodes and sets up their shared memory. `None` on every rank if any of them can't or
    /// shouldn't use shared memory.
    #[cold]
    pub(in crate::runtime) fn find(active: &Active, channel: &Arc<Private>) -> Option<Self> {
        let comm = channel.comm(active);
        // What follows blocks inside MPI, so all ranks must be here first.
        channel.group.checks.start();
        Owned::barrier(&comm).wait(&comm);
        channel.group.checks.complete();
        let local = ranks_of_node(&comm, LIVE.load(Relaxed))?;
        let local = local.comm(active);
        let memory = mapping::share(&local, c"mpi-derive", SLOT, SLOT).map(|slots| slots.memory);
        let [first] = local.all_min([comm.rank]);

        let firsts = comm.all_gather(if memory.is_some() { first } else { -1 });
        let mut nodes = BTreeMap::<Rank, Vec<Rank>>::new();
        (0..)
            .zip(&firsts)
            .for_each(|(rank, first)| nodes.entry(*first).or_default().push(rank));
        let memory = memory.filter(|_| !nodes.contains_key(&-1) && nodes.len() < comm.len())?;

        let across = (nodes.len() > 1).then(|| {
            let lane: Vec<Rank> = nodes
                .values()
                .filter_map(|ranks| ranks.get(local.index()).copied())
                .collect();
            let (own, names) = (
                lane.iter().position(|rank| *rank == comm.rank),
                Vec::from_iter(nodes.keys()),
            );
            Across {
                lane: Team::of(lane, own.unwrap_or(0)),
                node_of: firsts
                    .iter()
                    .map(|first| names.partition_point(|name| *name < first))
                    .collect(),
                in_blocks: firsts.is_sorted(),
                is_even: nodes.values().all(|ranks| ranks.len() == local.len()),
            }
        });
        let slots = Slots::new(
            memory,
            nodes.remove(&first)?,
            local.index(),
            across.is_none(),
            channel.clone(),
        );
        LIVE.fetch_add(1, Relaxed);
        Some(Self { slots, across })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
    }
}
