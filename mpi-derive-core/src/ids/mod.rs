//! Finding the rank that has a key, with no rank holding all the keys.
//!
//! Take `Halo::from_ids`.
//!
//! 1. Each rank looks its needed ids up among its own. Each of the others gets a ghost: see [`halo`].
//! 2. Every owned id goes to a *home* rank, by its hash. The homes together are the [`directory`].
//! 3. The ghosts' ids go to their homes by a route, and the owners' ranks and indices come back.
//! 4. The ranks share any id that has no owner or two, and then make the halo of those links.
//!
//! `locate` is steps 2 and 3.

#![forbid(unsafe_code)]

pub(crate) mod directory;
pub(crate) mod halo;
pub(crate) mod owner_of;
