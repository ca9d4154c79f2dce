//! What generated code uses, and `run_test` for this project's own tests. Not public API: it may change in any release.

pub use crate::interop::datatype::datatype;
pub use crate::interop::view::{View, ViewMut};
pub use crate::layout::bytes::swap;
pub use crate::layout::confirm::{any_value, has_type};
pub use crate::layout::meaning::{WithoutData, no_variant};
pub use crate::layout::plain::NotKnownPlain;
pub use crate::layout::probe::{Fact, NothingSkippedIn, Otherwise, Part, Pod, Probe, Rsmpi};
pub use crate::layout::runs::Selection;
pub use crate::layout::shape::{Member, Shape};
pub use crate::layout::wire::{Whole, Wire};
pub use crate::reduce::by::{ForField, Rule, Visitor};
pub use crate::reduce::containers::Each;
pub use crate::reduce::derived::{
    AsDerived, Derived, Makes, NoCycle, Recursive, combined, keep_unaligned,
};
pub use crate::reduce::facts::{Facts, Field};
pub use crate::reduce::fallback::{Items, NoOffer, Offer, WithoutRule};
pub use crate::reduce::nested::Reduce;
pub use crate::reduce::optional::NotOptional;
pub use crate::reduce::rule;
pub use crate::reduce::whole::{With, function};
pub use crate::reducers::identity::{Identity, NoSum, Supplies, Zero};
#[cfg(feature = "collectives")]
pub use crate::testing::{Body, Verdict, run_test, test};
pub use mpi::datatype::{DatatypeRef, Equivalence};
pub use std::array::from_fn;
pub use std::clone::Clone;
pub use std::ffi::c_int;
pub use std::marker::Copy;
pub use std::mem::{offset_of, size_of};
pub use std::option::Option::{self, None, Some};
pub use std::primitive::{self, bool as Bool, usize as Index};

/// The rules as types.
pub mod by {
    pub use crate::reduce::by::*;
    pub use crate::reducers::identity::Skip;
}

/// The traits that the derives implement. The macros' `impl_header` needs a path of three segments.
pub mod traits {
    pub use super::{
        Derived, Equivalence, Identity, Makes, Part, Reduce, Whole, Wire, WithoutData,
    };
}
