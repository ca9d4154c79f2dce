//! The parts of the run time that only serde values need.

pub(crate) mod counts;
pub(crate) mod order;
pub(crate) mod pieces;
pub(crate) mod probe;
