//! Where a type's bytes are. Nothing here calls MPI.

pub(crate) mod bytes;
pub(crate) mod confirm;
pub(crate) mod fingerprint;
pub(crate) mod meaning;
mod other_crates;
pub(crate) mod picture;
pub(crate) mod plain;
pub(crate) mod probe;
pub(crate) mod runs;
pub(crate) mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod wire;
