pub(crate) mod mapping;
pub(crate) mod node;
pub(crate) mod slots;
pub(crate) mod turns;
