//! A reducer's loops over slices. They are all the code that is compiled for each reduced type.

use super::plan::{Flat, Target};
use super::reducer::{Form, Native, Packed, Reducer};
use crate::layout::bytes::Bytes;
use std::marker::PhantomData;
use std::{ptr, slice};

/// Combines buffers of values of one type and form, element by element.
pub(crate) trait Combiner: Sync {
    /// Leaves the results in `later`, as MPI's callback must.
    ///
    /// # Safety
    ///
    /// Both must hold the same number of this combiner's values, from any rank.
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes);

    /// Leaves the results in `earlier`.
    ///
    /// # Safety
    ///
    /// As for [`Self::prepend`].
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

impl<R: Reducer<T>, T, F: Form> Combiner for Loops<R, T, F> {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: the caller's promise.
        unsafe { vectorized::<R, T, IntoLater<F>>(&self.0, earlier, later) }
    }

    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        // SAFETY: the caller's promise.
        unsafe { vectorized::<R, T, IntoEarlier<F>>(&self.0, earlier, later) }
    }
}

impl Combiner for Flat {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: both hold as many of this loop's numbers, and only the mutable one is written.
        unsafe { (self.combine)(Target::Later, earlier.raw().0, later.raw().0, earlier.len()) }
    }

    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        // SAFETY: as in `prepend`.
        unsafe { (self.combine)(Target::Earlier, earlier.raw().0, later.raw().0, later.len()) }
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

/// Combines `values` with the `other` ones, and leaves the results in both.
///
/// # Safety
///
/// `other` must hold that many packed `T`s, from any rank, and `R::WRITES_ONLY_RESULTS` be set.
#[inline]
pub(crate) unsafe fn combine_with<R: Reducer<T>, T>(
    reducer: &R,
    values: &mut [T],
    other: &mut Bytes,
    own_first: bool,
) {
    // SAFETY: the caller's promise. Only whole results are written to the values.
    unsafe {
        match own_first {
            true => vectorized::<R, T, IntoBoth<Native, Packed>>(reducer, native(values), other),
            false => vectorized::<R, T, IntoBoth<Packed, Native>>(reducer, other, native(values)),
        }
    }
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

/// The forms of a loop's two buffers, and which of them get the results.
trait Direction {
    type Earlier: Form;
    type Later: Form;
    const TARGET: Target;
    /// How each buffer is borrowed. The optimiser needs to know that they don't overlap.
    type EarlierBytes<'a>: Borrowed;
    type LaterBytes<'a>: Borrowed;
}

trait Borrowed {
    /// The address and the length. Only a mutable borrow may be written.
    fn raw(self) -> (*mut u8, usize);
}

impl Borrowed for &Bytes {
    #[inline(always)]
    fn raw(self) -> (*mut u8, usize) {
        (self.as_ptr().cast_mut().cast(), self.len())
    }
}

impl Borrowed for &mut Bytes {
    #[inline(always)]
    fn raw(self) -> (*mut u8, usize) {
        (self.as_mut_ptr().cast(), self.len())
    }
}

struct IntoLater<F>(PhantomData<F>);

impl<F: Form> Direction for IntoLater<F> {
    type Earlier = F;
    type Later = F;
    const TARGET: Target = Target::Later;
    type EarlierBytes<'a> = &'a Bytes;
    type LaterBytes<'a> = &'a mut Bytes;
}

struct IntoEarlier<F>(PhantomData<F>);

impl<F: Form> Direction for IntoEarlier<F> {
    type Earlier = F;
    type Later = F;
    const TARGET: Target = Target::Earlier;
    type EarlierBytes<'a> = &'a mut Bytes;
    type LaterBytes<'a> = &'a Bytes;
}

/// One form must be native and the other packed.
struct IntoBoth<E, L>(PhantomData<(E, L)>);

impl<E: Form, L: Form> Direction for IntoBoth<E, L> {
    type Earlier = E;
    type Later = L;
    const TARGET: Target = Target::Both;
    type EarlierBytes<'a> = &'a mut Bytes;
    type LaterBytes<'a> = &'a mut Bytes;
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
    earlier: D::EarlierBytes<'_>,
    later: D::LaterBytes<'_>,
) {
    /// # Safety
    ///
    /// As for [`combine_all`], on a processor with AVX2.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    #[target_feature(enable = "avx2")]
    unsafe fn with_avx2<R: Reducer<T>, T, D: Direction>(
        reducer: &R,
        earlier: D::EarlierBytes<'_>,
        later: D::LaterBytes<'_>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { combine_all::<R, T, D>(reducer, earlier, later) }
    }

    if const { R::IS_DENSE || (D::Earlier::IS_PACKED && D::Later::IS_PACKED) }
        && let Some(flat) = R::FLAT
    {
        let ((earlier, bytes), (later, _)) = (earlier.raw(), later.raw());
        // SAFETY: in these forms the buffers are equal rows of the numbers, and the target is borrowed mutably.
        return unsafe { (flat.combine)(D::TARGET, earlier, later, bytes) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        if is_x86_feature_detected!("avx2") {
            return with_avx2::<R, T, D>(reducer, earlier, later);
        }
        combine_all::<R, T, D>(reducer, earlier, later);
    }
}

/// # Safety
///
/// The buffers must hold the same number of `T`s, in the forms of `D`.
#[inline(always)]
unsafe fn combine_all<R: Reducer<T>, T, D: Direction>(
    reducer: &R,
    earlier: D::EarlierBytes<'_>,
    later: D::LaterBytes<'_>,
) {
    let ((earlier, bytes), (later, _)) = (earlier.raw(), later.raw());
    let (earlier_stride, later_stride) = const {
        (
            Loops::<R, T, D::Earlier>::STRIDE,
            Loops::<R, T, D::Later>::STRIDE,
        )
    };
    for index in 0..bytes.checked_div(earlier_stride).unwrap_or(0) {
        // SAFETY: both buffers have a value at this index, and the target is borrowed mutably.
        unsafe {
            let (a, b) = (
                earlier.add(index * earlier_stride),
                later.add(index * later_stride),
            );
            if const { matches!(D::TARGET, Target::Later) } {
                reducer.combine::<D::Later, D::Earlier, D::Later>(b, a, b);
            } else if const { matches!(D::TARGET, Target::Earlier) } {
                reducer.combine::<D::Earlier, D::Earlier, D::Later>(a, a, b);
            } else {
                reducer.combine_into_both::<D::Earlier, D::Later>(a, b);
            }
        }
    }
}
