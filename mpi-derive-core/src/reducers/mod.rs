//! The ready-made `Reduce` types.

pub(crate) mod arg;
pub(crate) mod exact_sum;
pub(crate) mod identity;
pub(crate) mod moments;
pub(crate) mod neutral;
pub(crate) mod wrappers;
