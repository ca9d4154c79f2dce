//! rsmpi buffers over existing values, of which MPI touches only the fields in the datatype.

use super::datatype::{datatype, selection};
use crate::layout::runs::Selection;
use crate::layout::wire::Wire;
use crate::sys::handles::datatype::count;
use mpi::Count;
use mpi::datatype::{AsDatatype, Buffer, BufferMut, Collection, DatatypeRef, Pointer, PointerMut};
use std::ffi::c_void;
use std::ptr;

/// A send buffer for rsmpi's calls, over values of any [`Wire`] type, partial ones included.
///
/// For one value, pass `std::slice::from_ref(&value)`.
///
/// # Panics
///
/// If MPI is not running, or there are more than `i32::MAX` values.
#[must_use]
#[track_caller]
pub fn view<T: Wire>(values: &[T]) -> View<'_, T> {
    View {
        count: count(values.len()),
        datatype: datatype::<T>(),
        values,
    }
}

/// A receive buffer for rsmpi's calls, like [`view`]. Skipped fields stay as they are.
///
/// # Panics
///
/// As for [`view`].
#[must_use]
#[track_caller]
pub fn view_mut<T: Wire>(values: &mut [T]) -> ViewMut<'_, T> {
    ViewMut {
        count: count(values.len()),
        datatype: datatype::<T>(),
        values,
    }
}

/// A send buffer, from [`view`] or a named view's `of`.
#[derive(Debug)]
pub struct View<'a, T> {
    values: &'a [T],
    count: Count,
    datatype: DatatypeRef<'static>,
}

/// A receive buffer, from [`view_mut`] or a named view's `of_mut`. It can be sent too.
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    values: &'a mut [T],
    count: Count,
    datatype: DatatypeRef<'static>,
}

macro_rules! buffer {
    ($name:ident, $($mutability:tt)?) => {
        impl<'a, T: Wire> $name<'a, T> {
            #[doc(hidden)]
            #[track_caller]
            pub fn selecting<S: Selection<T>>(values: &'a $($mutability)? [T]) -> Self {
                Self { count: count(values.len()), datatype: selection::<S, T>(S::MEMBERS), values }
            }
        }

        // SAFETY: the datatype lies within one `T`, and has its size as extent (I1).
        unsafe impl<T> AsDatatype for $name<'_, T> {
            type Out = DatatypeRef<'static>;

            fn as_datatype(&self) -> Self::Out {
                self.datatype
            }
        }

        // SAFETY: this is the length of the slice.
        unsafe impl<T> Collection for $name<'_, T> {
            fn count(&self) -> Count {
                self.count
            }
        }

        // SAFETY: this is the start of the slice, unless there is nothing to read.
        unsafe impl<T> Pointer for $name<'_, T> {
            fn pointer(&self) -> *const c_void {
                never_dangling(self.values.as_ptr().cast_mut(), self.values.len(), self)
            }
        }

        // SAFETY: the three impls above describe the borrowed slice.
        unsafe impl<T> Buffer for $name<'_, T> {}
    };
}

buffer!(View,);
buffer!(ViewMut, mut);

// SAFETY: this is the start of the slice, unless there is nothing to write.
unsafe impl<T> PointerMut for ViewMut<'_, T> {
    fn pointer_mut(&mut self) -> *mut c_void {
        never_dangling(self.values.as_mut_ptr(), self.values.len(), self)
    }
}

// SAFETY: the slice is borrowed mutably, and MPI overwrites whole fields of initialised values (I1).
unsafe impl<T> BufferMut for ViewMut<'_, T> {}

/// `start`, or the address of `stand_in` if there are no bytes there. Rust's pointer for no bytes
/// can be 1, which Open MPI takes for `MPI_IN_PLACE`, and MPICH refuses two equal pointers.
fn never_dangling<T, S>(start: *mut T, len: usize, stand_in: &S) -> *mut c_void {
    if len == 0 || size_of::<T>() == 0 {
        ptr::from_ref(stand_in).cast_mut().cast()
    } else {
        start.cast()
    }
}
