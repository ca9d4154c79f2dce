//! Communicators: the user's, our private ones, and the order in which their ranks talk.

pub(crate) mod communicator;
pub(crate) mod private;
pub(crate) mod team;
