//! The memory in which the ranks of a node meet.
//!
//! Collectives use the [`slots`] of a [`node`], and take [`turns`] in them. A link between two ranks has a [`buffer`]
//! or two from the node's [`arena`], which the ranks [`hand_over`] to each other. Both kinds of memory are a
//! [`mapping`].

pub(crate) mod arena;
pub(crate) mod buffer;
mod flag;
mod hand_over;
mod mapping;
pub(crate) mod node;
pub(crate) mod slots;
mod turns;
mod valgrind;
