//! What we keep for each of the user's communicators, and the guard against two calls at once on one.

use super::calls::collectives::Partition;
use super::calls::outstanding;
use super::comm::communicator::Comm;
use super::comm::private::Private;
use super::handles::datatype::lock;
use super::lifecycle::abort::abort;
use super::lifecycle::library::{Stage, at_finalization, create_key};
use super::lifecycle::state::{Family, LIBRARY};
use super::shared_memory::node::Node;
use mpi::ffi::MPI_Comm;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// Shared memory takes as long to set up as a few hundred small calls, so a communicator gets it
/// after this many. The world, which lasts, gets it at once.
const CALLS_FOR_SHARED_MEMORY: u64 = 64;
/// A call on this many bytes counts as one more.
const BYTES_PER_CALL: usize = 4096;
/// Past this many communicators of our own, a new one only lasts as long as its call or its halo.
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
    /// The number of calls at which to try for shared memory next.
    next_try: u64,
    node: Option<Node>,
    channel: Option<Arc<Private>>,
    /// How many halos have been given tags on the channel.
    halos: usize,
    partitions: [Partition; 2],
}

static WORLD: LazyLock<Context> = LazyLock::new(|| Context::new(0));
/// The key of the attribute that holds any other communicator's boxed context.
static KEY: OnceLock<c_int> = OnceLock::new();

impl Context {
    fn new(next_try: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        at_finalization(Stage::Communicators, clear_up);
        Self {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            is_busy: AtomicBool::new(false),
            kept: UnsafeCell::new(Kept {
                next_try,
                ..Kept::default()
            }),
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
                let boxed = Box::into_raw(Box::new(Self::new(CALLS_FOR_SHARED_MEMORY)));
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
        outstanding::complete_on(context.id);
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
    /// Ends the job if another call is under way, as `what` would then take that one's messages.
    #[inline]
    pub(crate) fn take(comm: &'a Comm<'a>, what: &str) -> Self {
        let context = (comm.size > 1).then(|| Context::of(comm));
        if context.is_some_and(|context| context.is_busy.swap(true, Ordering::Acquire)) {
            abort(format_args!(
                "called {what} on a communicator where it overlaps the messages of another call; a \
                 closure must not use its collective's communicator, and each thread needs its own"
            ));
        }
        Self { comm, context }
    }

    /// As [`Self::take`], for a blocking collective. All ranks set up shared memory at the same one.
    #[inline]
    pub(crate) fn for_collective(comm: &'a Comm<'a>, what: &str) -> Self {
        let mut access = Self::take(comm, what);
        if let Some(kept) = access.kept().filter(|kept| kept.node.is_none()) {
            if kept.calls >= kept.next_try {
                kept.node = Node::find(comm);
                kept.next_try = (kept.calls + CALLS_FOR_SHARED_MEMORY).saturating_mul(64);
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

    /// Room for the counts of a call, on a communicator of several ranks.
    #[inline]
    pub(crate) fn partitions(&mut self) -> &mut [Partition; 2] {
        &mut self.kept().expect("there are several ranks").partitions
    }

    /// Collective: a private duplicate. `None` on every rank if MPI has no communicator left.
    pub(crate) fn channel(&mut self) -> Option<Arc<Private>> {
        let comm = self.comm;
        let kept = self.kept()?;
        if kept.channel.is_some() {
            return kept.channel.clone();
        }
        let channel = Arc::new(Private::duplicate(comm)?);
        kept.channel = comm
            .on_all(Private::live() <= MOST_KEPT)
            .then(|| channel.clone());
        kept.halos = 0;
        Some(channel)
    }

    /// Collective: a channel, and a number below `limit` that no other halo has on it.
    pub(crate) fn channel_for_halo(&mut self, limit: usize) -> Option<(Arc<Private>, usize)> {
        let kept = self.kept()?;
        if kept.halos == limit {
            // The old one is freed with the last of its halos.
            kept.channel = None;
        }
        let channel = self.channel()?;
        let kept = self.kept()?;
        kept.halos += 1;
        Some((channel, kept.halos - 1))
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
