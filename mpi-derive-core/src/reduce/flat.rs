//! One loop over numbers of one type that lie in a row, whatever structs and arrays they belong to.
//!
//! A test for overflow after each step would keep the loop from vectorising. So each step gives a
//! *carry*, the carries are or-ed together, and the result is tested once, before anyone reads the numbers.

use super::by::{self, Rule};
use super::facts::{Facts, Flat, Float, Target};
use std::any::type_name;
use std::ops::BitOr;

/// Panics, which in a call of ours ends the job.
#[cold]
#[inline(never)]
pub(super) fn overflow<T>(rule: &str) -> ! {
    let name = type_name::<T>();
    panic!(
        "overflow in a `{rule}` of `{name}`; use a wider type, or `Wrapping<{name}>` if it is meant to wrap"
    )
}

/// A rule on the number `T`, without a branch.
trait Arithmetic<T> {
    /// A name for the rule and the type together.
    const NAME: &'static str;
    /// Set if this is a sum of floats.
    const SUMMED: Option<Float>;

    type Carry: Default + BitOr<Output = Self::Carry>;

    /// The result, which may have wrapped, and the carry.
    fn step(earlier: T, later: T) -> (T, Self::Carry);

    /// Panics if one of the steps that gave these `carries` has overflowed.
    fn check(carries: Self::Carry);
}

macro_rules! arithmetic {
    ($rule:ident $word:literal $ty:ty, $summed:expr, |$a:ident, $b:ident| $step:expr, |$carries:ident: $carry:ty| $has_overflowed:expr) => {
        impl Arithmetic<$ty> for by::$rule {
            const NAME: &'static str = concat!($word, " ", stringify!($ty));
            const SUMMED: Option<Float> = $summed;
            type Carry = $carry;

            #[inline(always)]
            fn step($a: $ty, $b: $ty) -> ($ty, $carry) {
                $step
            }

            #[inline]
            fn check($carries: $carry) {
                if $has_overflowed {
                    overflow::<$ty>($word);
                }
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty $(=> $wide:ty)?),+) => {$(
        // Only the carry's top bit counts. It is the carry out of an unsigned sum, and is set for a signed
        // one whose sign is that of neither term.
        arithmetic!(Sum "sum" $ty, None, |a, b| {
            let sum = a.wrapping_add(b);
            (sum, if <$ty>::MIN == 0 { (a & b) | ((a | b) & !sum) } else { (sum ^ a) & (sum ^ b) })
        }, |carries: $ty| carries.leading_zeros() == 0);

        // The high half of a product that fits only repeats its sign.
        $(arithmetic!(Prod "prod" $ty, None, |a, b| {
            let product = a.wrapping_mul(b);
            let high = (<$wide>::from(a) * <$wide>::from(b)) >> <$ty>::BITS;
            let sign = <$wide>::from(product) >> <$ty>::BITS;
            (product, high as $ty ^ sign as $ty)
        }, |carries: $ty| carries != 0);)?
    )+};
}

integers! {
    i8 => i16, i16 => i32, i32 => i64, i64, i128, isize,
    u8 => u16, u16 => u32, u32 => u64, u64, u128, usize
}
arithmetic!(Sum "sum" f32, Some(Float::F32), |a, b| (a + b, false), |carries: bool| carries);
arithmetic!(Sum "sum" f64, Some(Float::F64), |a, b| (a + b, false), |carries: bool| carries);

/// The leaf `R` on a number. Many such numbers in a row are combined by one loop.
#[derive(Clone, Copy)]
pub(super) struct Number<R>(pub(super) R);

// SAFETY: a `Pod` is plain data, and the loop is for this type. The library only wraps leaves.
unsafe impl<T: bytemuck::Pod, R: Rule<T> + Arithmetic<T>> Rule<T> for Number<R> {
    const FACTS: Facts = Facts {
        flat: Some(&Flat {
            name: R::NAME,
            summed: R::SUMMED,
            combine: combine::<R, T>,
        }),
        ..R::FACTS.knowing(Some(0))
    };

    #[inline(always)]
    fn combine(self, value: &mut T, later: &T) {
        self.0.combine(value, later);
    }
}

/// Combines each pair of elements, as far as both slices go.
#[inline]
pub(super) fn combine_each<T, R: Rule<T>>(rule: R, values: &mut [T], later: &[T]) {
    if let Some(flat) = const { R::FACTS.dense_flat() } {
        let bytes = size_of_val(values).min(size_of_val(later));
        let (earlier, later) = (values.as_mut_ptr().cast(), later.as_ptr().cast_mut().cast());
        // SAFETY: the facts say that both slices are rows of the numbers (I2), with at least that many bytes. Only
        // the mutable one is written.
        return unsafe { (flat.combine)(Target::Earlier, earlier, later, bytes) };
    }
    let pairs = values.iter_mut().zip(later);
    pairs.for_each(|(value, later)| rule.combine(value, later));
}

/// Runs `work` with the widest vector instructions that pay. Users seldom set `target-cpu`, so the choice is made
/// at run time. A borrowed `target` is passed as an argument, which tells the optimiser that nothing else overlaps
/// it.
#[inline(always)]
pub(super) fn vectorized<T>(target: T, work: impl FnOnce(T)) {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(target: T, work: impl FnOnce(T)) {
            work(target);
        }

        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { with_avx2(target, work) };
        }
    }
    work(target);
}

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
    let (earlier, later, len) = (earlier.cast(), later.cast(), bytes / size_of::<T>());
    if bytes < 64 {
        // SAFETY: the caller has promised `len` numbers at each address, and that the target may be written.
        return unsafe { each::<R, T>(target, earlier, later, len) };
    }
    vectorized(
        target,
        #[inline(always)]
        // SAFETY: as for the short rows above.
        move |target| unsafe { each::<R, T>(target, earlier, later, len) },
    );
}

/// Combines two rows of numbers. The optimiser makes a separate loop for each `target`.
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
        // SAFETY: the index is below `len`, so it is within the earlier row.
        let earlier = unsafe { earlier.add(index) };
        // SAFETY: it is within the later row too.
        let later = unsafe { later.add(index) };
        // SAFETY: the earlier row has a number here.
        let first = unsafe { earlier.read_unaligned() };
        // SAFETY: so has the later row.
        let second = unsafe { later.read_unaligned() };
        let (result, carry) = R::step(first, second);
        if target != Target::Later {
            // SAFETY: the earlier row is a target, so the caller allows writing it.
            unsafe { earlier.write_unaligned(result) };
        }
        if target != Target::Earlier {
            // SAFETY: the later row is a target, so the caller allows writing it.
            unsafe { later.write_unaligned(result) };
        }
        carries = carries | carry;
    }
    R::check(carries);
}
