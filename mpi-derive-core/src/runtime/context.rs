//! What we keep for each of the user's communicators, and the guard against two calls at once on one.

use super::active::Active;
use super::attributes::{attribute, free_key};
use super::background::list::REDUCTIONS;
use super::comm::Comm;
use super::finalization::{Stage, at_finalization};
use super::ledger::Tally;
use super::members::Envelopes;
use super::private::{Address, Private};
use super::reference::Reference;
use super::settings::settings;
use super::shared_memory::node::{Node, find_arena};
use super::shared_memory::slots::Slots;
use super::team::Team;
use crate::packed::buffer::Buffer;
use crate::sys::abort::abort;
use crate::sys::library::{create_key, never_copy};
use crate::sys::state::lock;
use mpi::Threading;
use mpi::ffi::MPI_Comm;
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

/// Shared memory takes as long to set up as a few hundred small calls, so a communicator gets it
/// after this many. The world, which lasts, gets it at once.
const CALLS_FOR_SHARED_MEMORY: u64 = 64;
/// For that count, each this many bytes of a long reduction count as one more call.
const BYTES_PER_CALL: usize = 4096;
/// Once this process has this many private communicators, a new channel only lasts as long as its call or its
/// halos.
const MOST_KEPT: usize = 128;

struct Context {
    id: u64,
    is_busy: AtomicBool,
    state: UnsafeCell<State>,
}

// SAFETY: `state` is only reached through the one `Access` that has set `is_busy` (I8).
unsafe impl Sync for Context {}

/// A communicator's state. It changes alike on every rank, as all make the same calls.
#[derive(Default)]
struct State {
    calls: u64,
    /// The number of `calls` at which the channel or the shared memory is next to be set up.
    next_try: u64,
    /// The private communicator of our messages. Unless `is_kept` is set, it is `None` between calls.
    channel: Option<Arc<Private>>,
    is_kept: bool,
    /// The last channel, which halos may still hold.
    last_channel: Weak<Private>,
    /// Made for the first envelope, and again once the channel has given the communicator a name.
    envelopes: Option<Arc<Envelopes>>,
    resources: Resources,
}

/// What a collective on several ranks may use, besides the channel.
#[derive(Default)]
pub(crate) struct Resources {
    /// The team of all the communicator's ranks.
    pub(crate) team: Team,
    /// This rank's node. `None` without shared memory, where each rank counts as a node.
    pub(crate) node: Option<Node>,
    /// Buffers for the check, which are kept to save allocating them in each call.
    pub(crate) buffers: [Buffer; 4],
}

/// The states of communicators that the user has freed, until it is safe to free their channels.
static RETIRED: Mutex<Vec<State>> = Mutex::new(Vec::new());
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
            state: UnsafeCell::default(),
        }
    }

    #[inline]
    fn of<'a>(comm: &Comm<'a>) -> &'a Self {
        if comm.is_world() {
            return &WORLD;
        }
        let key = *KEY.get_or_init(|| create_key(never_copy, on_free));
        // SAFETY: an attribute under this key is a context, which lives as long as the communicator.
        let find = || unsafe { attribute::<Self>(comm.raw, key) };
        find().unwrap_or_else(|| {
            // Two threads that race to make the context must end up with the same one.
            static MAKING: Mutex<()> = Mutex::new(());
            let _turn = lock(&MAKING);
            find().unwrap_or_else(|| {
                let boxed = Box::into_raw(Box::new(Self::new()));
                // SAFETY: the communicator is live (I5), and takes over the box until `on_free` gets it back.
                unsafe { call!(MPI_Comm_set_attr(comm.raw, key, boxed.cast())) };
                // SAFETY: the box lives as long as the communicator, which is borrowed for `'a`.
                unsafe { &*boxed }
            })
        })
    }
}

/// # Safety
///
/// Only MPI may call this, to hand back an attribute under [`KEY`].
unsafe extern "C" fn on_free(
    comm: MPI_Comm,
    _: c_int,
    boxed: *mut c_void,
    _: *mut c_void,
) -> c_int {
    // SAFETY: MPI hands the box back once (I7).
    let context = unsafe { Box::from_raw(boxed.cast::<Context>()) };
    // SAFETY: a communicator is live while its attributes are deleted, on the thread that frees it.
    REDUCTIONS.before_free(context.id, || unsafe { Reference::to(comm) });
    // With threads, MPICH may be running this callback under its own lock, where any MPI call can fail. So the
    // channel is freed later.
    if settings().is_some_and(|settings| settings.threading == Threading::Multiple) {
        lock(&RETIRED).push(context.state.into_inner());
    }
    0
}

fn free_retired() {
    let retired = mem::take(&mut *lock(&RETIRED));
    drop(retired);
}

fn clear_up() {
    free_retired();
    if !WORLD.is_busy.swap(true, Ordering::Acquire) {
        // SAFETY: we have set `is_busy`, so no call is using the state (I8).
        unsafe { *WORLD.state.get() = State::default() };
    }
    free_key(&KEY);
}

/// The sole right to send our messages on a communicator.
pub(crate) struct Access<'a> {
    active: &'a Active,
    /// `None` on one rank, which sends nothing.
    context: Option<&'a Context>,
}

impl<'a> Access<'a> {
    /// Takes the communicator. Ends the job if another call has it, as this call would receive the other's
    /// messages.
    #[inline]
    pub(crate) fn take(comm: &Comm<'a>) -> Self {
        let context = (comm.size > 1).then(|| Context::of(comm));
        if context.is_some_and(|context| context.is_busy.swap(true, Ordering::Acquire)) {
            abort(format_args!(
                "called {} on a communicator where it overlaps the messages of another call; a \
                 closure must not use its collective's communicator, and each thread needs its own",
                comm.active.site
            ));
        }
        let mut access = Self {
            active: comm.active,
            context,
        };
        if let Some(channel) = access.state().and_then(|state| state.channel.as_ref()) {
            comm.active.group.set(channel.group);
        }
        access
    }

    #[inline]
    fn state(&mut self) -> Option<&mut State> {
        // SAFETY: this `Access` has set `is_busy` (I8), and the result borrows it mutably.
        self.context
            .map(|context| unsafe { &mut *context.state.get() })
    }

    /// Whether a blocking collective must [set things up](Self::set_up) first. All ranks get the same answer.
    #[inline]
    pub(crate) fn needs_set_up(&mut self) -> bool {
        self.state()
            .is_some_and(|state| state.calls >= state.next_try)
    }

    pub(crate) fn has_channel(&mut self) -> bool {
        self.state().is_none_or(|state| state.channel.is_some())
    }

    /// Collective: makes the channel, or tries to get shared memory. `None` on every rank if MPI has no
    /// communicator left. Making the channel blocks inside MPI, so all ranks must be known to have come.
    ///
    /// # Safety
    ///
    /// Every rank must call this at the same point among its calls on the communicator (I9).
    #[cold]
    pub(crate) unsafe fn set_up(&mut self, comm: &Comm) -> Option<()> {
        let state = self.state()?;
        free_retired();
        if state.channel.is_none() {
            // A halo may still hold the last channel. Ranks drop their halos at different times, so they must ask
            // each other.
            let last_channel = state.last_channel.upgrade();
            let has_room = comm.is_world() || Private::live() < MOST_KEPT;
            let [has_room, is_still_alive] =
                comm.all_min([has_room, last_channel.is_some()].map(i32::from));
            let channel = last_channel.filter(|_| is_still_alive == 1);
            let channel = channel.or_else(|| Private::duplicate(comm).map(Arc::new))?;
            state.resources.team = Team::of_all(comm.len(), comm.index());
            state.last_channel = Arc::downgrade(&channel);
            state.channel = Some(channel);
            state.is_kept = has_room == 1;
            if state.is_kept {
                state.envelopes = None;
            }
            if state.is_kept && !comm.is_world() {
                state.next_try = state.calls + CALLS_FOR_SHARED_MEMORY;
            }
        }
        if state.is_kept && state.calls >= state.next_try {
            state.resources.node = Node::find(comm.active, state.channel.as_ref()?);
            state.next_try = match state.resources.node {
                Some(_) => u64::MAX,
                None => (state.calls + CALLS_FOR_SHARED_MEMORY).saturating_mul(64),
            };
        }
        Some(())
    }

    /// Adds to the count that decides when to set up shared memory. All ranks must pass the same `calls` and
    /// `bytes`.
    #[inline]
    pub(crate) fn count(&mut self, calls: u64, bytes: usize) {
        if let Some(state) = self.state() {
            state.calls += calls + (bytes / BYTES_PER_CALL) as u64;
        }
    }

    /// The ledger's tally of the checks on the channel.
    #[inline]
    pub(crate) fn checks(&mut self) -> Tally {
        let channel = self.state().and_then(|state| state.channel.as_ref());
        channel.map_or(Tally::default(), |channel| channel.group.checks)
    }

    /// The ledger's record of the envelopes on `comm`, which must be the communicator of this `Access`.
    pub(crate) fn envelopes(&mut self, comm: &Comm) -> Option<Arc<Envelopes>> {
        let state = self.state()?;
        if state.envelopes.is_none() {
            let name = state.channel.as_ref().map(|channel| channel.group.name);
            state.envelopes = Envelopes::on(comm, name);
        }
        state.envelopes.clone()
    }

    /// A number that no other communicator of this process has had.
    pub(crate) fn id(&self) -> u64 {
        self.context.map_or(u64::MAX, |context| context.id)
    }

    /// The slots, if all the communicator's ranks are on this node.
    #[inline]
    pub(crate) fn slots(&mut self) -> Option<&mut Slots> {
        let node = self.state()?.resources.node.as_mut()?;
        node.across.is_none().then_some(&mut node.slots)
    }

    /// What the communicator has besides the channel. `None` on one rank.
    #[inline]
    pub(crate) fn resources(&mut self) -> Option<&Resources> {
        self.state().map(|state| &state.resources)
    }

    /// The channel, once it is set up. One rank sends nothing, and needs none.
    ///
    /// # Safety
    ///
    /// Every message and every collective of MPI's on the result must be a step that all ranks take (I9).
    #[inline]
    pub(crate) unsafe fn channel(&mut self) -> Comm<'_> {
        let active = self.active;
        match self.state() {
            Some(state) => (state.channel.as_ref().expect("the channel is set up")).comm(active),
            None => Comm::alone(active),
        }
    }

    /// The channel and the resources. There must be several ranks.
    ///
    /// # Safety
    ///
    /// As for [`Self::channel`]. The team and the node must not be changed, as they are alike on all ranks.
    #[inline]
    pub(crate) unsafe fn channel_and_resources(&mut self) -> (Comm<'_>, &mut Resources) {
        let active = self.active;
        let state = self.state().expect("there are several ranks");
        let channel = state.channel.as_ref().expect("the channel is set up");
        (channel.comm(active), &mut state.resources)
    }

    /// Collective: the address of a new halo. `None` on one rank, and if MPI has no communicator left. A channel's first
    /// halo also sets up the shared memory for links.
    ///
    /// # Safety
    ///
    /// Every rank must call this for the same halo (I9), and only that halo's links may use the address (I12).
    pub(crate) unsafe fn halo_address(&mut self) -> Option<Address> {
        let (active, state) = (self.active, self.state()?);
        let address = Address::shared(active, state.channel.as_mut()?)?;
        state.last_channel = Arc::downgrade(&address.channel);
        if state.is_kept {
            (address.channel.arena).get_or_init(|| find_arena(&address.channel.comm(active)));
        }
        Some(address)
    }
}

impl Drop for Access<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(state) = self.state().filter(|state| !state.is_kept) {
            state.channel = None;
        }
        if let Some(context) = self.context {
            context.is_busy.store(false, Ordering::Release);
        }
    }
}
