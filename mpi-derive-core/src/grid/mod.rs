//! Structured grids: arithmetic on boxes of cells, and calls on the halos and exchanges that other folders have.
//!
//! The [`builder`] compares the ranks' [`settings`], chooses the [`ranks`] along each axis, and cuts each [`axis`].
//! The result is the [`blocks`] of all ranks, so any rank can work out any other's block without calling MPI.
//!
//! Take `grid.halo(world)`.
//!
//! 1. Along each axis, this rank's field is cut into pieces that each have one owner.
//! 2. A choice of one piece on each axis is a box of [`ghosts`]. The boxes that this rank owns of other ranks' fields
//!    come from the same pieces, so both ends of a link list the same cells in the same order.
//! 3. Each end names its boxes by its own field's strides, and never needs a neighbour's shape.
//!
//! The calls for [`copying`] are all one [`transfer`] between two grids, of the [`region`]s in which their blocks
//! overlap, by a [`schedule`]. For a gather or a scatter, one of the two is a grid whose only block is the root's.

pub(crate) mod agreement;
mod axis;
pub(crate) mod blocks;
pub(crate) mod builder;
mod copying;
mod ghosts;
mod ranks;
pub(crate) mod region;
pub(crate) mod schedule;
mod settings;
#[cfg(test)]
mod tests;
mod transfer;
