//! The format in which serde values travel.
//!
//! It is our own because the others lose values. postcard and bitcode don't describe themselves, which
//! `flatten`, `tag`, `untagged` and skipped fields need, and rmp-serde, cbor4ii and pot turn `Some(None)`
//! into `None`. It is never stored, so it may change in any release.
//!
//! A value is cut into *pieces*, each of which can be sent as soon as it is full. So encoding
//! overlaps decoding, and MPI's 2 GiB limit on a count never applies.
//!
//! | direction | serde's traits | bytes |
//! |---|---|---|
//! | out | `encoder.rs` | `writer.rs` |
//! | in | `deserializer.rs`, with `access.rs` and `fields.rs` for the parts of a value | `reader.rs` |
//!
//! A value is read once, with fields and variants by name, as JSON's are. `fields.rs` refuses one that
//! would lose a field that way. Only deep nesting makes `read.rs` start again, on a larger stack. A value
//! that serde has buffered is also encoded again and compared, by `recheck.rs`.

#![forbid(unsafe_code)]

mod access;
pub(crate) mod decoder;
pub(crate) mod depth;
mod deserializer;
pub(crate) mod encoder;
pub(crate) mod fault;
mod fields;
mod hash_order;
pub(crate) mod read;
pub(crate) mod reader;
mod recheck;
mod tags;
pub(crate) mod writer;
