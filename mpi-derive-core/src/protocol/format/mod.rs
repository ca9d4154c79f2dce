//! The format in which serde values travel.
//!
//! It describes itself, so `flatten`, `tag`, `untagged` and skipped fields work, and unlike JSON's
//! relatives it keeps `Some(None)`. It is never stored, so it may change in any release.
//!
//! A value is cut into *pieces*, each of which can be sent as soon as it is full. So encoding
//! overlaps decoding, and MPI's 2 GiB limit on a count never applies.

mod access;
pub(super) mod decoder;
pub(super) mod depth;
mod deserializer;
pub(super) mod encoder;
pub(super) mod fault;
pub(super) mod reader;
mod tags;
mod variants;
pub(super) mod writer;
