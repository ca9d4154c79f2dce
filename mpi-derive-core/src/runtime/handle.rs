//! Datatype and operation handles, and who frees them.

use mpi::ffi::{self, MPI_Datatype, MPI_Op};
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, PoisonError};

/// A handle that stays valid until finalization.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kept<H>(pub(super) H);

// SAFETY: a handle only names an object of MPI's, which we never change. Whether a thread may pass
// it to MPI is a matter of the threading level.
unsafe impl<H> Send for Kept<H> {}
// SAFETY: as for `Send`.
unsafe impl<H> Sync for Kept<H> {}

static DATATYPES: Mutex<Vec<Kept<MPI_Datatype>>> = Mutex::new(Vec::new());
static OPERATIONS: Mutex<Vec<Kept<MPI_Op>>> = Mutex::new(Vec::new());

fn keep<H: Copy>(list: &Mutex<Vec<Kept<H>>>, handle: H) -> Kept<H> {
    list.lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(Kept(handle));
    Kept(handle)
}

fn take<H>(list: &Mutex<Vec<Kept<H>>>) -> Vec<Kept<H>> {
    std::mem::take(&mut list.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Called once, at finalization, after which no cache hands out a handle.
pub(super) fn free_all() {
    // SAFETY: each handle is ours, and is in its list once.
    unsafe {
        take(&OPERATIONS)
            .iter_mut()
            .for_each(|op| call!(MPI_Op_free(&mut op.0)));
        take(&DATATYPES)
            .iter_mut()
            .for_each(|datatype| call!(MPI_Type_free(&mut datatype.0)));
    }
}

pub(super) type Callback =
    unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_int, *mut MPI_Datatype);

pub(super) fn create_operation(callback: Callback, commutative: bool) -> Kept<MPI_Op> {
    // SAFETY: MPI overwrites the null handle, and only stores the callback.
    unsafe {
        let mut op = std::mem::zeroed();
        call!(MPI_Op_create(
            Some(callback),
            c_int::from(commutative),
            &mut op
        ));
        keep(&OPERATIONS, op)
    }
}

/// A datatype under construction. Dropping it does not affect those that were built from it.
pub(super) struct Draft(MPI_Datatype);

impl Draft {
    /// `construct` must call one of MPI's constructors with the address it is given.
    fn new(construct: impl FnOnce(*mut MPI_Datatype)) -> Self {
        // SAFETY: a constant of the library.
        let mut handle = unsafe { ffi::RSMPI_DATATYPE_NULL };
        construct(&mut handle);
        Self(handle)
    }

    pub(super) fn bytes(size: usize) -> Self {
        // SAFETY: a predefined datatype.
        Self::new(|new| unsafe { call!(MPI_Type_contiguous(count(size), ffi::RSMPI_UINT8_T, new)) })
    }

    /// Each block is a count, an offset and a datatype.
    ///
    /// # Safety
    ///
    /// The datatypes must be live.
    pub(super) unsafe fn structure(blocks: &[(usize, usize, MPI_Datatype)]) -> Self {
        if blocks.is_empty() {
            return Self::bytes(0);
        }
        let counts: Vec<c_int> = blocks.iter().map(|block| count(block.0)).collect();
        let offsets: Vec<mpi::Address> =
            blocks.iter().map(|block| block.1 as mpi::Address).collect();
        let types: Vec<MPI_Datatype> = blocks.iter().map(|block| block.2).collect();
        // SAFETY: the three arrays have one length.
        Self::new(|new| unsafe {
            call!(MPI_Type_create_struct(
                count(blocks.len()),
                counts.as_ptr(),
                offsets.as_ptr(),
                types.as_ptr(),
                new
            ));
        })
    }

    /// `datatype` with lower bound 0 and this extent. MPI's own guess misses `align` and `packed`.
    ///
    /// # Safety
    ///
    /// `datatype` must be live.
    pub(super) unsafe fn resized(datatype: MPI_Datatype, extent: usize) -> Self {
        // SAFETY: the caller's promise.
        Self::new(|new| unsafe {
            call!(MPI_Type_create_resized(
                datatype,
                0,
                extent as mpi::Address,
                new
            ))
        })
    }

    pub(super) fn raw(&self) -> MPI_Datatype {
        self.0
    }

    pub(super) fn commit(self) -> Kept<MPI_Datatype> {
        let mut handle = std::mem::ManuallyDrop::new(self).0;
        // SAFETY: the handle is live, and passes from the draft to the list.
        unsafe { call!(MPI_Type_commit(&mut handle)) };
        keep(&DATATYPES, handle)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { call!(MPI_Type_free(&mut self.0)) };
    }
}

/// `number` as one of MPI's counts.
#[inline]
#[track_caller]
pub(super) fn count(number: usize) -> c_int {
    c_int::try_from(number)
        .unwrap_or_else(|_| panic!("{number} is more than an MPI count can hold; split the data"))
}
