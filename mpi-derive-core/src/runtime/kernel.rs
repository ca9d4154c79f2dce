//! The operations behind the collectives, on datatypes of contiguous bytes. Both Open MPI and MPICH
//! are slow on datatypes with holes.

use super::abort::on_panic;
use super::cache::TypeMap;
use super::datatype::predefined;
use super::handle::{Draft, Kept, create_operation};
use super::scratch::Bytes;
use crate::layout::shape::Basic;
use crate::layout::wire::Wire;
use crate::reduce::plan::Float;
use crate::reduce::plan::step::{FOLD, FOLD_PACKED, PACK, UNPACK};
use crate::reduce::{Reduce, by, walk};
use mpi::ffi::{self, MPI_Datatype, MPI_Op};
use std::any::type_name;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::{ptr, slice};

/// Fails to compile unless the reduced fields of `T` can travel as bytes. Each public function that
/// reduces a `T` evaluates this itself, so that the error points at the user's call.
pub(crate) const fn require_fixed_size<T: Reduce + Wire>() {
    T::__PLAN.node.require_fixed_size(&T::__SHAPE);
}

/// A type that has passed [`require_fixed_size`].
pub(crate) trait Fixed: Reduce + Wire {
    /// The size of a packing: the reduced fields, one after another.
    const PACKED: usize = Self::__PLAN.node.packed;

    /// Writes the packings of `values` to the start of `bytes`.
    #[inline]
    fn pack(values: &[Self], bytes: &mut Bytes) {
        let bytes = &mut bytes[..values.len() * Self::PACKED];
        // SAFETY: a value is an image, and there is room for as many packings.
        unsafe {
            walk::run::<Self, by::Nested, PACK>(
                bytes.as_mut_ptr().cast(),
                values.as_ptr().cast(),
                values.len(),
            )
        }
    }

    /// Overwrites the reduced fields of `values`.
    ///
    /// # Safety
    ///
    /// `bytes` must start with that many packings of `Self`, from any rank.
    #[inline]
    unsafe fn unpack(bytes: &Bytes, values: &mut [Self]) {
        let bytes = &bytes[..values.len() * Self::PACKED];
        // SAFETY: a value is an image, and the caller vouches for the packings.
        unsafe {
            walk::run::<Self, by::Nested, UNPACK>(
                values.as_mut_ptr().cast(),
                bytes.as_ptr().cast(),
                values.len(),
            )
        }
    }
}

impl<T: Reduce + Wire> Fixed for T {}

/// A kind of element that MPI reduces for us: its size, and how two combine.
pub(crate) trait Format {
    /// The type whose values it holds.
    type Value;
    const SIZE: usize;
    const COMMUTATIVE: bool;
    /// Set if an element is nothing but aligned floats to sum. Of MPI's built-in operations only
    /// this one is right everywhere, and networks can offload it.
    const SUMMED: Option<Float> = None;

    /// Makes each element of `later` the combination of the one in `earlier` and itself.
    ///
    /// # Safety
    ///
    /// Both must hold the same number of elements of this format.
    unsafe fn fold(earlier: &Bytes, later: &mut Bytes);
}

/// Values of `T` as they lie in a slice if `STEP` is `FOLD`, and packed if it is `FOLD_PACKED`.
pub(crate) struct Values<T, const STEP: usize>(PhantomData<T>);

pub(crate) type Images<T> = Values<T, FOLD>;
pub(crate) type Packings<T> = Values<T, FOLD_PACKED>;

impl<T: Fixed, const STEP: usize> Format for Values<T, STEP> {
    type Value = T;
    const SIZE: usize = if STEP == FOLD {
        size_of::<T>()
    } else {
        T::PACKED
    };
    const COMMUTATIVE: bool = T::COMMUTATIVE;
    // Packings are in scratch memory, which is aligned.
    const SUMMED: Option<Float> = match T::__PLAN.node.summed {
        Some(float)
            if STEP == FOLD && (Self::SIZE > T::PACKED || align_of::<T>() < float as usize) =>
        {
            None
        }
        summed => summed,
    };

    #[inline(always)]
    unsafe fn fold(earlier: &Bytes, later: &mut Bytes) {
        let len = later.len().checked_div(Self::SIZE).unwrap_or(0);
        // SAFETY: the caller's promise.
        unsafe {
            walk::run::<T, by::Nested, STEP>(
                later.as_mut_ptr().cast(),
                earlier.as_ptr().cast(),
                len,
            )
        }
    }
}

/// The bytes of `values`, padding included.
///
/// # Safety
///
/// They must hold values of `T` again by the time the borrow ends.
pub(crate) unsafe fn images<T>(values: &mut [T]) -> &mut Bytes {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and the caller answers for what is written.
    unsafe { slice::from_raw_parts_mut(ptr::from_mut(values).cast(), size_of_val(values)) }
}

/// What MPI needs to reduce elements of one format.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub(super) datatype: Kept<MPI_Datatype>,
    pub(super) op: Kept<MPI_Op>,
}

impl Kernel {
    /// The size of the datatype of `F`'s kernel, which divides that of an element.
    pub(super) const fn unit<F: Format>() -> usize {
        match F::SUMMED {
            Some(float) => float as usize,
            None => F::SIZE,
        }
    }

    /// This thread must be allowed to call MPI.
    #[inline]
    pub(super) fn of<F: Format>() -> Self {
        if let Some(float) = F::SUMMED {
            let datatype = Kept(predefined(Basic::Float(float as usize)));
            // SAFETY: a constant of the library.
            let op = Kept(unsafe { ffi::RSMPI_SUM });
            return Self { datatype, op };
        }
        static KERNELS: TypeMap<Kernel> = TypeMap::new();
        *KERNELS.slot::<F>().get_or_init(|| Self {
            datatype: Draft::bytes(F::SIZE).commit(),
            op: create_operation(apply::<F>, F::COMMUTATIVE),
        })
    }
}

unsafe extern "C" fn apply<F: Format>(
    earlier: *mut c_void,
    later: *mut c_void,
    len: *mut c_int,
    _: *mut MPI_Datatype,
) {
    // SAFETY: MPI passes the address of a count.
    let size = unsafe { *len } as usize * F::SIZE;
    if size == 0 {
        return;
    }
    // SAFETY: this operation is only used with its own datatype, so MPI passes two separate buffers
    // of `size` bytes, whose elements the caller of the reduction vouched for.
    on_panic(
        || format!("the reduction of `{}`", type_name::<F::Value>()),
        || unsafe {
            let (earlier, later) = (
                slice::from_raw_parts(earlier.cast(), size),
                slice::from_raw_parts_mut(later.cast(), size),
            );
            // Users seldom set `target-cpu`, so the choice is made here.
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                return fold_avx2::<F>(earlier, later);
            }
            F::fold(earlier, later);
        },
    );
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn fold_avx2<F: Format>(earlier: &Bytes, later: &mut Bytes) {
    // SAFETY: the caller's promise, as for `Format::fold`.
    unsafe { F::fold(earlier, later) }
}
