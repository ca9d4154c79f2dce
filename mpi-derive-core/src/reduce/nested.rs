//! The trait `Reduce`, which is the rule `nested`.

use super::by::{self, ForField, Rule, Visitor, facts_of};
use super::facts::Facts;
use super::rule::tie;
use crate::layout::bytes::swap;

/// How two values of a type combine into one. It makes no MPI call.
///
/// Usually [derived](crate::manual::reduce). `combine` must be associative, because MPI applies it
/// as a tree whose shape depends on the library and the number of ranks;
/// [`laws::check`](crate::laws::check) tests that.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// /// The map `x -> scale * x + shift`.
/// #[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
/// struct Affine { scale: i64, shift: i64 }
///
/// impl Reduce for Affine {
///     const COMMUTATIVE: bool = false;
///
///     fn combine(&mut self, later: &Self) {
///         self.scale *= later.scale;
///         self.shift = later.scale * self.shift + later.shift;
///     }
/// }
///
/// laws::check(&[Affine { scale: 2, shift: 1 }, Affine { scale: -3, shift: 5 }]).unwrap();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no rule for combining two values",
    label = "needs a rule",
    note = "on a field, name one, as in `#[reduce(sum)]`, or keep each rank's own value with `#[reduce(skip)]`",
    note = "on your own type, derive `Reduce`; for a plain value, wrap it, as in `Sum(x)` or `Max(x)`",
    note = "for a slice or a `Vec` of plain values, borrow it as a reducer, as in `all_reduce_in_place(Sum::from_mut_slice(&mut vec))`"
)]
pub trait Reduce: Sized {
    /// Whether swapping the operands of [`combine`](Self::combine) gives the same bits.
    ///
    /// `false` is always correct, and `true` lets MPI choose faster algorithms. An operation that
    /// keeps either operand on a tie is not commutative: each rank would get its own answer.
    const COMMUTATIVE: bool;

    /// Folds `later` into `self`, which comes from lower ranks.
    fn combine(&mut self, later: &Self);

    /// This trait is safe, so the library trusts nothing in it but the type that this returns.
    #[doc(hidden)]
    #[inline(always)]
    fn __rule() -> impl Rule<Self> {
        by::Nested
    }
}

tie!(Reduce combine Nested);

/// A name for the rule of a type's own `Reduce`.
#[derive(Clone, Copy)]
pub(crate) struct Own;

// SAFETY: every item passes on to the rule that `__rule` returns, which is itself a `Rule` (I2).
unsafe impl<T: Reduce> Rule<T> for Own {
    const FACTS: Facts = facts_of(T::__rule);

    #[inline(always)]
    fn combine(self, value: &mut T, later: &T) {
        T::__rule().combine(value, later);
    }

    #[inline(always)]
    fn combine_owned(self, value: &mut T, later: &mut T) {
        T::__rule().combine_owned(value, later);
    }

    #[inline(always)]
    fn keep_skipped(self, own: &mut T, result: &mut T) {
        T::__rule().keep_skipped(own, result);
    }

    #[inline(always)]
    unsafe fn walk(self, visitor: &mut impl Visitor) {
        // SAFETY: the visitor is at a `T`.
        unsafe { T::__rule().walk(visitor) }
    }
}

pub(crate) const fn facts<T: Reduce>() -> Facts {
    <Own as Rule<T>>::FACTS
}

/// Moves the reduced fields of `result` into `value`, which keeps its skipped ones.
pub(crate) fn take_result<T: Reduce>(value: &mut T, result: &mut T) {
    Own.keep_skipped(value, result);
    swap(value, result);
}
