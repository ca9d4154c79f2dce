//! The attributes that the run time keeps on communicators.

use mpi::ffi::MPI_Comm;
use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;

/// The attribute of `comm` under `key`, if it has one.
///
/// # Safety
///
/// `comm` and `key` must be live, and any attribute under `key` must be the address of a `T` that lasts for `'a`.
#[inline]
pub(super) unsafe fn attribute<'a, T>(comm: MPI_Comm, key: c_int) -> Option<&'a T> {
    let (mut value, mut found) = (ptr::null::<T>(), 0);
    // SAFETY: the caller has promised that both handles are live, and the call only writes the address and the flag.
    unsafe {
        call!(MPI_Comm_get_attr(
            comm,
            key,
            (&raw mut value).cast(),
            &mut found
        ))
    };
    // SAFETY: the caller has promised that such an attribute is the address of a `T` that lasts for `'a`.
    (found != 0).then(|| unsafe { &*value })
}

/// Frees `key` at finalization, if it has been made. MPI keeps it until its last attribute has gone.
pub(super) fn free_key(key: &OnceLock<c_int>) {
    if let Some(mut key) = key.get().copied() {
        // SAFETY: MPI still works during finalization's stages (I4), and nothing uses the key after this.
        unsafe { call!(MPI_Comm_free_keyval(&mut key)) };
    }
}
