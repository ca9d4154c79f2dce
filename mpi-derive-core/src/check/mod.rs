//! The check that starts every blocking collective.
//!
//! 1. A method makes a [`Call`](call::Call), with what the ranks must agree on: the method, the type,
//!    the root, the counts, the length and the site.
//! 2. That is hashed into a [`Header`](header::Header) of 16 bytes. A [`Payload`](payload::Payload)
//!    may follow it: a few values or items, some counts, or the start of a broadcast.
//! 3. [`routes`] joins the messages of all ranks. Who sends to whom never depends on the call, and any
//!    message fits any receive, so ranks that disagree still meet.
//! 4. Every rank now has the same header. If that is its own, it gets an [`Agreed`](agreement::Agreed),
//!    without which no byte of another rank's is read as a value. Otherwise the ranks gather each
//!    other's [`identity`], from which [`mismatch`] makes one error.
//!
//! A halo's messages and a non-blocking reduction's [`envelope`] have the same header and identity.

pub(crate) mod agreement;
pub(crate) mod call;
pub(crate) mod counts;
pub(crate) mod envelope;
pub(crate) mod error;
pub(crate) mod header;
pub(crate) mod identity;
pub(crate) mod mismatch;
pub(crate) mod payload;
pub(crate) mod routes;
#[cfg(feature = "merge")]
mod with_bytes;
