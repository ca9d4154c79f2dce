//! A halo's exchanges, which involve no collective and so no check beforehand.
//!
//! Take `halo.update(&owned, &mut ghosts)`.
//!
//! 1. The plan has the [`neighbours`], and for each the [`indices`] of the linked items at both ends.
//! 2. The method picks an [`item_codec`], which says what the message holds for each link.
//! 3. A [`round`] sends one message to every neighbour, even to one for which there are no items: see [`peer`]. The
//!    message starts with the check's header. A rank whose slice has the wrong length sends its error in place of
//!    items. The message goes [`by_memory`] within a node, and otherwise [`by_mpi`].
//! 4. The rank waits for every neighbour's message, and compares the headers with its own. So both ends
//!    of a link learn of any disagreement, and no ghost has changed yet.
//! 5. Only then are the items read into the ghosts.
//!
//! On a long link, items without holes skip the packing: [`update`] makes that choice, and [`long_runs`] sends
//! them. Items that own memory go through serde, in `values`. The repository's `docs/links.md` has a link's states
//! and races.
//!
//! The calls [`in_place`] take the same steps on one array, and a [`route`] takes them with a new `Vec` in place of
//! the ghosts.

mod by_memory;
mod by_mpi;
pub(crate) mod exchange;
pub(crate) mod expand;
mod in_place;
pub(crate) mod indices;
pub(crate) mod item_codec;
pub(crate) mod long_runs;
mod message;
pub(crate) mod methods;
pub(crate) mod neighbours;
pub(crate) mod peer;
pub(crate) mod places;
pub(crate) mod plan;
pub(crate) mod ragged;
pub(crate) mod round;
pub(crate) mod route;
pub(crate) mod subarray;
mod update;
#[cfg(feature = "merge")]
pub(crate) mod values;
