//! Moving values through serde, in the pieces that `format` writes.
//!
//! Take `migrate`.
//!
//! 1. The items that leave are encoded, into one *parcel* for each rank that gets any: see [`all_to_all`].
//! 2. The check carries each parcel's count of items to its rank, and shares any failure to encode.
//! 3. The [`outbox`] keeps a few pieces under way to each rank, while this one decodes those that arrive.
//! 4. A second check shares any failure to decode. Only after that does the caller's `Vec` change.
//!
//! A broadcast or a [`merge`] passes one value as a [`stream`] through the same outbox. `send_value` is one
//! [`message`] on the user's communicator.

#![forbid(unsafe_code)]

pub(crate) mod all_to_all;
pub(crate) mod broadcast;
pub(crate) mod merge;
pub(crate) mod merge_by_key;
pub(crate) mod message;
pub(crate) mod migrate;
pub(crate) mod outbox;
mod owners;
pub(crate) mod schedules;
pub(crate) mod send_value;
pub(crate) mod shards;
pub(crate) mod stream;
