//! The format in which serde values travel.
//!
//! It describes itself, so `flatten`, `tag`, `untagged` and skipped fields work, and unlike JSON's
//! relatives it keeps `Some(None)`. It is never stored, so it may change in any release.
//!
//! A value is cut into *pieces*, each of which can be sent as soon as it is full. So encoding
//! overlaps decoding, and MPI's 2 GiB limit on a count never applies.
//!
//! Fields and variants are read by name, as JSON's are. Most values are read once. [`read`] has the
//! few that need a second reading, such as one with a field that is renamed for writing only.

#![forbid(unsafe_code)]

mod access;
mod compare;
pub(crate) mod decoder;
pub(crate) mod depth;
mod deserializer;
pub(crate) mod encoder;
pub(crate) mod fault;
mod hash_order;
pub(crate) mod read;
pub(crate) mod reader;
mod renames;
mod tags;
#[cfg(test)]
mod tests;
mod variants;
pub(crate) mod writer;
