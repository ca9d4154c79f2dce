//! How two values combine. Nothing here calls MPI.
//!
//! A rule is a few lines of safe code, written against [`leaf::Combine`]. The derive strings a
//! struct's rules into a [`plan::Plan`], and [`walk`] turns that into straight-line code.

pub(crate) mod by;
mod collections;
mod containers;
pub(crate) mod deep;
pub(crate) mod fallback;
mod flat;
pub mod laws;
pub(crate) mod leaf;
pub(crate) mod nested;
mod numbers;
pub(crate) mod operand;
mod other_crates;
pub(crate) mod packing;
pub(crate) mod plan;
pub(crate) mod reducer;
pub mod rule;
pub(crate) mod values;
mod walk;
pub(crate) mod whole;
