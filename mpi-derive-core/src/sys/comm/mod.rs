pub(crate) mod communicator;
pub(crate) mod private;
