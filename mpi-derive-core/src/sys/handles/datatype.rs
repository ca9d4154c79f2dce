//! Datatype and operation handles, and who frees them.

use crate::layout::shape::{Basic, RawDatatype};
use crate::sys::state::{is_finalized, lock};
use mpi::ffi::{self, MPI_Op};
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::slice;
use std::sync::Mutex;

/// MPI's handle of an operation.
pub(crate) type RawOperation = MPI_Op;

/// The largest of MPI's counts.
const MOST_COUNTED: usize = c_int::MAX as usize;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($raw:ty);)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name(pub(crate) $raw);

        // SAFETY: the handle only names an object of MPI's. Whether a thread may pass it to MPI is a
        // matter of the threading level.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}
    )+};
}

handles! {
    /// A datatype's handle, which any thread may hold.
    DatatypeHandle(RawDatatype);
    /// An operation's handle, which any thread may hold.
    OperationHandle(RawOperation);
}

static DATATYPES: Mutex<Vec<Datatype>> = Mutex::new(Vec::new());
static OPERATIONS: Mutex<Vec<OperationHandle>> = Mutex::new(Vec::new());

/// Frees the handles that were kept until finalization.
pub(in crate::sys) fn free_all() {
    for mut operation in lock(&OPERATIONS).drain(..) {
        // SAFETY: the handle is ours, and is in the list once.
        unsafe { call!(MPI_Op_free(&mut operation.0)) };
    }
    lock(&DATATYPES).clear();
}

/// Frees `operation` at finalization, after which no cache hands out a handle.
pub(super) fn keep_operation(operation: MPI_Op) -> OperationHandle {
    lock(&OPERATIONS).push(OperationHandle(operation));
    OperationHandle(operation)
}

/// `len` values of a datatype, `extent` bytes apart, from `offset` on.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) datatype: RawDatatype,
    pub(crate) offset: usize,
    pub(crate) len: usize,
    pub(crate) extent: usize,
}

/// A datatype that we own. Dropping it does not affect datatypes that were built from it, or calls under way.
pub(crate) struct Datatype(DatatypeHandle);

impl Datatype {
    /// `construct` must call one of MPI's constructors with the address it is given.
    fn new(construct: impl FnOnce(*mut RawDatatype)) -> Self {
        // SAFETY: a constant of the library.
        let mut handle = unsafe { ffi::RSMPI_DATATYPE_NULL };
        construct(&mut handle);
        Self(DatatypeHandle(handle))
    }

    pub(crate) fn bytes(len: usize) -> Self {
        match c_int::try_from(len) {
            // SAFETY: a predefined datatype.
            Ok(len) => Self::new(|new| unsafe { call!(MPI_Type_contiguous(len, byte(), new)) }),
            Err(_) => Self::runs(slice::from_ref(&(0..len))),
        }
    }

    /// The datatype of the bytes in these ranges of offsets.
    pub(crate) fn runs(runs: &[Range<usize>]) -> Self {
        let block = |run: &Range<usize>| Block {
            datatype: byte(),
            offset: run.start,
            len: run.len(),
            extent: 1,
        };
        // SAFETY: a predefined datatype.
        unsafe { Self::structure(&Vec::from_iter(runs.iter().map(block))) }
    }

    /// # Safety
    ///
    /// The datatypes must be live.
    pub(crate) unsafe fn structure(blocks: &[Block]) -> Self {
        if blocks.is_empty() {
            return Self::bytes(0);
        }
        let (mut counts, mut offsets, mut types) = (Vec::new(), Vec::new(), Vec::new());
        let mut runs = Vec::new();
        for block in blocks {
            for start in (0..block.len).step_by(MOST_COUNTED) {
                let (mut len, mut datatype) =
                    (count(MOST_COUNTED.min(block.len - start)), block.datatype);
                // Open MPI would join neighbouring blocks of one datatype again, and overflow their count.
                if block.len > MOST_COUNTED {
                    // SAFETY: the caller has promised that the block's datatype is live.
                    let run =
                        Self::new(|new| unsafe { call!(MPI_Type_contiguous(len, datatype, new)) });
                    (len, datatype) = (1, run.raw());
                    runs.push(run);
                }
                counts.push(len);
                offsets.push((block.offset + start * block.extent) as mpi::Address);
                types.push(datatype);
            }
        }
        let len = count(counts.len());
        // SAFETY: the three arrays have that length, and the caller has promised that their datatypes are live.
        Self::new(|new| unsafe {
            call!(MPI_Type_create_struct(
                len,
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
    pub(crate) unsafe fn resized(datatype: RawDatatype, extent: usize) -> Self {
        // SAFETY: the caller has promised that the datatype is live.
        Self::new(|new| unsafe {
            call!(MPI_Type_create_resized(
                datatype,
                0,
                extent as mpi::Address,
                new
            ))
        })
    }

    pub(crate) fn raw(&self) -> RawDatatype {
        self.0.0
    }

    pub(crate) fn commit(self) -> Self {
        let mut handle = ManuallyDrop::new(self).raw();
        // SAFETY: the handle is live, and passes to the result.
        unsafe { call!(MPI_Type_commit(&mut handle)) };
        Self(DatatypeHandle(handle))
    }

    /// Commits the datatype, and frees it at finalization.
    pub(crate) fn keep(self) -> DatatypeHandle {
        let committed = self.commit();
        let handle = committed.0;
        lock(&DATATYPES).push(committed);
        handle
    }
}

impl Drop for Datatype {
    fn drop(&mut self) {
        if !is_finalized() {
            // SAFETY: the handle is ours (I5), and MPI has not been finalized.
            unsafe { call!(MPI_Type_free(&mut self.0.0)) };
        }
    }
}

/// The offsets from the first to the last byte of data in one value of `datatype`.
///
/// # Safety
///
/// `datatype` must be live.
pub(crate) unsafe fn true_span(datatype: RawDatatype) -> Range<usize> {
    let (mut start, mut length) = (0, 0);
    // SAFETY: the caller has promised that the datatype is live, and the call only writes the two numbers.
    unsafe { call!(MPI_Type_get_true_extent(datatype, &mut start, &mut length)) };
    start as usize..(start + length) as usize
}

#[inline]
pub(crate) fn predefined(basic: Basic) -> RawDatatype {
    // SAFETY: these are constants of the library.
    unsafe {
        match basic {
            Basic::Bool => ffi::RSMPI_C_BOOL,
            Basic::Signed(1) => ffi::RSMPI_INT8_T,
            Basic::Signed(2) => ffi::RSMPI_INT16_T,
            Basic::Signed(4) => ffi::RSMPI_INT32_T,
            Basic::Signed(_) => ffi::RSMPI_INT64_T,
            Basic::Unsigned(1) => ffi::RSMPI_UINT8_T,
            Basic::Unsigned(2) => ffi::RSMPI_UINT16_T,
            Basic::Unsigned(4) => ffi::RSMPI_UINT32_T,
            Basic::Unsigned(_) => ffi::RSMPI_UINT64_T,
            Basic::Float(4) => ffi::RSMPI_FLOAT,
            Basic::Float(_) => ffi::RSMPI_DOUBLE,
            #[cfg(feature = "complex")]
            Basic::Complex(8) => ffi::RSMPI_FLOAT_COMPLEX,
            #[cfg(feature = "complex")]
            Basic::Complex(_) => ffi::RSMPI_DOUBLE_COMPLEX,
        }
    }
}

#[inline]
pub(crate) fn byte() -> RawDatatype {
    predefined(Basic::BYTE)
}

/// `number` as one of MPI's counts.
#[inline]
#[track_caller]
pub(crate) fn count(number: usize) -> c_int {
    c_int::try_from(number)
        .unwrap_or_else(|_| panic!("{number} is more than an MPI count can hold; split the data"))
}
