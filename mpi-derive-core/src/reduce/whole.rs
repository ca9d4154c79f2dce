//! The leaves that take any value: a function, and `last`.

use super::by::{First, ForField, Last, Rule};
use super::facts::Facts;
use crate::layout::bytes::swap;
use crate::layout::plain::HoldsWhole;

/// A function on whole values: that of `with`, `first` or an operator, or a closure.
#[derive(Clone, Copy)]
pub struct Function<F, const COMMUTATIVE: bool>(pub(crate) F);

// SAFETY: the facts of a leaf claim nothing but its size.
unsafe impl<T, F: Fn(&mut T, &T) + Copy + Sync, const COMMUTATIVE: bool> Rule<T>
    for Function<F, COMMUTATIVE>
{
    const FACTS: Facts = Facts::leaf::<T>(COMMUTATIVE, false);

    #[inline(always)]
    fn combine(self, value: &mut T, later: &T) {
        self.0(value, later);
    }
}

/// The rule that calls `combine`.
#[inline(always)]
pub fn function<T, const COMMUTATIVE: bool>(
    combine: impl Fn(&mut T, &T) + Copy + Sync,
) -> impl Rule<T> {
    Function::<_, COMMUTATIVE>(combine)
}

// SAFETY: it only defines `rule`.
unsafe impl<T> ForField<T> for First {
    #[inline(always)]
    fn rule() -> impl Rule<T> {
        function::<T, false>(|_, _| {})
    }
}

// SAFETY: it only defines `rule`.
unsafe impl<T: Clone> ForField<T> for Last {
    #[inline(always)]
    fn rule() -> impl Rule<T> {
        Last
    }
}

// SAFETY: the facts of a leaf claim nothing but its size.
unsafe impl<T: Clone> Rule<T> for Last {
    const FACTS: Facts = Facts::leaf::<T>(false, false);

    #[inline]
    fn combine(self, value: &mut T, later: &T) {
        value.clone_from(later);
    }

    #[inline]
    fn combine_owned(self, value: &mut T, later: &mut T) {
        swap(value, later);
    }
}

/// The leaf `R`, on a type that is known to be plain data.
#[derive(Clone, Copy)]
pub(crate) struct Known<R>(pub(crate) R);

// SAFETY: `HoldsWhole` vouches for the new fact, and the library only wraps leaves.
unsafe impl<T: HoldsWhole, R: Rule<T>> Rule<T> for Known<R> {
    const FACTS: Facts = R::FACTS.knowing(T::DEPTH);

    #[inline(always)]
    fn combine(self, value: &mut T, later: &T) {
        self.0.combine(value, later);
    }
}

/// A function that `with` takes. The inferred `Shape` keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`with` can't combine values of `{F}` by this function",
    label = "has another signature",
    note = "`with` takes a safe `fn(&mut {F}, &{F})`, or a safe `fn({F}, {F}) -> {F}` if the type is `Copy`"
)]
pub trait With<F, Shape> {
    /// Folds `later` into `value`.
    fn apply(self, value: &mut F, later: &F);
}

/// The shape `fn(&mut F, &F)`.
pub struct InPlace;

/// The shape `fn(F, F) -> F`.
pub struct ByValue;

#[diagnostic::do_not_recommend]
impl<F, G: for<'a> FnOnce(&'a mut F, &'a F)> With<F, InPlace> for G {
    #[inline(always)]
    fn apply(self, value: &mut F, later: &F) {
        self(value, later);
    }
}

#[diagnostic::do_not_recommend]
impl<F: Copy, G: FnOnce(F, F) -> F> With<F, ByValue> for G {
    #[inline(always)]
    fn apply(self, value: &mut F, later: &F) {
        *value = self(*value, *later);
    }
}
