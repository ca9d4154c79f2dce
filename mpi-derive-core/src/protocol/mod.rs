//! What ranks say to each other: the agreement, the reduction algorithms, and streams of serde values.
//!
//! `unsafe` here only reads bytes as the type that the ranks have agreed on.

pub(crate) mod agreement;
mod between_nodes;
pub(crate) mod call;
pub(crate) mod cargo;
pub(crate) mod counts;
mod envelope;
pub(crate) mod error;
mod follower;
#[cfg(feature = "merge")]
mod format;
pub(crate) mod immediate;
#[cfg(feature = "merge")]
pub(crate) mod letter;
#[cfg(feature = "merge")]
pub(crate) mod merge;
mod mismatch;
pub(crate) mod moving;
pub(crate) mod neighbours;
mod on_node;
#[cfg(feature = "merge")]
pub(crate) mod parcels;
pub(crate) mod places;
#[cfg(feature = "merge")]
mod post;
pub(crate) mod reduction;
pub(crate) mod scattering;
#[cfg(feature = "merge")]
mod schedules;
mod shares;
#[cfg(feature = "merge")]
pub(crate) mod stream;
