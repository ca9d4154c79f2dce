//! Names for the world's duplicates, and for their duplicates, that exist before any call of ours has used them.
//!
//! MPI copies an attribute to each duplicate, and all ranks duplicate a communicator in one order. So "the
//! second duplicate of the world" is the same on all of them, which MPI's own handles are not.

use super::active::Active;
use super::attributes::{attribute, free_key};
use super::comm::Comm;
use super::finalization::{Stage, at_finalization};
use super::waiting_for::CommName;
use crate::packed::digest::digest;
use crate::sys::library::create_key;
use mpi::ffi::{self, MPI_Comm};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The key of the attribute, which is a boxed [`Lineage`].
static KEY: OnceLock<c_int> = OnceLock::new();

struct Lineage {
    name: CommName,
    duplicates: AtomicU64,
}

fn boxed(name: CommName) -> *mut c_void {
    let duplicates = AtomicU64::new(0);
    Box::into_raw(Box::new(Lineage { name, duplicates })).cast()
}

/// Names the world. Every rank must do this before it duplicates the world.
pub(crate) fn start(_: &Active) {
    let key = *KEY.get_or_init(|| create_key(on_copy, on_free));
    let world = boxed(CommName::WORLD);
    // SAFETY: the world takes over the box until `on_free` gets it back.
    unsafe { call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_WORLD, key, world)) };
    at_finalization(Stage::Lineage, || free_key(&KEY));
}

impl Comm<'_> {
    /// The communicator's name, if it is the world or descends from the world by duplication alone.
    pub(super) fn lineage(&self) -> Option<CommName> {
        if self.is_world() {
            return Some(CommName::WORLD);
        }
        // SAFETY: an attribute under this key is a `Lineage`, which lives as long as its communicator.
        unsafe { attribute::<Lineage>(self.raw, *KEY.get()?) }.map(|lineage| lineage.name)
    }
}

/// # Safety
///
/// Only MPI may call this, for an attribute under [`KEY`].
unsafe extern "C" fn on_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    parent: *mut c_void,
    copy: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the parent's attribute, which is a `Lineage` (I7).
    let parent = unsafe { &*parent.cast::<Lineage>() };
    let name = digest([parent.name.0, parent.duplicates.fetch_add(1, Relaxed)]);
    // SAFETY: MPI passes the address for the duplicate's attribute (I7).
    unsafe { *copy.cast::<*mut c_void>() = boxed(CommName(name)) };
    // SAFETY: MPI passes the address of its flag (I7).
    unsafe { *is_copied = 1 };
    0
}

/// # Safety
///
/// As for [`on_copy`].
unsafe extern "C" fn on_free(_: MPI_Comm, _: c_int, boxed: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: MPI hands the box back once (I7).
    drop(unsafe { Box::from_raw(boxed.cast::<Lineage>()) });
    0
}
