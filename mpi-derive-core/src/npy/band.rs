//! Which rank reads or writes which part of a file, and with whom it exchanges cells for that.
//!
//! The blocks that have the same range on the file's slowest axis together fill one stretch of the file, and their
//! ranks are a *band*. The stretch is cut into *tiles*, each of which is contiguous in the file. Each rank of the band has
//! an even share of consecutive tiles, which lets the system read ahead, and takes one of them in each *round*. A *piece*
//! is what one block has of one tile. If only the slowest axis is cut, as for a list, each rank is a band by itself and
//! exchanges nothing.
//!
//! Coordinates here are in the file's order, with its contiguous axis last.

use super::places::Places;
use crate::grid::blocks::Grid;
use crate::grid::region::{Region, index_of, strides_of};
use crate::grid::schedule::{Tile, batches};
use crate::items::offsets::Offsets;
use mpi::Rank;
use std::ops::Range;

/// The most bytes of a tile, unless one record has more. A rank has up to three buffers of this size.
const TILE_BYTES: usize = 2 << 20;

pub(super) struct Band<const D: usize> {
    /// The cells along each axis of the file.
    pub(super) cells: [usize; D],
    /// Each rank of the band, with its block.
    blocks: Vec<Tile<D>>,
    /// This rank's place among the `blocks`.
    place: usize,
}

impl Band<1> {
    /// The band of a `rank` that has this `range` of a list's `total` items.
    pub(super) fn of_list(rank: Rank, range: Range<usize>, total: usize) -> Self {
        Self {
            cells: [total],
            blocks: vec![(rank, Region([range]))],
            place: 0,
        }
    }
}

impl<const D: usize> Band<D> {
    pub(super) fn of_grid(grid: &Grid<D>, is_fortran: bool) -> Self {
        let slowest = if is_fortran { D - 1 } else { 0 };
        let mut positions = Region::of(grid.ranks());
        positions.0[slowest] = grid.position[slowest]..grid.position[slowest] + 1;
        let ranks = positions.cells().map(|position| grid.rank_at(position));
        let blocks = Vec::from_iter(
            ranks.map(|rank| (rank, Region(in_order(grid.block(rank), is_fortran)))),
        );
        Self {
            cells: in_order(grid.cells(), is_fortran),
            place: blocks.partition_point(|(rank, _)| *rank < grid.rank()),
            blocks,
        }
    }

    /// This rank's block.
    pub(super) fn own(&self) -> &Region<D> {
        &self.blocks[self.place].1
    }

    /// The cells of the whole file.
    pub(super) fn total(&self) -> usize {
        self.cells.iter().product()
    }

    /// How many cells the file has before a `tile`.
    pub(super) fn cells_before(&self, tile: &Region<D>) -> usize {
        index_of(tile.start(), strides_of(self.cells))
    }

    /// The rounds for records of `record_size` bytes. Every rank of the band has equally many.
    pub(super) fn rounds(&self, record_size: usize) -> impl Iterator<Item = Round<D>> {
        let most = (TILE_BYTES / record_size).max(1);
        let mut stretch = Region::of(self.cells);
        stretch.0[0] = self.own().0[0].clone();
        let ((count, tile), size) = (stretch.numbered_tiles(most), self.blocks.len());
        let shares = Offsets::even(count, size as Rank);
        (0..count.div_ceil(size)).map(move |round| {
            // Each rank starts at another tile of its share. Shares often begin at the same place on the faster axes, so
            // a round's tiles would otherwise all lie in the same few blocks.
            let tile_of = |place: usize| {
                let share = shares.range(place as Rank);
                (round < share.len()).then(|| tile(share.start + (round + place) % share.len()))
            };
            // What one rank's `block` has of one rank's `tile`, with the `peer` at the other end. All three are
            // indices into `self.blocks`.
            let piece = |block: usize, tile: usize, peer: usize| {
                let piece = self.blocks[block].1.overlap(&tile_of(tile)?);
                (piece.len() > 0).then_some((self.blocks[peer].0, piece))
            };
            // As in a transfer between grids, both ends of a piece have it at the same shift.
            let pairs = (1..size).map(|shift| {
                let (after, before) = (
                    (self.place + shift) % size,
                    (self.place + size - shift) % size,
                );
                [
                    piece(self.place, after, after),
                    piece(before, self.place, before),
                ]
            });
            let exchanges =
                batches(pairs, most).map(|[of_block, of_tile]| Exchange { of_block, of_tile });
            Round {
                tile: tile_of(self.place).unwrap_or(Region::of([0; D])),
                kept: piece(self.place, self.place, self.place).map(|(_, piece)| piece),
                exchanges: exchanges.collect(),
            }
        })
    }
}

/// What one rank does in a round.
pub(super) struct Round<const D: usize> {
    /// The tile that this rank reads or writes. It is empty if the rank has no more tiles.
    pub(super) tile: Region<D>,
    /// This rank's own piece of that tile.
    pub(super) kept: Option<Region<D>>,
    pub(super) exchanges: Vec<Exchange<D>>,
}

impl<const D: usize> Round<D> {
    /// The indices of the tile among the `places` of this rank's block, if the block has the whole tile in one run.
    pub(super) fn tile_as_run(&self, places: &Places<D>) -> Option<Range<usize>> {
        places.as_run(self.kept.as_ref().filter(|kept| **kept == self.tile)?)
    }
}

/// Pieces that travel at once, each with the rank at its other end. Neither list has more cells than a tile.
pub(super) struct Exchange<const D: usize> {
    /// The pieces of this rank's block that are in other ranks' tiles.
    pub(super) of_block: Vec<Tile<D>>,
    /// The pieces of this rank's tile that are in other ranks' blocks.
    pub(super) of_tile: Vec<Tile<D>>,
}

/// Turns a value for each of the user's axes into one for each of the file's, or back.
pub(super) fn in_order<T, const D: usize>(mut values: [T; D], is_fortran: bool) -> [T; D] {
    if is_fortran {
        values.reverse();
    }
    values
}
