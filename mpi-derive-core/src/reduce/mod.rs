//! How two values combine. Nothing here calls MPI.
//!
//! A rule is a few lines of safe code, written against [`leaf::Combine`]. The derive strings a
//! struct's rules into a [`plan::Plan`], and [`walk`] turns that into straight-line code.

#[macro_use]
mod table;

pub(crate) mod by;
mod collections;
pub(crate) mod containers;
pub(crate) mod deep;
pub(crate) mod derived;
pub(crate) mod facts;
pub(crate) mod fallback;
mod flat;
pub mod laws;
pub(crate) mod nested;
mod numbers;
pub(crate) mod operand;
mod other_crates;
pub(crate) mod packing;
pub(crate) mod reducer;
pub mod rule;
pub(crate) mod whole;
