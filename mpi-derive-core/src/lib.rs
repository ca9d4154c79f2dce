#![cfg_attr(feature = "collectives", doc = include_str!("../manual/index.md"))]
#![cfg_attr(not(feature = "collectives"), doc = include_str!("../manual/derives_alone.md"))]
#![cfg_attr(docsrs, feature(doc_cfg))]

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

// The derives, and what rsmpi's own calls take. The macros of `reduce` and `sys` are for the modules after them.
mod layout;
#[macro_use]
mod reduce;
mod reducers;
#[macro_use]
mod sys;
mod interop;

#[cfg(feature = "collectives")]
mod check;
#[cfg(feature = "collectives")]
mod collectives;
#[cfg(feature = "collectives")]
mod deadlock;
#[cfg(feature = "collectives")]
mod grid;
#[cfg(feature = "collectives")]
mod halo;
#[cfg(feature = "collectives")]
mod ids;
#[cfg(feature = "collectives")]
mod items;
#[cfg(feature = "collectives")]
mod packed;
#[cfg(feature = "collectives")]
mod profile;
#[cfg(feature = "collectives")]
mod reductions;
#[cfg(feature = "collectives")]
mod run;
#[cfg(feature = "collectives")]
mod runtime;
#[cfg(feature = "collectives")]
mod sort;
#[cfg(feature = "collectives")]
mod testing;

#[cfg(feature = "merge")]
mod format;
#[cfg(feature = "merge")]
mod values;

#[cfg(feature = "npy")]
mod npy;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[cfg(doc)]
pub mod manual;

pub use interop::operation::{ReduceOperation, operation};
pub use interop::view::{View, ViewMut, view, view_mut};
pub use layout::picture::{Layout, layout};
pub use layout::runs::Selection;
pub use layout::wire::{Whole, Wire};
pub use mpi;
// The trait without rsmpi's derive, so that one import swaps that derive for ours.
#[doc(no_inline)]
pub use mpi::datatype::Equivalence;
pub use mpi_derive_macros::Equivalence;
pub use mpi_derive_macros::Reduce;
pub use reduce::nested::Reduce;
pub use reduce::{laws, rule};
pub use reducers::arg::{ArgMax, ArgMin};
pub use reducers::exact_sum::ExactSum;
pub use reducers::identity::Identity;
pub use reducers::moments::Moments;
pub use reducers::wrappers::*;

#[cfg(feature = "collectives")]
pub use mpi_derive_macros::test;
#[cfg(feature = "collectives")]
pub use {
    check::error::{Error, ErrorKind},
    collectives::Collectives,
    grid::blocks::Grid,
    grid::builder::GridBuilder,
    halo::exchange::Exchange,
    halo::methods::Halo,
    halo::route::Route,
    items::foreign::HasEquivalence,
    items::offsets::Offsets,
    reductions::immediate::Pending,
    run::{run, run_with_threading},
    sort::balance::KeyRanges,
};

#[cfg(feature = "merge")]
pub use values::{
    merge_by_key::KeyedMap,
    migrate::HasSerde,
    send_value::{ReceiveValue, SendValue, Sending},
};

/// The bounds that you may see in derived impls, and in the compiler's errors about derived impls.
///
/// They are here to be looked up. Don't implement them, as their items may change in any release. In your own
/// generic code, bound the whole type instead, as in `where Pair<T>: Whole` or `where Min<T>: Default`.
pub mod bounds {
    pub use crate::layout::probe::{Fact, NothingSkippedIn, Part, Pod};
    pub use crate::reducers::{identity::Supplies, neutral::Neutral};
}

/// What most programs use, with rsmpi's traits and the `mpi` crate. It leaves out `run`, `test`, `Error`,
/// `ErrorKind`, and the traits that only serve as bounds, such as [`Selection`].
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
        ArgMax, ArgMin, Equivalence, ExactSum, First, Identity, Last, Layout, Moments, Reduce,
        ReduceOperation, View, ViewMut, Whole, Wire, laws, layout, mpi, operation, rule, view,
        view_mut,
    };
    #[cfg(feature = "collectives")]
    #[doc(no_inline)]
    pub use crate::{
        Collectives, Exchange, Grid, GridBuilder, Halo, KeyRanges, Offsets, Pending, Route,
    };
    #[cfg(feature = "merge")]
    #[doc(no_inline)]
    pub use crate::{KeyedMap, ReceiveValue, SendValue, Sending};
    #[doc(no_inline)]
    pub use ::mpi::traits::*;
}
