//! Moving items that travel as their bytes.
//!
//! Take `all_to_all_by`. [`grouped`] asks the user's closure for each item's rank, and copies the items
//! into one buffer, rank by rank. [`items`] then makes the check, with which the counts that are not 0
//! travel, so each rank learns what to expect from whom. Only ranks that have items for each other
//! exchange a message, which arrives straight in the result.

pub(crate) mod all_to_all;
pub(crate) mod gather;
pub(crate) mod grouped;
pub(crate) mod moving;
pub(crate) mod scatter;
