//! What users call. Each operation has a file, which reads as check, move, finish.

#![forbid(unsafe_code)]

mod all_ok;
mod all_reduce_deep;
mod all_reduce_field;
mod all_to_all;
pub(crate) mod balance;
#[cfg(feature = "merge")]
mod broadcast;
mod gather;
pub(crate) mod halo;
mod halo_plan;
pub(crate) mod immediate;
mod locate;
#[cfg(feature = "merge")]
mod merge;
#[cfg(feature = "merge")]
pub(crate) mod merge_by_key;
pub(crate) mod methods;
#[cfg(feature = "merge")]
mod migrate;
mod owner_of;
mod profile;
mod reduce_scatter;
mod reduce_slice;
mod reduce_value;
pub(crate) mod run;
mod scatter;
#[cfg(feature = "merge")]
pub(crate) mod send_value;
#[cfg(feature = "merge")]
mod shards;
mod sort;
