//! What we keep for each of the user's communicators, and the guard against two calls at once on one.

use super::abort::abort;
use super::collectives::Partition;
use super::comm::Comm;
use super::library::{Stage, at_finalization, create_key};
use super::mailbox::Address;
use super::outstanding::REDUCTIONS;
use super::private::Private;
use super::shared_memory::node::Node;
use super::state::{Family, LIBRARY, lock};
use super::team::Team;
use crate::layout::bytes::Buffer;
use mpi::ffi::MPI_Comm;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

/// Shared memory takes as long to set up as a few hundred small calls, so a communicator gets it
/// after this many. The world, which lasts, gets it at once.
const CALLS_FOR_SHARED_MEMORY: u64 = 64;
/// A call on this many bytes counts as one more.
const BYTES_PER_CALL: usize = 4096;
/// Past this many communicators of our own, a new one only lasts as long as its call or its halos,
/// and the check goes through a collective of MPI's.
const MOST_KEPT: usize = 128;

struct Context {
    id: u64,
    is_busy: AtomicBool,
    kept: UnsafeCell<Kept>,
}

// SAFETY: `kept` is only reached through the one `Access` that has set `is_busy`.
unsafe impl Sync for Context {}

/// All of this is the same on every rank, as they make the same calls.
#[derive(Default)]
struct Kept {
    calls: u64,
    /// The number of calls at which to try for a channel and shared memory next.
    next_try: u64,
    /// The lowest of the ranks in the world.
    group: mpi::Rank,
    node: Option<Node>,
    /// The private duplicate, and all its ranks as a team.
    channel: Option<(Arc<Private>, Team)>,
    /// A duplicate that is not kept, but that halos may still hold.
    lent: Weak<Private>,
    partitions: [Partition; 2],
    buffers: [Buffer; 4],
}

/// What a call may use, on a communicator of several ranks.
pub(crate) struct Resources<'a> {
    /// The channel and its ranks, if the communicator has one.
    pub(crate) channel: Option<(Comm<'a>, &'a Team)>,
    /// `None` if each rank counts as a node.
    pub(crate) node: Option<&'a mut Node>,
    /// Room that saves allocating.
    pub(crate) partitions: &'a mut [Partition; 2],
    pub(crate) buffers: &'a mut [Buffer; 4],
}

static WORLD: LazyLock<Context> = LazyLock::new(Context::new);
/// The key of the attribute that holds any other communicator's boxed context.
static KEY: OnceLock<c_int> = OnceLock::new();

impl Context {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        at_finalization(Stage::Communicators, clear_up);
        Self {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            is_busy: AtomicBool::new(false),
            kept: UnsafeCell::default(),
        }
    }

    #[inline]
    fn of<'a>(comm: &Comm<'a>) -> &'a Self {
        if comm.is_world() {
            return &WORLD;
        }
        let key = *KEY.get_or_init(|| create_key(on_free));
        let find = || {
            let (mut boxed, mut found) = (ptr::null::<Self>(), 0);
            // SAFETY: an attribute under this key is a context, which lives as long as the communicator.
            unsafe {
                call!(MPI_Comm_get_attr(
                    comm.raw,
                    key,
                    (&raw mut boxed).cast(),
                    &mut found
                ));
                (found != 0).then(|| &*boxed)
            }
        };
        find().unwrap_or_else(|| {
            // Two threads that race to make the context must end up with the same one.
            static MAKING: Mutex<()> = Mutex::new(());
            let _turn = lock(&MAKING);
            find().unwrap_or_else(|| {
                let boxed = Box::into_raw(Box::new(Self::new()));
                // SAFETY: the communicator takes over the box until `on_free` gets it back.
                unsafe {
                    call!(MPI_Comm_set_attr(comm.raw, key, boxed.cast()));
                    &*boxed
                }
            })
        })
    }
}

/// # Safety
///
/// Only MPI may call this, to hand back an attribute under [`KEY`].
unsafe extern "C" fn on_free(_: MPI_Comm, _: c_int, boxed: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: MPI hands the box back once.
    let context = unsafe { Box::from_raw(boxed.cast::<Context>()) };
    // MPICH holds the communicator itself, and only gets here from the last request's completion.
    if LIBRARY
        .get()
        .is_some_and(|library| library.family != Family::Mpich)
    {
        REDUCTIONS.complete(|id| id == context.id);
    }
    0
}

fn clear_up() {
    if !WORLD.is_busy.swap(true, Ordering::Acquire) {
        // SAFETY: we have set `is_busy`.
        unsafe { *WORLD.kept.get() = Kept::default() };
    }
    if let Some(mut key) = KEY.get().copied() {
        // SAFETY: MPI still works, and nothing uses the key after this.
        unsafe { call!(MPI_Comm_free_keyval(&mut key)) };
    }
}

/// The sole right to send our messages on a communicator.
pub(crate) struct Access<'a> {
    comm: &'a Comm<'a>,
    /// `None` on one rank, which sends nothing.
    context: Option<&'a Context>,
}

impl<'a> Access<'a> {
    /// Ends the job if another call is under way, as this one would then take its messages.
    #[inline]
    pub(crate) fn take(comm: &'a Comm<'a>) -> Self {
        let context = (comm.size > 1).then(|| Context::of(comm));
        if context.is_some_and(|context| context.is_busy.swap(true, Ordering::Acquire)) {
            abort(format_args!(
                "called {} on a communicator where it overlaps the messages of another call; a \
                 closure must not use its collective's communicator, and each thread needs its own",
                comm.active.site
            ));
        }
        let mut access = Self { comm, context };
        comm.active.group.set(
            access
                .kept()
                .map_or(comm.active.library.world_rank, |kept| kept.group),
        );
        access
    }

    /// As [`Self::take`], for a blocking collective. All ranks set things up at the same one.
    #[inline]
    pub(crate) fn for_collective(comm: &'a Comm<'a>) -> Self {
        let mut access = Self::take(comm);
        if let Some(kept) = access.kept().filter(|kept| kept.node.is_none()) {
            if kept.calls >= kept.next_try {
                kept.set_up(comm);
            }
            kept.calls += 1;
        }
        access
    }

    #[inline]
    fn kept(&mut self) -> Option<&mut Kept> {
        // SAFETY: we have set `is_busy`, and the result borrows us.
        self.context
            .map(|context| unsafe { &mut *context.kept.get() })
    }

    /// Notes a call on this many bytes, which must be the same on all ranks.
    pub(crate) fn count_bytes(&mut self, bytes: usize) {
        if let Some(kept) = self.kept() {
            kept.calls += (bytes / BYTES_PER_CALL) as u64;
        }
    }

    /// Tells this communicator from all others that the process has had.
    pub(crate) fn id(&self) -> u64 {
        self.context.map_or(u64::MAX, |context| context.id)
    }

    /// `None` if each rank counts as a node.
    #[inline]
    pub(crate) fn node(&mut self) -> Option<&mut Node> {
        self.kept()?.node.as_mut()
    }

    #[inline]
    pub(crate) fn resources(&mut self) -> Resources<'_> {
        let active = self.comm.active;
        let kept = self.kept().expect("there are several ranks");
        Resources {
            channel: kept
                .channel
                .as_ref()
                .map(|(channel, team)| (channel.comm(active), team)),
            node: kept.node.as_mut(),
            partitions: &mut kept.partitions,
            buffers: &mut kept.buffers,
        }
    }

    /// Collective: a private duplicate, kept or not. `None` on every rank if MPI has no communicator left.
    pub(crate) fn channel(&mut self) -> Option<Arc<Private>> {
        let comm = self.comm;
        self.kept()?.channel(comm)
    }

    /// Collective: the address of a new halo's mailbox.
    pub(crate) fn mailbox_address(&mut self) -> Option<Address> {
        let (active, mut channel) = (self.comm.active, self.channel()?);
        let (address, kept) = (Address::next(active, &mut channel)?, self.kept()?);
        match &mut kept.channel {
            Some((kept, _)) => *kept = channel,
            None => kept.lent = Arc::downgrade(&channel),
        }
        Some(address)
    }
}

impl Kept {
    #[cold]
    fn set_up(&mut self, comm: &Comm) {
        // What follows blocks inside MPI, so all ranks must be here first.
        comm.start_barrier().advance(comm.active, true);
        let has_room;
        [has_room, self.group] = comm.all_min([
            i32::from(Private::live() < MOST_KEPT),
            comm.active.library.world_rank,
        ]);
        comm.active.group.set(self.group);
        if self.channel.is_none() && (comm.is_world() || has_room == 1) {
            self.channel = self
                .channel(comm)
                .map(|channel| (channel, Team::of_all(comm.len(), comm.index())));
        }
        if self.calls == 0 && !comm.is_world() {
            self.next_try = CALLS_FOR_SHARED_MEMORY;
            return;
        }
        let channel = self.channel.as_ref();
        self.node = channel.and_then(|(channel, _)| Node::find(comm.active, channel));
        self.next_try = (self.calls + CALLS_FOR_SHARED_MEMORY).saturating_mul(64);
    }

    fn channel(&mut self, comm: &Comm) -> Option<Arc<Private>> {
        if let Some((channel, _)) = &self.channel {
            return Some(channel.clone());
        }
        // Ranks drop their halos at different times.
        let lent = self.lent.upgrade();
        match comm.on_all(lent.is_some()) {
            true => lent,
            false => Private::duplicate(comm).map(Arc::new),
        }
    }
}

impl Drop for Access<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = self.context {
            context.is_busy.store(false, Ordering::Release);
        }
    }
}
