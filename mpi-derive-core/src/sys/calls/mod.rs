//! MPI's calls, on bytes.

pub(crate) mod collectives;
mod fragment;
pub(crate) mod mailbox;
pub(crate) mod message_buffer;
pub(crate) mod nonblocking;
pub(crate) mod outstanding;
pub(crate) mod point_to_point;
pub(crate) mod reductions;
pub(crate) mod request;
