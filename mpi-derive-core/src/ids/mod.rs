//! Finding the rank that has a key, with no rank holding all the keys.

#![forbid(unsafe_code)]

pub(crate) mod directory;
pub(crate) mod owner_of;
