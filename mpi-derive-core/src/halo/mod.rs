//! A halo's exchanges, which involve no collective and so no check beforehand.
//!
//! Take `halo.update(&owned, &mut ghosts)`.
//!
//! 1. The plan has the [`neighbours`], and for each the [`indices`] of the linked items at both ends.
//! 2. The method picks an [`item_codec`], which says what the message holds for each link.
//! 3. The rank sends one message to every neighbour, also if it has no items for it. The message has a
//!    [`label`]: a digest of the method, the type and the view, and a topic with the site. A rank whose slice has the wrong length
//!    says that instead of sending items.
//! 4. It waits for every neighbour's message, and compares the labels with its own. So both ends of a
//!    link learn of any disagreement, and no ghost has changed yet.
//! 5. Only then are the items read into the ghosts.
//!
//! Long messages of items without holes skip the packing: see [`long_links`]. Items that own memory go
//! through serde, in `values`.

pub(crate) mod expand;
pub(crate) mod indices;
pub(crate) mod item_codec;
pub(crate) mod label;
pub(crate) mod long_links;
pub(crate) mod methods;
pub(crate) mod neighbours;
pub(crate) mod plan;
#[cfg(feature = "merge")]
pub(crate) mod values;
