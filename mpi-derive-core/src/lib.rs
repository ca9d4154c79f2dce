#![doc = include_str!("../manual/index.md")]

// The ready-made reducers use our own derives, which name this crate.
extern crate self as mpi_derive_core;

/// Calls the macro with a type parameter and an index for each field, for tuples of up to 12.
macro_rules! for_each_tuple {
    ($then:ident) => {
        for_each_tuple!($then [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($then:ident [$($done:tt)*]) => {};
    ($then:ident [$($done:tt)*] $part:ident $index:tt $($rest:tt)*) => {
        $then!($($done)* $part $index);
        for_each_tuple!($then [$($done)* $part $index] $($rest)*);
    };
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod collectives;
mod layout;
mod reduce;
mod reducers;
mod runtime;

pub use collectives::Collectives;
pub use collectives::error::{Error, ErrorKind};
pub use collectives::immediate::Pending;
pub use layout::wire::{Whole, Wire};
pub use layout::{Layout, layout};
pub use mpi;
// The trait without rsmpi's derive, so that one import swaps that derive for ours.
#[doc(no_inline)]
pub use mpi::datatype::Equivalence;
/// The manual has the [field types and attributes](manual::datatypes).
///
pub use mpi_derive_macros::Equivalence;
/// The manual has the [rules](manual::reduce).
///
pub use mpi_derive_macros::Reduce;
pub use reduce::{Reduce, laws, rule};
pub use reducers::arg::{ArgMax, ArgMin};
pub use reducers::exact_sum::ExactSum;
pub use reducers::moments::Moments;
pub use reducers::wrappers::{Max, Min, Prod, Sum};
pub use runtime::operation::{ReduceOperation, operation};
pub use runtime::view::{View, ViewMut, view, view_mut};

/// Everything but [`Error`] and [`ErrorKind`], with rsmpi's traits and the `mpi` crate.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        ArgMax, ArgMin, Collectives, Equivalence, ExactSum, Layout, Max, Min, Moments, Pending,
        Prod, Reduce, ReduceOperation, Sum, View, ViewMut, Whole, Wire, laws, layout, mpi,
        operation, rule, view, view_mut,
    };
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

    #[doc = include_str!("../manual/moving_over.md")]
    pub mod moving_over {}

    #[doc = include_str!("../manual/faults.md")]
    pub mod faults {}

    #[doc = include_str!("../manual/safety.md")]
    pub mod safety {}
}
