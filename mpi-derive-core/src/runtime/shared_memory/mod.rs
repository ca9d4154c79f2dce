//! The memory in which the ranks of a node meet.

mod mapping;
pub(crate) mod node;
pub(crate) mod slots;
mod turns;
