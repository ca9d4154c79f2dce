//! A type's reduction as an operation for rsmpi's own calls, on its struct datatype.

use super::datatype::datatype;
use crate::layout::bytes::with_room_for_two;
use crate::layout::runs::for_each_run;
use crate::layout::shape::RawDatatype;
use crate::layout::wire::Wire;
use crate::reduce::loops::{IntoLater, combine_buffers};
use crate::reduce::nested::{Own, Reduce, facts};
use crate::sys::abort::{abort, combining_for};
use crate::sys::handles::cache::TypeMap;
use crate::sys::handles::callback::{Operator, create_operation};
use crate::sys::handles::datatype::{DatatypeHandle, OperationHandle, RawOperation, true_span};
use crate::sys::library;
use mpi::collective::Operation;
use mpi::raw::AsRaw;
use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Range;
use std::{ptr, slice};

/// The reduction of `T` as an rsmpi `Operation`, for slices of `T` or their [`view`](crate::view).
///
/// The methods of the trait `Collectives` are faster and check their arguments. Use this for a call that they lack,
/// or with [the derives alone](crate::manual::derives_alone). A field that is sent but not reduced ends up with
/// some rank's value. If MPI applies the operation to a buffer of another type, the job ends with a message.
///
/// ```no_run
/// use mpi_derive_core::prelude::*;
///
/// let universe = mpi::initialize().unwrap();
/// let mut highest = [Max(0_u64); 2];
/// universe.world().all_reduce_into(&[Max(3_u64), Max(7)], &mut highest, operation::<Max<u64>>());
/// ```
///
/// # Panics
///
/// If MPI is not running, or this is the first use and the thread may not call MPI.
#[must_use]
#[track_caller]
pub fn operation<T: Reduce + Wire>() -> ReduceOperation {
    const { facts::<T>().require_plain_in(&T::__SHAPE) };
    let commutative = const { facts::<T>().commutative };
    let datatype = DatatypeHandle(datatype::<T>().as_raw());
    let slot = OPERATIONS.slot::<T>();
    if let Some(cached) = slot.get() {
        return ReduceOperation(cached.op);
    }
    let library = library::enter_to_create(&format!("the operation of `{}`", type_name::<T>()));
    let create = || {
        // SAFETY: a cached datatype is live until finalization (I5).
        let span = unsafe { true_span(datatype.0) };
        // Open MPI's and Intel MPI's commutative algorithms overrun their buffers when the data starts past 0.
        let is_safe = span.start == 0 || (library.is_mpich && !library.is_intel);
        let commutative = commutative && is_safe;
        Cached {
            op: create_operation::<OnStructs<T>>(commutative),
            datatype,
            span,
        }
    };
    ReduceOperation(slot.get_or_init(create).op)
}

/// What [`operation`] returns. It is made once per type, and freed at finalization.
#[derive(Clone, Copy, Debug)]
pub struct ReduceOperation(OperationHandle);

// SAFETY: the handle is live for as long as MPI is (I5).
unsafe impl AsRaw for ReduceOperation {
    type Raw = RawOperation;

    fn as_raw(&self) -> RawOperation {
        self.0.0
    }
}

impl Operation for ReduceOperation {}

struct Cached {
    op: OperationHandle,
    datatype: DatatypeHandle,
    /// The offsets from the first to the last byte of a value that the datatype holds.
    span: Range<usize>,
}

static OPERATIONS: TypeMap<Cached> = TypeMap::new();

/// The rules of `T`, on buffers of its struct datatype.
struct OnStructs<T>(PhantomData<T>);

impl<T: Reduce + Wire> Operator for OnStructs<T> {
    unsafe fn apply(earlier: *const u8, later: *mut u8, len: usize, datatype: RawDatatype) {
        let cached = OPERATIONS.slot::<T>().get();
        let Some(Cached { span, .. }) = cached.filter(|cached| cached.datatype.0 == datatype)
        else {
            abort(format_args!(
                "applied `operation::<{}>()` to a buffer with another datatype; it only takes values \
                 of that type, or their `view`",
                type_name::<T>()
            ));
        };
        let (earlier, later) = (earlier.cast::<T>(), later.cast::<T>());
        combining_for(None, type_name::<T>, || {
            if *span == (0..size_of::<T>()) {
                // SAFETY: the buffers have `len` values of `T`'s datatype, which spans all the bytes of a `T` (I1).
                return unsafe { combine(earlier, later, len) };
            }
            // Each buffer has every byte from the start of its first value's span to the end of its last value's.
            if len > 0 {
                // SAFETY: both buffers start with the span of a value.
                unsafe { combine_edge(earlier, later, span) };
            }
            if len > 1 {
                // SAFETY: the values between the first and the last have all their bytes.
                unsafe { combine(earlier.wrapping_add(1), later.wrapping_add(1), len - 2) };
                // SAFETY: both buffers end with the span of a value.
                unsafe {
                    combine_edge(
                        earlier.wrapping_add(len - 1),
                        later.wrapping_add(len - 1),
                        span,
                    )
                };
            }
        });
    }
}

/// # Safety
///
/// Each address must have all the bytes of `len` values, whose reduced fields are initialised.
unsafe fn combine<T: Reduce + Wire>(earlier: *const T, later: *mut T, len: usize) {
    let bytes = len * size_of::<T>();
    if bytes > 0 {
        // SAFETY: the caller has promised that `later` has these bytes, which MPI lends to nothing else meanwhile.
        let later = unsafe { slice::from_raw_parts_mut(later.cast(), bytes) };
        // SAFETY: `operation` only compiles if the leaves are plain (I3), and both buffers have `len` native
        // values.
        unsafe { combine_buffers::<T, Own, IntoLater<false>>(Own, later, earlier.cast()) };
    }
}

/// Combines the first or the last values of two buffers, on copies. There MPI allocates nothing outside the span,
/// while a `with` function takes its argument whole, padding included.
///
/// # Safety
///
/// Both addresses must hold the bytes of `T`'s datatype, whose span is `span`.
unsafe fn combine_edge<T: Reduce + Wire>(earlier: *const T, later: *mut T, span: &Range<usize>) {
    let copy_sent = |from: *const T, to: *mut T| {
        for_each_run(const { &T::__SHAPE }, 0, &mut |offset, len| {
            let (start, end) = (offset.max(span.start), (offset + len).min(span.end));
            let (from, to) = (
                from.cast::<u8>().wrapping_add(start),
                to.cast::<u8>().wrapping_add(start),
            );
            // SAFETY: these bytes are within the span, and one end is our own room.
            unsafe { ptr::copy_nonoverlapping(from, to, end.saturating_sub(start)) };
        });
    };
    with_room_for_two(|earlier_copy: *mut T, later_copy: *mut T| {
        copy_sent(earlier, earlier_copy);
        copy_sent(later, later_copy);
        // SAFETY: each copy has all the fields that are sent, and so all that are reduced.
        unsafe { combine(earlier_copy, later_copy, 1) };
        copy_sent(later_copy, later);
    });
}
