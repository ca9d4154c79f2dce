//! What generated code uses. Not public API: it may change in any release.

pub use crate::layout::probe::{Fact, NothingSkippedIn, Otherwise, Part, Pod, Probe, Rsmpi};
pub use crate::layout::shape::{Member, Shape};
pub use crate::reduce::fallback::{RuleOtherwise, RuleProbe};
pub use crate::reduce::leaf::{With, last};
pub use crate::reduce::plan::{Field, Plan, plan};
pub use crate::reduce::walk::combine;
pub use crate::runtime::datatype::datatype;
pub use crate::runtime::view::Selection;
pub use crate::{Reduce, View, ViewMut, Whole, Wire, rule};
pub use mpi::datatype::{DatatypeRef, Equivalence};
pub use std::clone::Clone;
pub use std::marker::Copy;
pub use std::mem::{offset_of, size_of};
pub use std::primitive::{bool as Bool, usize as Index};

/// The rules as types.
pub mod by {
    pub use crate::reduce::by::*;
}
