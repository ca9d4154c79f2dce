//! One axis of a grid: its blocks, and who owns each stretch of a block's field.

use crate::items::offsets::Offsets;
use mpi::Rank;
use std::ops::Range;

/// Along an axis, blocks are numbered from 0. A *place* counts from the start of a block's field, which is the first
/// of its ghosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    pub(super) blocks: Offsets,
    pub(super) ghosts: usize,
    pub(super) is_periodic: bool,
}

/// A stretch of one block's field, whose cells all belong to one block.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Where the piece starts in the field that holds it.
    pub(super) holder: Start,
    /// Where the piece's cells start in the field of the block that owns them.
    pub(super) owner: Start,
    pub(super) len: usize,
    /// Whether the piece is outside the holder's block. On a periodic axis the holder may still own the piece's cells.
    pub(super) is_outside: bool,
}

/// A place in the field of one block.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) block: usize,
    pub(super) place: usize,
}

impl Axis {
    /// The cells of the block with this `number`.
    #[inline]
    pub(super) fn block(&self, number: usize) -> Range<usize> {
        self.blocks.range(number as Rank)
    }

    /// The number of the block that has this `cell`.
    pub(super) fn owner(&self, cell: usize) -> Option<usize> {
        self.blocks.owner(cell).map(|number| number as usize)
    }

    /// The pieces of the field of the block `holder`, in their order. Places past a wall are in no piece, and an empty
    /// block has no pieces.
    pub(super) fn pieces(&self, holder: usize) -> Vec<Piece> {
        let (own, ghosts, cells) = (self.block(holder), self.ghosts, self.blocks.total());
        let (before, after) = if self.is_periodic {
            (ghosts, ghosts)
        } else {
            (ghosts.min(own.start), ghosts.min(cells - own.end))
        };
        let (mut place, end) = (ghosts - before, ghosts + own.len() + after);
        let mut pieces = Vec::new();
        while !own.is_empty() && place < end {
            let unwrapped = (own.start + place) as isize - ghosts as isize;
            let cell = unwrapped.rem_euclid(cells as isize) as usize;
            let owner = self.owner(cell).expect("the cell is on the axis");
            let theirs = self.block(owner);
            let len = (theirs.end - cell).min(end - place);
            pieces.push(Piece {
                holder: Start {
                    block: holder,
                    place,
                },
                owner: Start {
                    block: owner,
                    place: cell - theirs.start + ghosts,
                },
                len,
                is_outside: place != ghosts,
            });
            place += len;
        }
        pieces
    }

    /// The pieces of all blocks' fields that the block `owner` owns. The pieces of each holder are in their order.
    pub(super) fn pieces_owned_by(&self, owner: usize) -> Vec<Piece> {
        let all = (0..self.blocks.ranks()).flat_map(|holder| self.pieces(holder));
        all.filter(|piece| piece.owner.block == owner).collect()
    }
}
