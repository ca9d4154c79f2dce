//! A reducer's loops over slices. They are all the code that is compiled for each reduced type.

use super::plan::Float;
use super::reducer::{Form, Native, Packed, Reducer};
use crate::layout::bytes::Bytes;
use std::marker::PhantomData;
use std::{ptr, slice};

/// Combines buffers of values of one type and form, element by element.
pub(crate) trait Prepend: Sync {
    /// Leaves the results in `later`, as MPI's callback must.
    ///
    /// # Safety
    ///
    /// Both must hold the same number of this combiner's values, from any rank.
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes);
}

/// Combines packed values in either direction.
pub(crate) trait Combiner: Prepend {
    /// Leaves the results in `earlier`.
    ///
    /// # Safety
    ///
    /// As for [`Prepend::prepend`].
    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes);
}

/// The reducer `R`, on buffers of `T`s in the form `F`.
#[repr(transparent)]
pub(crate) struct Loops<R, T, F>(R, PhantomData<fn(T, F)>);

impl<R: Reducer<T>, T, F: Form> Loops<R, T, F> {
    pub(crate) const fn of(reducer: &R) -> &Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &*ptr::from_ref(reducer).cast() }
    }

    const STRIDE: usize = if F::IS_PACKED {
        R::FACTS.size
    } else {
        size_of::<T>()
    };
}

impl<R: Reducer<T>, T, F: Form> Prepend for Loops<R, T, F> {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: the caller's promise.
        unsafe { vectorized::<R, T, IntoLater<F>>(&self.0, later, earlier, &[]) }
    }
}

impl<R: Reducer<T>, T> Combiner for Loops<R, T, Packed> {
    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        // SAFETY: the caller's promise.
        unsafe { vectorized::<R, T, IntoEarlier>(&self.0, earlier, later, &[]) }
    }
}

/// Writes `values`, packed, to the start of `out`.
#[inline]
pub(crate) fn pack<R: Reducer<T>, T>(values: &[T], out: &mut Bytes) {
    let size = R::FACTS.size;
    let out = out[..values.len() * size].as_mut_ptr().cast::<u8>();
    // SAFETY: the slicing checks that there is room.
    unsafe {
        if const { R::IS_DENSE } {
            return ptr::copy_nonoverlapping(values.as_ptr().cast(), out, size_of_val(values));
        }
        for (index, value) in values.iter().enumerate() {
            R::pack(value, out.add(index * size));
        }
    }
}

/// Overwrites the reduced fields of `values`.
///
/// # Safety
///
/// `packed` must start with that many packed `T`s, from any rank.
#[inline]
pub(crate) unsafe fn unpack<R: Reducer<T>, T>(packed: &Bytes, values: &mut [T]) {
    let size = R::FACTS.size;
    let packed = packed[..values.len() * size].as_ptr().cast::<u8>();
    // SAFETY: the caller's promise.
    unsafe {
        if const { R::IS_DENSE } {
            return ptr::copy_nonoverlapping(
                packed,
                values.as_mut_ptr().cast(),
                size_of_val(values),
            );
        }
        for (index, value) in values.iter_mut().enumerate() {
            R::unpack(packed.add(index * size), value);
        }
    }
}

/// Overwrites the reduced fields of `values` with the combinations of `earlier` and `later`.
///
/// # Safety
///
/// Each must hold that many packed `T`s, from any rank, and `R::WRITES_ONLY_RESULTS` be set.
#[inline]
pub(crate) unsafe fn unpack_combined<R: Reducer<T>, T>(
    reducer: &R,
    earlier: &Bytes,
    later: &Bytes,
    values: &mut [T],
) {
    // SAFETY: the caller's promise. Only whole results are written to the values.
    unsafe { vectorized::<R, T, IntoValues>(reducer, native(values), earlier, later) }
}

/// The bytes of `values`, padding included.
///
/// # Safety
///
/// They must hold values of `T` again by the time the borrow ends.
#[inline]
pub(crate) unsafe fn native<T>(values: &mut [T]) -> &mut Bytes {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and the caller answers for what is written.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// Which of a loop's three buffers are its operands, and the forms of its result and its operands.
trait Direction {
    type Out: Form;
    type In: Form;

    /// The earlier and the later operand.
    fn operands(out: *const u8, first: *const u8, second: *const u8) -> (*const u8, *const u8);
}

struct IntoLater<F>(PhantomData<F>);
struct IntoEarlier;
struct IntoValues;

macro_rules! directions {
    ($([$($params:tt)*] $name:ty: $in:ty => $out:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $operands:expr;)+) => {$(
        impl<$($params)*> Direction for $name {
            type Out = $out;
            type In = $in;

            #[inline(always)]
            fn operands($a: *const u8, $b: *const u8, $c: *const u8) -> (*const u8, *const u8) {
                $operands
            }
        }
    )+};
}

directions! {
    [F: Form] IntoLater<F>: F => F, |out, first, _| (first, out);
    [] IntoEarlier: Packed => Packed, |out, first, _| (out, first);
    [] IntoValues: Packed => Native, |_, first, second| (first, second);
}

/// Runs [`combine_all`] with the widest vectors that pay. Users seldom set `target-cpu`, so the
/// choice is made here.
///
/// # Safety
///
/// As for [`combine_all`].
#[inline]
unsafe fn vectorized<R: Reducer<T>, T, D: Direction>(
    reducer: &R,
    out: &mut Bytes,
    first: &Bytes,
    second: &Bytes,
) {
    /// # Safety
    ///
    /// As for [`combine_all`], on a processor with AVX2.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    #[target_feature(enable = "avx2")]
    unsafe fn with_avx2<R: Reducer<T>, T, D: Direction>(
        reducer: &R,
        out: &mut Bytes,
        first: &Bytes,
        second: &Bytes,
    ) {
        // SAFETY: the caller's promise.
        unsafe { combine_all::<R, T, D>(reducer, out, first, second) }
    }

    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        if is_x86_feature_detected!("avx2") {
            return with_avx2::<R, T, D>(reducer, out, first, second);
        }
        combine_all::<R, T, D>(reducer, out, first, second);
    }
}

/// # Safety
///
/// The buffers that `D` uses must hold the same number of `T`s, in its forms.
#[inline(always)]
unsafe fn combine_all<R: Reducer<T>, T, D: Direction>(
    reducer: &R,
    out: &mut Bytes,
    first: &Bytes,
    second: &Bytes,
) {
    let (bytes, out) = (out.len(), out.as_mut_ptr().cast::<u8>());
    let (earlier, later) = D::operands(out, first.as_ptr().cast(), second.as_ptr().cast());
    let (out_stride, stride) =
        const { (Loops::<R, T, D::Out>::STRIDE, Loops::<R, T, D::In>::STRIDE) };
    let floats = const {
        match R::IS_DENSE || (D::Out::IS_PACKED && D::In::IS_PACKED) {
            true => R::FACTS.summed,
            false => None,
        }
    };
    // SAFETY: the caller's promise. Values of nothing but floats are one long run of them, which
    // vectorises whatever their number.
    unsafe {
        match floats {
            Some(Float::F32) => add_floats::<f32>(out, earlier, later, bytes),
            Some(Float::F64) => add_floats::<f64>(out, earlier, later, bytes),
            None => {
                for index in 0..bytes.checked_div(out_stride).unwrap_or(0) {
                    reducer.combine::<D::Out, D::In, D::In>(
                        out.add(index * out_stride),
                        earlier.add(index * stride),
                        later.add(index * stride),
                    );
                }
            }
        }
    }
}

/// # Safety
///
/// Each address must have that many `bytes` of `F`s.
#[inline(always)]
unsafe fn add_floats<F: std::ops::Add<Output = F>>(
    out: *mut u8,
    earlier: *const u8,
    later: *const u8,
    bytes: usize,
) {
    let (out, earlier, later) = (out.cast::<F>(), earlier.cast::<F>(), later.cast::<F>());
    for index in 0..bytes / size_of::<F>() {
        // SAFETY: the caller's promise.
        unsafe {
            let sum = earlier.add(index).read_unaligned() + later.add(index).read_unaligned();
            out.add(index).write_unaligned(sum);
        }
    }
}
