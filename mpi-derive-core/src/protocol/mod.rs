//! What ranks say to each other: the agreement, the reduction algorithms, and streams of serde values.
//!
//! `unsafe` here only reads bytes as the type that the ranks have agreed on.

pub(crate) mod check;
pub(crate) mod halo;
pub(crate) mod nonblocking;
pub(crate) mod plain;
pub(crate) mod reduction;
#[cfg(feature = "merge")]
pub(crate) mod serialized;
