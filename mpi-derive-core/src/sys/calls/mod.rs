pub(crate) mod collectives;
pub(crate) mod fragment;
pub(crate) mod mailbox;
pub(crate) mod message_buffer;
pub(crate) mod nonblocking;
pub(crate) mod outstanding;
pub(crate) mod point_to_point;
pub(crate) mod reductions;
