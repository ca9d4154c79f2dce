//! The addresses, datatypes and operation that the run time passes to MPI's calls.

use super::active::Active;
use crate::layout::bytes::Bytes;
use crate::layout::shape::RawDatatype;
use crate::packed::bytes::WORD;
use crate::sys::handles::datatype::{Datatype, DatatypeHandle, OperationHandle};
use crate::sys::state::lock;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

/// Lends its addresses to buffers of no bytes. Rust's pointer for an empty slice can be 1, which Open MPI takes for
/// `MPI_IN_PLACE`. There are two, as MPICH refuses a call whose two buffers have one address.
static NOTHING: [u64; 2] = [0; 2];

/// The address of a buffer that MPI reads.
#[inline]
pub(crate) fn source(bytes: &Bytes) -> *const c_void {
    match bytes {
        [] => (&raw const NOTHING[0]).cast(),
        _ => bytes.as_ptr().cast(),
    }
}

/// The address of a buffer that MPI writes.
#[inline]
pub(crate) fn target(bytes: &mut Bytes) -> *mut c_void {
    match bytes {
        [] => (&raw const NOTHING[1]).cast_mut().cast(),
        _ => bytes.as_mut_ptr().cast(),
    }
}

impl Datatype {
    /// A datatype of `len` bytes that swaps the first two words. It has no hole, and yet MPI does not take it for
    /// contiguous.
    fn crossed(len: usize) -> Self {
        Self::runs(&[WORD..2 * WORD, 0..WORD, 2 * WORD..len])
    }
}

/// A datatype of at least `len` bytes without holes, and its size. Both libraries are slow on holes.
/// Sizes are rounded up by at most 2%, so that few are made, and each is kept.
///
/// For Open MPI the datatype is [crossed](Datatype::crossed). If the datatypes at both ends are contiguous, Open
/// MPI writes all of a message even to a buffer that is too short. `len` must be more than two words.
pub(crate) fn block(active: &Active, len: usize) -> (DatatypeHandle, usize) {
    static BLOCKS: Mutex<BTreeMap<usize, DatatypeHandle>> = Mutex::new(BTreeMap::new());
    let size = block_size(len);
    let make = || {
        if active.library.is_mpich {
            Datatype::bytes(size).keep()
        } else {
            Datatype::crossed(size).keep()
        }
    };
    (*lock(&BLOCKS).entry(size).or_insert_with(make), size)
}

/// The size of the [`block`] for `len` bytes.
#[inline]
fn block_size(len: usize) -> usize {
    let mask = (len.next_power_of_two() / 128).max(WORD) - 1;
    (len + mask) & !mask
}

/// `MPI_SUM`. It is the only built-in operation that every library gets right, and only on floats.
pub(crate) fn built_in_sum() -> OperationHandle {
    // SAFETY: a constant of the library.
    OperationHandle(unsafe { mpi::ffi::RSMPI_SUM })
}

/// The bytes of data in one value of `datatype`.
///
/// # Safety
///
/// `datatype` must be live.
pub(crate) unsafe fn payload(datatype: RawDatatype) -> usize {
    let mut payload = 0;
    // SAFETY: the caller has promised that the datatype is live, and the call only writes the size.
    unsafe { call!(MPI_Type_size_x(datatype, &mut payload)) };
    payload as usize
}
