//! Values as the bytes of our messages. Nothing here calls MPI.
//!
//! - [`bytes`] and [`buffer`] hold bytes that may be uninitialised, as padding is.
//! - [`proofs`] has the two facts that reading such bytes as values takes.
//! - [`copier`] packs a type's fields, or a view's, for a halo or a broadcast.
//! - [`reducer`] packs and combines the reduced fields, and an [`operand`] hides their type from the algorithms.
//! - [`deep`] makes operands of the parts of a value that holds `Vec`s.

pub(crate) mod buffer;
pub(crate) mod bytes;
pub(crate) mod copier;
pub(crate) mod deep;
pub(crate) mod digest;
pub(crate) mod operand;
pub(crate) mod proofs;
pub(crate) mod reducer;
#[cfg(test)]
mod tests;
