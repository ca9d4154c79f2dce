//! NumPy's `.npy` files. A list of items is handled as a grid of one axis.
//!
//! Take `grid.write_npy(world, path, &field)`, whose [`calls`] start with a check. A type that is not [`storable`] has
//! failed to compile by then.
//!
//! 1. The type's shape gives its [`record`], and that gives the [`header`].
//! 2. The first rank starts a [`replacement`], which is a new file beside the path, and all ranks open that.
//! 3. The ranks whose blocks together fill one stretch of the file are a [`band`], and share that stretch's tiles. A rank
//!    collects a tile's [`pieces`] from their [`places`] on the band's ranks, and [writes](mod@write) the tile in one call.
//! 4. Once every rank's tiles are on the disk, the first rank renames the new file.
//!
//! To [`read`], each rank opens the [`source`], whose header's text is first checked to be a harmless [`literal`].
//! [`matching`] the file's fields with the record's gives the [`steps`] of a [`conversion`], which a [`codec`] applies to
//! slices. The pieces then travel the other way, into a [`room`] of their own. They only reach the user once the ranks
//! have found [`together`] that none has a [`fault`].

mod band;
pub(crate) mod calls;
mod codec;
mod conversion;
mod fault;
mod header;
mod literal;
mod matching;
mod pieces;
mod places;
mod read;
mod record;
mod replacement;
mod room;
mod source;
mod steps;
pub(crate) mod storable;
mod together;
mod write;
