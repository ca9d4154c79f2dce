//! A type's reduction as an operation for rsmpi's own calls, on its struct datatype.

use super::abort::{abort, on_panic};
use super::cache::TypeMap;
use super::datatype::datatype;
use super::handle::{Kept, create_operation};
use super::kernel::require_fixed_size;
use super::library::{self, Family};
use super::scratch::with_scratch;
use crate::layout::shape::{Kind, Shape};
use crate::layout::wire::Wire;
use crate::reduce::plan::step::FOLD;
use crate::reduce::{Reduce, by, walk};
use mpi::collective::Operation;
use mpi::ffi::{MPI_Datatype, MPI_Op};
use mpi::raw::AsRaw;
use std::any::type_name;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;

/// The reduction of `T` as an rsmpi `Operation`, for slices of `T` or their [`view`](crate::view).
///
/// The [`Collectives`](crate::Collectives) methods are faster and check their arguments; use this
/// for a call that they lack. A field that is sent but not reduced ends up with some rank's value.
/// If MPI applies the operation to a buffer of another type, the job ends with a message.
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
    const { require_fixed_size::<T>() };
    let datatype = Kept(datatype::<T>().as_raw());
    let slot = OPERATIONS.slot::<T>();
    if let Some(cached) = slot.get() {
        return ReduceOperation(cached.op);
    }
    let library = library::enter_to_create(&format!("the operation of `{}`", type_name::<T>()));
    let create = || {
        let (mut start, mut length) = (0, 0);
        // SAFETY: the datatype is live.
        unsafe {
            call!(MPI_Type_get_true_extent(
                datatype.0,
                &mut start,
                &mut length
            ))
        };
        // Open MPI's commutative algorithms overrun their buffers when the data starts past 0.
        let commutative = T::COMMUTATIVE && (start == 0 || library.family == Family::Mpich);
        let span = start as usize..(start + length) as usize;
        Cached {
            op: create_operation(apply::<T>, commutative),
            datatype,
            span,
        }
    };
    ReduceOperation(slot.get_or_init(create).op)
}

/// What [`operation`] returns. It is made once per type, and freed at finalization.
#[derive(Clone, Copy, Debug)]
pub struct ReduceOperation(Kept<MPI_Op>);

// SAFETY: the handle is live for as long as MPI is.
unsafe impl AsRaw for ReduceOperation {
    type Raw = MPI_Op;

    fn as_raw(&self) -> MPI_Op {
        self.0.0
    }
}

impl Operation for ReduceOperation {}

struct Cached {
    op: Kept<MPI_Op>,
    datatype: Kept<MPI_Datatype>,
    /// From the first to the last byte of one value that the datatype holds.
    span: Range<usize>,
}

static OPERATIONS: TypeMap<Cached> = TypeMap::new();

/// MPI may call this from within any other MPI call, so all its context comes from `T`.
unsafe extern "C" fn apply<T: Reduce + Wire>(
    from: *mut c_void,
    to: *mut c_void,
    len: *mut c_int,
    datatype: *mut MPI_Datatype,
) {
    // SAFETY: MPI passes the addresses of a count and a handle.
    let (len, datatype) = unsafe { (*len as usize, *datatype) };
    let name = type_name::<T>();
    let Some(cached) = OPERATIONS
        .slot::<T>()
        .get()
        .filter(|cached| cached.datatype.0 == datatype)
    else {
        abort(format_args!(
            "applied `operation::<{name}>()` to a buffer with another datatype; it only takes values \
             of that type, or their `view`"
        ));
    };
    let size = size_of::<T>();
    let at = |index: usize| {
        (
            to.cast::<u8>().wrapping_add(index * size),
            from.cast::<u8>().wrapping_add(index * size),
        )
    };
    // SAFETY: both buffers hold `len` values of `T`'s datatype, and every byte between the first
    // one's span and the last one's. `operation` checked that the plan only needs what is sent.
    on_panic(
        || format!("the reduction of `{name}`"),
        || unsafe {
            if cached.span == (0..size) || len == 0 {
                return walk::run::<T, by::Nested, FOLD>(at(0).0, at(0).1, len);
            }
            fold_edge::<T>(at(0), &cached.span);
            if len > 1 {
                walk::run::<T, by::Nested, FOLD>(at(1).0, at(1).1, len - 2);
                fold_edge::<T>(at(len - 1), &cached.span);
            }
        },
    );
}

/// Folds a buffer's first or last value on copies. MPI allocates nothing outside the span there,
/// while a `with` function takes its argument whole, padding included.
///
/// # Safety
///
/// Both addresses must hold the bytes of `T`'s datatype, whose span is `span`.
unsafe fn fold_edge<T: Reduce + Wire>((to, from): (*mut u8, *mut u8), span: &Range<usize>) {
    let shape = const { &T::__SHAPE };
    with_scratch(2 * size_of::<T>(), |copies| {
        let to_copy = copies.as_mut_ptr().cast::<u8>();
        // SAFETY: each copy is `size_of::<T>()` bytes, and gets all the fields that are reduced.
        unsafe {
            let from_copy = to_copy.add(size_of::<T>());
            copy_sent(shape, 0, span, to, to_copy);
            copy_sent(shape, 0, span, from, from_copy);
            walk::run::<T, by::Nested, FOLD>(to_copy, from_copy, 1);
            copy_sent(shape, 0, span, to_copy, to);
        }
    });
}

/// Copies the bytes that are sent of the part at `offset`, as far as they are within `span`.
///
/// # Safety
///
/// Those bytes must be readable from `from`, and writable from `to`.
unsafe fn copy_sent(
    shape: &Shape,
    offset: usize,
    span: &Range<usize>,
    from: *const u8,
    to: *mut u8,
) {
    let (start, end) = (offset.max(span.start), (offset + shape.size).min(span.end));
    // SAFETY: every branch stays within the caller's bytes.
    unsafe {
        match shape.kind {
            _ if start >= end || shape.payload == 0 => {}
            Kind::Struct { members, .. } if shape.payload < shape.size => {
                members.iter().for_each(|member| {
                    copy_sent(&member.shape, offset + member.offset, span, from, to)
                });
            }
            Kind::Array { len, element } if shape.payload < shape.size => {
                (0..len).for_each(|index| {
                    copy_sent(element, offset + index * element.size, span, from, to)
                });
            }
            _ => ptr::copy_nonoverlapping(
                from.wrapping_add(start),
                to.wrapping_add(start),
                end - start,
            ),
        }
    }
}
