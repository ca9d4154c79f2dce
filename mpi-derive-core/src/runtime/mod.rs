//! MPI on bytes, for the collectives: communicators, requests, the wait, and a node's shared memory.
//!
//! A call of the user's starts with an [`Active`](active::Active), and gets a [`Comm`](comm::Comm). A collective
//! then takes the communicator's [`context`], which has the [`private`] channel and the slots in [`shared_memory`].
//! Its messages are [requests](request), and it waits for them in [`wait`]. A long wait says what it is
//! [`waiting_for`], in terms of the counts in the [`ledger`]. Whatever goes on after the call has returned is
//! [`background`] work.

pub(crate) mod active;
pub(crate) mod arguments;
mod attributes;
pub(crate) mod background;
pub(crate) mod builds;
pub(crate) mod collectives;
pub(crate) mod comm;
pub(crate) mod context;
pub(crate) mod exit;
#[cfg(feature = "npy")]
pub(crate) mod file;
mod finalization;
#[cfg(feature = "merge")]
pub(crate) mod for_values;
pub(crate) mod launch;
pub(crate) mod ledger;
pub(crate) mod lineage;
pub(crate) mod listing;
pub(crate) mod members;
pub(crate) mod owned;
pub(crate) mod point_to_point;
pub(crate) mod private;
pub(crate) mod profile;
mod reference;
pub(crate) mod request;
pub(crate) mod scope;
pub(crate) mod settings;
pub(crate) mod shared_memory;
mod site;
pub(crate) mod stack;
pub(crate) mod state;
pub(crate) mod tags;
pub(crate) mod team;
pub(crate) mod user_code;
pub(crate) mod wait;
pub(crate) mod waiting_for;
