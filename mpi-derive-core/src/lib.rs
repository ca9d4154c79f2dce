#![doc = include_str!("../manual/index.md")]

// The ready-made reducers use our own derives, which name this crate.
extern crate self as mpi_derive_core;

/// Calls the macro for tuples of up to 12, with any first arguments, and then two type parameters and an
/// index for each field.
macro_rules! for_each_tuple {
    ($then:ident $({ $($first:tt)* })?) => {
        for_each_tuple!($then [$($($first)*)?] A M 0 B N 1 C O 2 D P 3 E Q 4 F R 5 G S 6 H T 7 I U 8 J V 9 K W 10 L X 11);
    };
    ($then:ident [$($done:tt)*]) => {};
    ($then:ident [$($done:tt)*] $part:ident $other:ident $index:tt $($rest:tt)*) => {
        $then!($($done)* $part $other $index);
        for_each_tuple!($then [$($done)* $part $other $index] $($rest)*);
    };
}

// Its macro `call!` is for the modules that follow.
#[macro_use]
mod sys;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod check;
mod collectives;
mod deadlock;
#[cfg(feature = "merge")]
mod format;
mod halo;
mod ids;
mod interop;
mod items;
mod layout;
mod packed;
mod profile;
#[macro_use]
mod reduce;
mod reducers;
mod reductions;
mod run;
mod runtime;
mod sort;
mod testing;
#[cfg(feature = "merge")]
mod values;

pub use collectives::Collectives;
pub use halo::methods::{Exchange, Halo};
pub use halo::route::Route;
pub use interop::operation::{ReduceOperation, operation};
pub use interop::view::{View, ViewMut, view, view_mut};
pub use items::offsets::Offsets;
pub use layout::picture::{Layout, layout};
pub use layout::wire::{Whole, Wire};
pub use mpi;
pub use reductions::immediate::Pending;
pub use run::{run, run_with_threading};
pub use sort::balance::KeyRanges;
#[cfg(feature = "merge")]
pub use values::merge_by_key::KeyedMap;
#[cfg(feature = "merge")]
pub use values::send_value::{ReceiveValue, SendValue, Sending};
// The trait without rsmpi's derive, so that one import swaps that derive for ours.
pub use check::error::{Error, ErrorKind};
#[doc(no_inline)]
pub use mpi::datatype::Equivalence;
/// The manual has the [field types and attributes](manual::datatypes).
///
pub use mpi_derive_macros::Equivalence;
/// The manual has the [rules](manual::reduce).
///
pub use mpi_derive_macros::Reduce;
/// The manual has [a test against a serial result](manual::testing).
///
/// It works in unit tests and integration tests. **In a doc test the function is never run**, as with `#[test]`.
///
pub use mpi_derive_macros::test;
pub use reduce::nested::Reduce;
pub use reduce::{laws, rule};
pub use reducers::arg::{ArgMax, ArgMin};
pub use reducers::exact_sum::ExactSum;
pub use reducers::identity::Identity;
pub use reducers::moments::Moments;
pub use reducers::wrappers::*;

/// Everything but [`run`], [`test`](macro@crate::test), [`Error`] and [`ErrorKind`], with rsmpi's traits and the `mpi` crate.
pub mod prelude {
    macro_rules! wrapper {
        ($(#[$doc:meta])* $name:ident $($row:tt)+) => {
            #[doc(no_inline)]
            pub use crate::$name;
        };
    }

    for_each_rule!(wrapper);
    #[doc(no_inline)]
    pub use crate::{
        ArgMax, ArgMin, Collectives, Equivalence, ExactSum, Exchange, First, Halo, Identity,
        KeyRanges, Last, Layout, Moments, Offsets, Pending, Reduce, ReduceOperation, Route, View,
        ViewMut, Whole, Wire, laws, layout, mpi, operation, rule, view, view_mut,
    };
    #[cfg(feature = "merge")]
    #[doc(no_inline)]
    pub use crate::{KeyedMap, ReceiveValue, SendValue, Sending};
    #[doc(no_inline)]
    pub use ::mpi::traits::*;
}

/// The manual's pages.
#[cfg(any(doc, doctest))]
pub mod manual {
    #[doc = include_str!("../manual/datatypes.md")]
    pub mod datatypes {}

    #[doc = include_str!("../manual/reduce.md")]
    pub mod reduce {}

    #[doc = include_str!("../manual/collectives.md")]
    pub mod collectives {}

    #[doc = include_str!("../manual/routes.md")]
    pub mod routes {}

    #[doc = include_str!("../manual/communicators.md")]
    pub mod communicators {}

    #[doc = include_str!("../manual/generics.md")]
    pub mod generics {}

    #[doc = include_str!("../manual/serde_values.md")]
    pub mod serde_values {}

    #[doc = include_str!("../manual/sorting.md")]
    pub mod sorting {}

    #[doc = include_str!("../manual/ghosts.md")]
    pub mod ghosts {}

    #[doc = include_str!("../manual/moving_over.md")]
    pub mod moving_over {}

    #[doc = include_str!("../manual/testing.md")]
    pub mod testing {}

    #[doc = include_str!("../manual/clusters.md")]
    pub mod clusters {}

    #[doc = include_str!("../manual/hangs.md")]
    pub mod hangs {}

    #[doc = include_str!("../manual/faults.md")]
    pub mod faults {}

    #[doc = include_str!("../manual/limits.md")]
    pub mod limits {}

    #[doc = include_str!("../manual/expansions.md")]
    pub mod expansions {}

    #[doc = include_str!("../manual/safety.md")]
    pub mod safety {}
}
