//! The state of the MPI library: whether this thread may call it, its quirks, and its end.

use super::{abort, handle};
use mpi::Threading;
use mpi::environment::{library_version, threading_support};
use mpi::ffi::{self, MPI_Comm};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Library {
    pub(super) world_rank: c_int,
    pub(super) world_size: c_int,
    pub(super) family: Family,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    OpenMpi,
    /// MPICH and the libraries that share its binary interface.
    Mpich,
    Unknown,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set once this thread is known to be allowed to call MPI.
    static ADMITTED: Cell<Option<&'static Library>> = const { Cell::new(None) };
}

/// The library, if we have used it. Makes no MPI call.
pub(super) fn in_use() -> Option<&'static Library> {
    LIBRARY.get()
}

pub(super) fn is_finalized() -> bool {
    FINALIZED.load(Ordering::Relaxed)
}

/// The library, for a collective named `what`. Panics if this thread may not call MPI now.
#[inline]
#[track_caller]
pub(super) fn enter(what: &str) -> &'static Library {
    match ADMITTED.get() {
        Some(library) if !is_finalized() => library,
        _ => admit(what, Threading::Serialized),
    }
}

/// The library, for making the datatype or operation `what`. That happens at the first use, where
/// the user can't be expected to serialize calls, so this asks for more than [`enter`] does.
#[track_caller]
pub(super) fn enter_to_create(what: &str) -> &'static Library {
    admit(what, Threading::Multiple)
}

#[cold]
#[track_caller]
fn admit(what: &str, needed_off_main: Threading) -> &'static Library {
    assert!(
        flag(ffi::MPI_Initialized),
        "{what} was used before MPI was initialized; call `mpi::initialize()` first"
    );
    assert!(
        !is_finalized() && !flag(ffi::MPI_Finalized),
        "{what} was used after MPI was finalized; keep the `Universe` alive until the last use"
    );
    let level = threading_support();
    assert!(
        level >= needed_off_main || flag(ffi::MPI_Is_thread_main),
        "{what} was used on a thread that may not call MPI: under `Threading::{level:?}` only the \
         thread that initialized MPI may do this; use that thread, or initialize with \
         `Threading::Multiple`"
    );
    let library = LIBRARY.get_or_init(start);
    ADMITTED.set(Some(library));
    library
}

/// Arranges for [`finalizing`] to run, if MPI is running and no other thread can be in the way.
pub(super) fn start_if_safe() {
    if in_use().is_none() && flag(ffi::MPI_Initialized) && !flag(ffi::MPI_Finalized) {
        let level = threading_support();
        if level == Threading::Multiple
            || (level < Threading::Serialized && flag(ffi::MPI_Is_thread_main))
        {
            LIBRARY.get_or_init(start);
        }
    }
}

fn flag(query: unsafe extern "C" fn(*mut c_int) -> c_int) -> bool {
    let mut flag = 0;
    // SAFETY: these queries write one `int`, and any thread may make them.
    unsafe { query(&mut flag) };
    flag != 0
}

fn start() -> Library {
    let (mut world_rank, mut world_size, mut key) = (0, 0, 0);
    // SAFETY: MPI is running and this thread may call it. The key lives on until its attribute goes.
    unsafe {
        call!(MPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut world_rank));
        call!(MPI_Comm_size(ffi::RSMPI_COMM_WORLD, &mut world_size));
        call!(MPI_Comm_create_keyval(
            Some(never_copy),
            Some(finalizing),
            &mut key,
            ptr::null_mut()
        ));
        call!(MPI_Comm_set_attr(
            ffi::RSMPI_COMM_SELF,
            key,
            ptr::null_mut()
        ));
        call!(MPI_Comm_free_keyval(&mut key));
    }
    Library {
        world_rank,
        world_size,
        family: family(),
    }
}

/// Asks the library that is loaded. A build script could see another than rsmpi's did, as cargo
/// does not rebuild rsmpi when `MPICC` changes.
fn family() -> Family {
    const MPICH_COMM_WORLD: c_int = 0x4400_0000;
    // SAFETY: a handle is an `int` or a pointer, so it starts with that many initialised bytes.
    let world: c_int = unsafe { ptr::read((&raw const ffi::RSMPI_COMM_WORLD).cast()) };
    if size_of::<MPI_Comm>() == size_of::<c_int>() && world == MPICH_COMM_WORLD {
        Family::Mpich
    } else if library_version().is_ok_and(|version| version.starts_with("Open MPI")) {
        Family::OpenMpi
    } else {
        Family::Unknown
    }
}

impl Library {
    /// `MPI_IN_PLACE`, which mpi-sys does not export. Without it, we send a copy.
    pub(super) fn in_place(&self) -> Option<*const c_void> {
        match self.family {
            Family::OpenMpi => Some(ptr::without_provenance(1)),
            Family::Mpich => Some(ptr::without_provenance(usize::MAX)),
            Family::Unknown => None,
        }
    }
}

/// An attribute's copy callback, which keeps it from a communicator's duplicates.
pub(super) unsafe extern "C" fn never_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copy: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of its flag.
    unsafe { *copy = 0 };
    0
}

/// `MPI_Finalize` deletes `MPI_COMM_SELF`'s attributes first, while MPI still works. rsmpi holds
/// its own lock meanwhile, so only raw calls may be made from here.
extern "C" fn finalizing(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    // rsmpi finalizes while unwinding, and would wait here for ranks that are waiting for us.
    abort::if_panicking("and is about to finalize MPI alone");
    FINALIZED.store(true, Ordering::Relaxed);
    #[cfg(feature = "merge")]
    super::channel::close_world();
    handle::free_all();
    0
}
