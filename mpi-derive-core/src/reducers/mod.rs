//! The ready-made `Reduce` types.

pub(crate) mod arg;
pub(crate) mod exact_sum;
mod identity;
pub(crate) mod moments;
pub(crate) mod wrappers;
