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

use super::by::{self, ForField, Rule};
use super::facts::Facts;

/// Connects the marker `$by` to its trait. As a `ForField`, the marker names each type's own rule. As a `Rule`, it
/// calls a hand-written impl of the trait.
macro_rules! tie {
    ($rule:ident $method:ident $by:ident) => {
        // SAFETY: it only defines `rule`.
        unsafe impl<T: $rule> ForField<T> for by::$by {
            #[inline(always)]
            fn rule() -> impl Rule<T> {
                T::__rule()
            }
        }

        // SAFETY: the facts of a leaf claim nothing but its size.
        unsafe impl<T: $rule> Rule<T> for by::$by {
            const FACTS: Facts = Facts::leaf::<T>(T::COMMUTATIVE, false);

            #[inline(always)]
            fn combine(self, value: &mut T, later: &T) {
                T::$method(value, later);
            }
        }
    };
}

pub(super) use tie;

macro_rules! public_trait {
    ($(#[$doc:meta])* $rule:ident $method:ident { errors [$($errors:tt)+] $($rest:tt)+ }) => {
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            $($errors)+
            label = "does not take this rule",
            note = "for a type that has `Reduce`, use `nested`; for another, implement the rule's trait from `mpi_derive_core::rule`, or use `#[reduce(with = path)]`"
        )]
        pub trait $rule: Sized {
            /// As [`Reduce::COMMUTATIVE`](crate::Reduce::COMMUTATIVE). The default is always correct.
            const COMMUTATIVE: bool = false;

            /// Folds `later` into `self`, which comes from lower ranks. Must be associative.
            fn $method(&mut self, later: &Self);

            #[doc(hidden)]
            #[inline(always)]
            fn __rule() -> impl Rule<Self> {
                by::$rule
            }
        }

        tie!($rule $method $rule);
    };
}

for_each_rule!(public_trait);
