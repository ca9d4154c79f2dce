//! One loop over numbers of one type that lie in a row, whatever structs and arrays they belong to.
//!
//! A test for overflow after each step would keep the loop from vectorising. So each step gives a
//! *carry*, the carries are or-ed together, and the result is tested once, before anyone reads the numbers.

use super::plan::{Flat, Float, Target};
use std::ops::BitOr;

/// A rule on the number `T`, without a branch.
pub(super) trait Arithmetic<T> {
    /// Of the rule and the type together.
    const NAME: &'static str;
    /// Set if this is a sum of floats.
    const SUMMED: Option<Float> = None;

    type Carry: Default + BitOr<Output = Self::Carry>;

    /// The result, which may have wrapped, and the carry.
    fn step(earlier: T, later: T) -> (T, Self::Carry);

    /// Panics if one of the steps that gave these `carries` has overflowed.
    fn check(carries: Self::Carry);
}

impl Flat {
    pub(super) const fn of<R: Arithmetic<T>, T: Copy>() -> Self {
        Self {
            name: R::NAME,
            summed: R::SUMMED,
            combine: combine::<R, T>,
        }
    }
}

/// Runs [`each`] with the widest vectors that pay. Users seldom set `target-cpu`, so the choice is made here.
///
/// # Safety
///
/// As for [`Flat::combine`], with numbers of type `T`.
#[inline(always)]
unsafe fn combine<R: Arithmetic<T>, T: Copy>(
    target: Target,
    earlier: *mut u8,
    later: *mut u8,
    bytes: usize,
) {
    /// # Safety
    ///
    /// As for [`combine`], on a processor with AVX2.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    #[target_feature(enable = "avx2")]
    unsafe fn with_avx2<R: Arithmetic<T>, T: Copy>(
        target: Target,
        earlier: *mut T,
        later: *mut T,
        len: usize,
    ) {
        // SAFETY: the contracts are the same.
        unsafe { each::<R, T>(target, earlier, later, len) }
    }

    let (earlier, later, len) = (earlier.cast(), later.cast(), bytes / size_of::<T>());
    // SAFETY: each address has `len` numbers, and AVX2 is only used where it is detected.
    unsafe {
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        if bytes >= 64 && is_x86_feature_detected!("avx2") {
            return with_avx2::<R, T>(target, earlier, later, len);
        }
        each::<R, T>(target, earlier, later, len);
    }
}

/// The optimiser makes one loop for each `target`.
///
/// # Safety
///
/// Each address must have `len` numbers, aligned or not, and it must be allowed to write the target's.
#[inline(always)]
unsafe fn each<R: Arithmetic<T>, T: Copy>(
    target: Target,
    earlier: *mut T,
    later: *mut T,
    len: usize,
) {
    let mut carries = R::Carry::default();
    for index in 0..len {
        // SAFETY: the index is below `len`, and only the target is written.
        unsafe {
            let (earlier, later) = (earlier.add(index), later.add(index));
            let (result, carry) = R::step(earlier.read_unaligned(), later.read_unaligned());
            match target {
                Target::Earlier => earlier.write_unaligned(result),
                Target::Later => later.write_unaligned(result),
                Target::Both => {
                    earlier.write_unaligned(result);
                    later.write_unaligned(result);
                }
            }
            carries = carries | carry;
        }
    }
    R::check(carries);
}
