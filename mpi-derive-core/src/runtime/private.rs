//! Communicators of our own, on which no receive of the user's can match our messages.

use super::active::Active;
use super::comm::Comm;
use super::finalization::{Stage, at_finalization};
use super::shared_memory::arena::Arena;
use super::tags::Tags;
use super::waiting_for::{CommName, Group};
use crate::sys::state::{is_finalized, lock};
use mpi::ffi::{self, MPI_Comm};
use mpi::{Rank, Tag, Threading};
use std::ffi::c_int;
use std::mem;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

static LIVE: AtomicUsize = AtomicUsize::new(0);
/// How many communicators this process has made as their rank 0. The count gives each a name.
static MADE: AtomicI32 = AtomicI32::new(0);

/// A communicator that is freed when it is dropped. Making one is collective, and gives `None` on
/// every rank if MPI has none left: MPICH has about 2,000.
pub(crate) struct Private {
    pub(super) raw: MPI_Comm,
    rank: Rank,
    /// The world's number for each of its ranks.
    in_world: Vec<Rank>,
    pub(super) group: Group,
    tags: Mutex<Tags>,
    /// The shared memory for the links of this channel's halos. It is set with the first halo.
    pub(super) arena: OnceLock<Option<Arc<Arena>>>,
}

// SAFETY: the handle is only used through a `Comm`, which proves that its thread may call MPI (I4). It is freed
// with the user's communicator or halo, which stay on such a thread.
unsafe impl Send for Private {}
// SAFETY: as for `Send`.
unsafe impl Sync for Private {}

impl Private {
    /// A communicator with the ranks of `parent`. It is made by a split, as `MPI_Comm_dup` would run the callbacks
    /// of the user's attributes, and may copy hints that our messages break, such as `mpi_assert_allow_overtaking`.
    pub(crate) fn duplicate(parent: &Comm) -> Option<Self> {
        let mut made = Self::split(parent, 0)?;
        made.group.checks = parent.tally_of_checks(made.group.name);
        Some(made)
    }

    /// A communicator of the ranks on this node, in their order.
    pub(super) fn node(parent: &Comm) -> Option<Self> {
        Self::create(parent, Split::ByNode)
    }

    /// A communicator of the ranks that pass this `color`, in their order.
    pub(super) fn split(parent: &Comm, color: c_int) -> Option<Self> {
        Self::create(parent, Split::ByColor(color))
    }

    fn create(parent: &Comm, split: Split) -> Option<Self> {
        let is_possible = parent.active.settings.threading < Threading::Multiple
            || parent.on_all(alone(parent.active).is_some());
        let made = is_possible
            .then(|| Self::try_create(parent, split))
            .flatten();
        let number = match parent.rank {
            0 => MADE.fetch_add(1, Relaxed),
            _ => i32::MAX,
        };
        let [everywhere, number] = parent.all_min([i32::from(made.is_some()), number]);
        let mut made = made.filter(|_| everywhere == 1)?;
        made.in_world = (made.comm(parent.active)).all_gather(parent.active.library.world_rank);
        made.group = Group {
            lowest: *made.in_world.iter().min()?,
            name: (parent.lineage()).unwrap_or(CommName(2 + u64::from(number as u32))),
            ..Group::default()
        };
        Some(made)
    }

    /// Splits `parent`, or gives `None` if that fails on this rank. MPI reports a failure to the parent's error
    /// handler, which by default ends the job. So we replace the handler for a moment, unless another thread may be
    /// using it.
    fn try_create(parent: &Comm, split: Split) -> Option<Self> {
        let may_swap = parent.active.settings.threading < Threading::Multiple;
        // SAFETY: a constant of the library.
        let mut raw = unsafe { ffi::RSMPI_COMM_NULL };
        let mut split_parent = || match split {
            // SAFETY: the parent is live (I5), and the call only writes the handle.
            Split::ByColor(color) => unsafe {
                ffi::MPI_Comm_split(parent.raw, color, parent.rank, &mut raw)
            },
            // SAFETY: likewise.
            Split::ByNode => unsafe {
                ffi::MPI_Comm_split_type(
                    parent.raw,
                    ffi::RSMPI_COMM_TYPE_SHARED,
                    parent.rank,
                    ffi::RSMPI_INFO_NULL,
                    &mut raw,
                )
            },
        };
        let code = if may_swap {
            with_errors_returned(parent, split_parent)
        } else {
            split_parent()
        };
        if code != 0 {
            return None;
        }
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the split has succeeded, so the new communicator is live.
        unsafe { call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN)) };
        // SAFETY: likewise, and the call only writes the rank.
        unsafe { call!(MPI_Comm_rank(raw, &mut rank)) };
        // SAFETY: likewise, and the call only writes the size.
        unsafe { call!(MPI_Comm_size(raw, &mut size)) };
        LIVE.fetch_add(1, Relaxed);
        Some(Self {
            raw,
            rank,
            in_world: vec![0; size as usize],
            group: Group::default(),
            tags: Mutex::default(),
            arena: OnceLock::new(),
        })
    }

    /// How many private communicators this process has.
    pub(super) fn live() -> usize {
        LIVE.load(Relaxed)
    }

    pub(crate) fn arena(&self) -> Option<&Arc<Arena>> {
        self.arena.get()?.as_ref()
    }

    #[inline]
    pub(crate) fn comm<'a>(&'a self, active: &'a Active) -> Comm<'a> {
        active.group.set(self.group);
        Comm {
            raw: self.raw,
            active,
            rank: self.rank,
            size: self.in_world.len() as Rank,
            in_world: &self.in_world,
        }
    }
}

enum Split {
    ByNode,
    ByColor(c_int),
}

/// Runs `work` while MPI's calls on `comm` return their errors, and then puts the user's error handler back.
fn with_errors_returned(comm: &Comm, work: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: a handle is an integer or a pointer, which may be zero.
    let mut handler = unsafe { mem::zeroed() };
    // SAFETY: the communicator is live (I5), and the call only writes the handle.
    unsafe { call!(MPI_Comm_get_errhandler(comm.raw, &mut handler)) };
    // SAFETY: the communicator is live, and the handler is predefined.
    unsafe { call!(MPI_Comm_set_errhandler(comm.raw, ffi::RSMPI_ERRORS_RETURN)) };
    let code = work();
    // SAFETY: both handles are live.
    unsafe { call!(MPI_Comm_set_errhandler(comm.raw, handler)) };
    // SAFETY: this frees the reference that `MPI_Comm_get_errhandler` gave us.
    unsafe { call!(MPI_Errhandler_free(&mut handler)) };
    code
}

/// A new communicator of this rank alone, if this process can have another. It is split from a private one, whose
/// errors are returned, and which no other thread uses meanwhile.
pub(super) fn alone(active: &Active) -> Option<Private> {
    static PARENT: Mutex<Option<Private>> = Mutex::new(None);
    at_finalization(Stage::Probe, || *lock(&PARENT) = None);
    let mut parent = lock(&PARENT);
    if parent.is_none() {
        *parent = Private::try_create(&Comm::alone(active), Split::ByColor(0));
    }
    // Using a private communicator makes it the call's group, which must stay that of the user's communicator.
    let group = active.group.get();
    let made = Private::try_create(&parent.as_ref()?.comm(active), Split::ByColor(0));
    active.group.set(group);
    made
}

impl Drop for Private {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
        if !is_finalized() {
            // SAFETY: the handle is ours (I5), and MPI has not been finalized.
            unsafe { call!(MPI_Comm_free(&mut self.raw)) };
        }
    }
}

/// Where a halo receives: a channel, and one of its [`Tags`].
pub(crate) struct Address {
    pub(crate) channel: Arc<Private>,
    pub(crate) tag: Tag,
}

impl Address {
    /// Collective: an address that is the same on all ranks. If the `channel` has no such tag left, a duplicate
    /// replaces it, and the old channel is freed with the last of its halos.
    pub(super) fn shared(active: &Active, channel: &mut Arc<Private>) -> Option<Self> {
        let next = |channel: &Private| lock(&channel.tags).next_shared(active.settings.highest_tag);
        let tag = next(channel).or_else(|| {
            *channel = Arc::new(Private::duplicate(&channel.comm(active))?);
            next(channel)
        })?;
        Some(Self {
            channel: channel.clone(),
            tag,
        })
    }

    /// An address that this rank picks without the others.
    pub(crate) fn own(active: &Active, channel: &Arc<Private>) -> Option<Self> {
        let tag = lock(&channel.tags).next_own(active.settings.highest_tag)?;
        Some(Self {
            channel: channel.clone(),
            tag,
        })
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        lock(&self.channel.tags).give_back(self.tag);
    }
}
