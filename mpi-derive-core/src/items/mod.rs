//! Moving items that travel as their bytes.
//!
//! Take `all_to_all_by`. [`grouped`] asks the user's closure for each item's rank, and copies the items
//! into one buffer, rank by rank. [`all_to_all`] then makes the check, with which the counts that are not 0
//! travel, so each rank learns what to expect from whom. Only ranks that have items for each other
//! exchange a message, which arrives straight in the result.
//!
//! [`gather`] and [`scatter`] end in the same exchange, but for an `all_gather` of up to 1 GiB, which is
//! `MPI_Allgatherv`. A [`broadcast`] is `MPI_Bcast`. If the items are few, they come with the check instead.

pub(crate) mod all_to_all;
pub(crate) mod broadcast;
pub(crate) mod foreign;
pub(crate) mod gather;
pub(crate) mod grouped;
pub(crate) mod offsets;
pub(crate) mod parts;
pub(crate) mod scatter;
