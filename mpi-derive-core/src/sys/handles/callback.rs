//! The one C callback behind all our operations.

use super::datatype::{OperationHandle, keep_operation};
use crate::layout::shape::RawDatatype;
use crate::sys::state::note_movement;
use std::ffi::{c_int, c_void};
use std::mem;

/// What an operation does. MPI may call it from within any other MPI call, on any thread, so all
/// its context must follow from its type and the datatype.
pub(crate) trait Operator {
    /// Makes each of the `len` values at `later` the combination of that at `earlier` and itself.
    ///
    /// # Safety
    ///
    /// These must be MPI's two separate buffers of `len` values of `datatype`.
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
        // SAFETY: MPI passes its buffers, and the addresses of their count and datatype.
        unsafe { O::apply(earlier.cast(), later.cast(), *len as usize, *datatype) }
    }

    // SAFETY: MPI overwrites the null handle, and only stores the callback.
    unsafe {
        let mut operation = mem::zeroed();
        call!(MPI_Op_create(
            Some(callback::<O>),
            c_int::from(commutative),
            &mut operation
        ));
        keep_operation(operation)
    }
}
