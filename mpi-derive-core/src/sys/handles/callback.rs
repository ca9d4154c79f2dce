//! The one C callback behind all our operations.

use super::datatype::{OperationHandle, keep_operation};
use crate::layout::shape::RawDatatype;
use crate::sys::state::note_movement;
use std::ffi::{c_int, c_void};
use std::mem;

/// What an operation does. MPI may call it from within any other MPI call, on any thread. So it has no context but
/// its own type and the datatype.
pub(crate) trait Operator {
    /// Makes each of the `len` values at `later` the combination of that at `earlier` and itself.
    ///
    /// # Safety
    ///
    /// `earlier` and `later` must be MPI's two separate buffers of `len` values of `datatype`.
    unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, datatype: RawDatatype);
}

/// An operation that lives until finalization. This thread must be allowed to call MPI.
pub(crate) fn create_operation<O: Operator>(commutative: bool) -> OperationHandle {
    /// # Safety
    ///
    /// Only MPI may call this.
    unsafe extern "C" fn callback<O: Operator>(
        earlier: *mut c_void,
        later: *mut c_void,
        len: *mut c_int,
        datatype: *mut RawDatatype,
    ) {
        note_movement();
        // SAFETY: MPI passes the address of the count (I7).
        let len = unsafe { *len } as usize;
        // SAFETY: MPI passes the address of the datatype (I7).
        let datatype = unsafe { *datatype };
        // SAFETY: MPI passes two separate buffers of that count and datatype (I7).
        unsafe { O::apply(earlier.cast(), later.cast(), len, datatype) }
    }

    // SAFETY: a handle is an integer or a pointer, which may be zero.
    let mut operation = unsafe { mem::zeroed() };
    // SAFETY: this thread may call MPI (I4). The call writes the handle, and only stores the callback.
    unsafe {
        call!(MPI_Op_create(
            Some(callback::<O>),
            c_int::from(commutative),
            &mut operation
        ))
    };
    keep_operation(operation)
}
