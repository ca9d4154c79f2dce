//! The rules that take any value whole: `first`, `last`, `with`, and a struct inside itself.

use super::by::{self, Deferred, Function};
use super::leaf::{Combine, swap};
use super::plan::{Plan, Ruled};
use super::values;
use std::mem::MaybeUninit;
use std::ptr;

/// The rule `first`.
pub const fn first<T>() -> Plan<T> {
    Plan::leaf::<by::First>()
}

impl<T> Combine<T> for by::First {
    const COMMUTATIVE: bool = false;

    #[inline]
    fn combine(_: &mut T, _: &T) {}
}

/// The rule `last`.
pub const fn last<T: Clone>() -> Plan<T> {
    Plan::leaf::<by::Last>()
}

impl<T: Clone> Combine<T> for by::Last {
    const COMMUTATIVE: bool = false;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        value.clone_from(later);
    }

    #[inline]
    fn combine_owned(value: &mut T, later: &mut T) {
        swap(value, later);
    }
}

/// Names the `NUMBER`th `with` function of the implementing type, which combines values of `T`.
///
/// # Safety
///
/// Each of `KEPT` must be exactly a field of `T`.
pub unsafe trait With<T, const NUMBER: usize> {
    /// Whether the user wrote `commutative`.
    const IS_COMMUTATIVE: bool;
    /// The offset and size of each field that is marked as skipped.
    const KEPT: &'static [(usize, usize)] = &[];

    /// Calls the user's function.
    fn __apply(value: &mut T, later: &T);
}

/// A function that `with` takes. The inferred `Shape` keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`with` can't combine values of `{F}` by this function",
    label = "has another signature",
    note = "`with` takes a safe `fn(&mut {F}, &{F})`, or a safe `fn({F}, {F}) -> {F}` if the type is `Copy`"
)]
pub trait WithFunction<F, Shape> {
    /// Folds `later` into `value`.
    fn apply(self, value: &mut F, later: &F);
}

/// The shape `fn(&mut F, &F)`.
pub struct InPlace;

/// The shape `fn(F, F) -> F`.
pub struct ByValue;

#[diagnostic::do_not_recommend]
impl<F, G: for<'a> FnOnce(&'a mut F, &'a F)> WithFunction<F, InPlace> for G {
    #[inline(always)]
    fn apply(self, value: &mut F, later: &F) {
        self(value, later);
    }
}

#[diagnostic::do_not_recommend]
impl<F: Copy, G: FnOnce(F, F) -> F> WithFunction<F, ByValue> for G {
    #[inline(always)]
    fn apply(self, value: &mut F, later: &F) {
        *value = self(*value, *later);
    }
}

impl<T, Owner: With<T, NUMBER>, const NUMBER: usize> Ruled<Function<Owner, NUMBER>> for T {
    const PLAN: Plan<T> = Plan::leaf::<Function<Owner, NUMBER>>();
}

impl<T, Owner: With<T, NUMBER>, const NUMBER: usize> Combine<T> for Function<Owner, NUMBER> {
    const COMMUTATIVE: bool = Owner::IS_COMMUTATIVE;
    const COMPLETE: bool = Owner::KEPT.is_empty();

    #[inline]
    fn combine(value: &mut T, later: &T) {
        Owner::__apply(value, later);
    }

    fn take_result(value: &mut T, result: &mut T) {
        swap(value, result);
        let bytes = |value: &mut T| ptr::from_mut(value).cast::<MaybeUninit<u8>>();
        for &(offset, size) in Owner::KEPT {
            // SAFETY: this swaps one field back, between two values that we may write.
            unsafe {
                ptr::swap_nonoverlapping(bytes(value).add(offset), bytes(result).add(offset), size)
            };
        }
    }
}

impl<T: Ruled<R>, R, const IN_SEQUENCES: bool> Ruled<Deferred<R, IN_SEQUENCES>> for T {
    const PLAN: Plan<T> = if IN_SEQUENCES {
        Plan::recursive::<Deferred<R, IN_SEQUENCES>, R>()
    } else {
        Plan::leaf::<Deferred<R, IN_SEQUENCES>>()
    };
}

/// The facts assume the worst, which is always correct.
impl<T: Ruled<R>, R, const IN_SEQUENCES: bool> Combine<T> for Deferred<R, IN_SEQUENCES> {
    const COMMUTATIVE: bool = false;
    const COMPLETE: bool = false;

    fn combine(value: &mut T, later: &T) {
        values::combine::<R, T>(value, later);
    }

    fn combine_owned(value: &mut T, later: &mut T) {
        values::combine_owned::<R, T>(value, later);
    }

    fn take_result(value: &mut T, result: &mut T) {
        values::take_result::<R, T>(value, result);
    }
}
