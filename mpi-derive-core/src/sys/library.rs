//! The start and the end of our use of MPI, and whether this thread may call it.

use super::abort;
use super::handles::datatype;
use super::state::{FINALIZED, LIBRARY, Library, is_finalized};
use mpi::Threading;
use mpi::environment::{library_version, threading_support};
use mpi::ffi::{self, MPI_Comm};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

const INTEL: &str = "Intel(R) MPI";

/// Gives the library's facts, before we make the datatype or operation `what`. A datatype or operation is made at
/// its first use, where the user can't be expected to keep threads apart. So off the main thread this needs
/// `Threading::Multiple`, where a collective only needs `Serialized`.
#[track_caller]
pub(crate) fn enter_to_create(what: &str) -> &'static Library {
    admit(what, Threading::Multiple)
}

/// Gives the library's facts, before the call `what`. Panics unless MPI is running and this thread may call it. A
/// thread other than the main one needs at least the level `needed_off_main`.
#[cold]
#[track_caller]
pub(crate) fn admit(what: &str, needed_off_main: Threading) -> &'static Library {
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
    LIBRARY.get_or_init(start)
}

fn flag(query: unsafe extern "C" fn(*mut c_int) -> c_int) -> bool {
    let mut flag = 0;
    // SAFETY: these queries write one `int`, and any thread may make them.
    unsafe { query(&mut flag) };
    flag != 0
}

fn start() -> Library {
    #[cfg(unix)]
    stay_loaded();
    let (mut world_rank, mut world_size, mut key) = (0, 0, create_key(never_copy, finalizing));
    // SAFETY: `admit` has checked that this thread may call MPI (I4), and the call only writes the rank.
    unsafe { call!(MPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut world_rank)) };
    // SAFETY: likewise, and the call only writes the size.
    unsafe { call!(MPI_Comm_size(ffi::RSMPI_COMM_WORLD, &mut world_size)) };
    // SAFETY: the key is live, and its callbacks never read the null value.
    unsafe {
        call!(MPI_Comm_set_attr(
            ffi::RSMPI_COMM_SELF,
            key,
            ptr::null_mut()
        ))
    };
    // SAFETY: the key is not used again. MPI keeps it until its attribute is deleted.
    unsafe { call!(MPI_Comm_free_keyval(&mut key)) };
    Library {
        world_rank,
        world_size,
        is_mpich: ["MPICH", "MVAPICH", INTEL].into_iter().any(is_named),
        is_intel: is_named(INTEL),
    }
}

/// Keeps the shared library that holds this code loaded, as MPI keeps our callbacks until it is finalized. If the
/// code is in the program's own file, `dlopen` finds nothing.
#[cfg(unix)]
fn stay_loaded() {
    // SAFETY: a `Dl_info` is four pointers, which may be null.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: the call only looks the address up, and writes `info`.
    if unsafe { libc::dladdr(stay_loaded as *const c_void, &mut info) } == 0 {
        return;
    }
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `dladdr` has set the name, and `RTLD_NOLOAD` runs no code.
    unsafe { libc::dlopen(info.dli_fname, flags) };
    // SAFETY: the call takes no argument. It clears any error of `dlopen`.
    unsafe { libc::dlerror() };
}

/// Whether the version of the loaded library has this `name`.
///
/// We ask at run time. A build script could see another MPI than rsmpi's build did, as cargo does not rebuild rsmpi
/// when `MPICC` changes.
pub(crate) fn is_named(name: &str) -> bool {
    library_version().is_ok_and(|version| version.contains(name))
}

type OnDelete = unsafe extern "C" fn(MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int;

type OnCopy = unsafe extern "C" fn(
    MPI_Comm,
    c_int,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_int,
) -> c_int;

/// The copy callback of an attribute that a communicator's duplicates don't get.
///
/// # Safety
///
/// `copy` must be the address of MPI's flag.
pub(crate) unsafe extern "C" fn never_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copy: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of its flag (I7).
    unsafe { *copy = 0 };
    0
}

/// Makes the key of an attribute of communicators.
pub(crate) fn create_key(on_copy: OnCopy, on_delete: OnDelete) -> c_int {
    let mut key = 0;
    // SAFETY: MPI only stores the callbacks.
    unsafe {
        call!(MPI_Comm_create_keyval(
            Some(on_copy),
            Some(on_delete),
            &mut key,
            ptr::null_mut()
        ))
    };
    key
}

/// What the run time does at finalization, while the handles are still live. This is one of the calls upward in
/// `docs/architecture.md`.
pub(crate) static CLEAR_UP: OnceLock<fn()> = OnceLock::new();

/// Called at the start of `MPI_Finalize`, which deletes the attributes of `MPI_COMM_SELF` while MPI still works.
/// rsmpi holds its own lock meanwhile, so only raw calls may be made from here.
extern "C" fn finalizing(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    // rsmpi finalizes while unwinding, and would wait here for ranks that are waiting for this one.
    abort::if_panicking("and is about to finalize MPI alone");
    if let Some(clear_up) = CLEAR_UP.get() {
        clear_up();
    }
    datatype::free_all();
    FINALIZED.store(true, Ordering::Relaxed);
    0
}
