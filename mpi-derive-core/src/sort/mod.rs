//! Sorting and balancing across ranks.
//!
//! Take `sort_by`.
//!
//! 1. The check gives every rank the number of items in all, and so each rank's share.
//! 2. Each rank sorts its own items: see [`local`].
//! 3. The ranks find the [`cuts`] between the shares, in a few rounds of short all-reduces.
//! 4. Each item that is on the wrong side of a cut is sent to its rank, once.
//! 5. Each rank merges what has arrived into what it has kept.
//!
//! `balance_by_key` takes steps 2 and 3 on the keys, with weights.

#![forbid(unsafe_code)]

pub(crate) mod balance;
pub(crate) mod cuts;
pub(crate) mod local;
pub(crate) mod sort_by;
