//! The trait `Reduce`, which is the rule `nested`.

use super::by;
use super::leaf::Combine;
use super::plan::{Plan, Ruled};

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
    note = "on your own type, derive `Reduce`; for a plain value, wrap it, as in `Sum(x)` or `Max(x)`"
)]
pub trait Reduce: Sized {
    /// Whether swapping the operands of [`combine`](Self::combine) gives the same bits.
    ///
    /// `false` is always correct, and `true` lets MPI choose faster algorithms. An operation that
    /// keeps either operand on a tie is not commutative: each rank would get its own answer.
    const COMMUTATIVE: bool;

    /// Folds `later` into `self`, which comes from lower ranks.
    fn combine(&mut self, later: &Self);

    #[doc(hidden)]
    const __PLAN: Plan<Self> = Plan::leaf::<by::Nested>();
}

impl by::Nested {
    /// The plan for `T`. Its bound gives the trait's own advice.
    pub const fn plan<T: Reduce>() -> Plan<T> {
        T::__PLAN
    }
}

impl<T: Reduce> Ruled<by::Nested> for T {
    const PLAN: Plan<T> = T::__PLAN;
}

impl<T: Reduce> Combine<T> for by::Nested {
    const COMMUTATIVE: bool = T::COMMUTATIVE;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        value.combine(later);
    }
}
