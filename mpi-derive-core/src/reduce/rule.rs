//! The traits behind `#[reduce(sum)]` to `#[reduce(xor)]`, `concat` and `union`.
//!
//! Bound a generic field by one, or implement one to let your own type take the rule, alone and
//! inside arrays, `Vec`s, maps and `Option`s:
//!
//! ```
//! use mpi_derive_core::prelude::*;
//!
//! #[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
//! struct Metres(f64);
//!
//! impl rule::Sum for Metres {
//!     const COMMUTATIVE: bool = true;
//!
//!     fn sum(&mut self, later: &Self) {
//!         self.0 += later.0;
//!     }
//! }
//!
//! let mut total = Sum([Metres(1.0), Metres(2.0)]);
//! total.combine(&Sum([Metres(0.5), Metres(0.5)]));
//! assert_eq!(total.0, [Metres(1.5), Metres(2.5)]);
//! ```

use super::by;
use super::leaf::Combine;
use super::plan::{Plan, Ruled};

macro_rules! rules {
    ($($(#[$doc:meta])* $rule:ident $method:ident: $message:literal, $advice:literal $(, $more:literal)?;)+) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = $message,
            label = "does not take this rule",
            note = $advice,
            $(note = $more,)?
            note = "for a type that has `Reduce`, use `nested`; for another, implement the rule's trait from `mpi_derive_core::rule`, or use `#[reduce(with = path)]`"
        )]
        pub trait $rule: Sized {
            /// As [`Reduce::COMMUTATIVE`](crate::Reduce::COMMUTATIVE). The default is always correct.
            const COMMUTATIVE: bool = false;

            /// Folds `later` into `self`, which comes from lower ranks. Must be associative.
            fn $method(&mut self, later: &Self);

            #[doc(hidden)]
            const __PLAN: Plan<Self> = Plan::leaf::<by::$rule>();
        }

        impl by::$rule {
            /// The plan for `T`. Its bound gives the trait's own advice.
            pub const fn plan<T: $rule>() -> Plan<T> {
                T::__PLAN
            }
        }

        impl<T: $rule> Ruled<by::$rule> for T {
            const PLAN: Plan<T> = T::__PLAN;
        }

        impl<T: $rule> Combine<T> for by::$rule {
            const COMMUTATIVE: bool = T::COMMUTATIVE;

            #[inline]
            fn combine(value: &mut T, later: &T) {
                $rule::$method(value, later);
            }
        }
    )+};
}

rules! {
    /// `#[reduce(sum)]`. An integer that [overflows](crate::manual::reduce#overflow) panics.
    Sum sum: "`sum` can't combine values of `{Self}`",
        "`sum` takes numbers; for a `bool`, use `or`, `and` or `xor`, and for a `String`, `concat`",
        "a generic field, and so `Sum(x)`, never falls back on `+=`; name the concrete type in a field, turn on our feature for it (`nalgebra`, `ndarray`, `half`, `uom`), or use `all_reduce_with`";
    /// `#[reduce(prod)]`. An integer that [overflows](crate::manual::reduce#overflow) panics.
    Prod prod: "`prod` can't combine values of `{Self}`", "`prod` takes numbers; for a `bool`, use `and`",
        "a generic field, and so `Prod(x)`, never falls back on `*=`; name the concrete type in a field, or use `all_reduce_with`";
    /// `#[reduce(min)]`. Among floats NaN wins, and -0 is less than +0.
    Min min: "`min` can't combine values of `{Self}`",
        "`min` takes numbers and containers of them; for a value with its index, use `ArgMin`",
        "to keep the least whole value by its `Ord`, write `#[reduce(with = std::cmp::min)]` on a `Copy` type or its field; to take the least of each field, derive `Reduce` on it with `#[reduce(min)]`, and use `nested`";
    /// `#[reduce(max)]`. Among floats NaN wins, and -0 is less than +0.
    Max max: "`max` can't combine values of `{Self}`",
        "`max` takes numbers and containers of them; for a value with its index, use `ArgMax`",
        "to keep the greatest whole value by its `Ord`, write `#[reduce(with = std::cmp::max)]` on a `Copy` type or its field; to take the greatest of each field, derive `Reduce` on it with `#[reduce(max)]`, and use `nested`";
    /// `#[reduce(and)]`, logical or bitwise.
    And and: "`and` can't combine values of `{Self}`", "`and` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`";
    /// `#[reduce(or)]`, logical or bitwise.
    Or or: "`or` can't combine values of `{Self}`", "`or` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`";
    /// `#[reduce(xor)]`, logical or bitwise.
    Xor xor: "`xor` can't combine values of `{Self}`", "`xor` takes `bool` and integers; for floats, use `sum`, `prod`, `min` or `max`";
    /// `#[reduce(concat)]`, in rank order.
    Concat concat: "`concat` can't combine values of `{Self}`", "`concat` takes `Vec` and `String`; for a set, use `union`";
    /// `#[reduce(union)]`. Of equal items, the lower rank's is kept.
    Union union: "`union` can't combine values of `{Self}`", "`union` takes `HashSet` and `BTreeSet`; for a `Vec`, use `concat`";
}
