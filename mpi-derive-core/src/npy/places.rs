//! Where cells are in a slice. Coordinates are in the file's order, with its contiguous axis last.

use crate::grid::region::{Region, index_of, strides_of};
use std::array;
use std::ops::Range;

/// If rows have fewer cells, items are converted along the longest axis instead.
const SHORTEST_ROW: usize = 16;

/// `len` items of a slice, from the index `first` on, each `stride` after the one before.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) first: usize,
    pub(super) stride: usize,
    pub(super) len: usize,
}

impl Line {
    /// Whether the line is within a slice of `len` items.
    pub(super) fn fits(self, len: usize) -> bool {
        self.len > 0 && self.first + (self.len - 1) * self.stride < len
    }
}

/// Where the cells of a region are in a slice.
#[derive(Clone, Copy)]
pub(super) struct Places<const D: usize> {
    /// The region's first cell, and that cell's index.
    pub(super) origin: [usize; D],
    pub(super) first: usize,
    pub(super) strides: [usize; D],
}

impl<const D: usize> Places<D> {
    /// For a slice that holds just the `region`, in the file's order.
    pub(super) fn packed(region: &Region<D>) -> Self {
        Self {
            origin: region.start(),
            first: 0,
            strides: strides_of(region.lens()),
        }
    }

    pub(super) fn index(&self, cell: [usize; D]) -> usize {
        self.first
            + index_of(
                array::from_fn(|axis| cell[axis] - self.origin[axis]),
                self.strides,
            )
    }

    /// The indices of a `tile`, if they follow each other in the file's order.
    pub(super) fn as_run(&self, tile: &Region<D>) -> Option<Range<usize>> {
        let (lens, packed) = (tile.lens(), strides_of(tile.lens()));
        let is_run = (0..D).all(|axis| lens[axis] == 1 || self.strides[axis] == packed[axis]);
        is_run
            .then(|| self.index(tile.start()))
            .map(|first| first..first + tile.len())
    }
}

/// Cuts a `piece` into lines along one axis. Gives that axis, and each line's first cell and its places in two slices.
pub(super) fn lines<const D: usize>(
    piece: &Region<D>,
    places: [Places<D>; 2],
) -> (
    usize,
    impl Iterator<Item = ([usize; D], [Line; 2])> + use<D>,
) {
    let lens = piece.lens();
    let longest = (0..D).max_by_key(|axis| lens[*axis]).unwrap_or(0);
    let axis = if lens[D - 1] < SHORTEST_ROW {
        longest
    } else {
        D - 1
    };
    let line = move |cell: [usize; D], places: Places<D>| Line {
        first: places.index(cell),
        stride: places.strides[axis],
        len: lens[axis],
    };
    let starts = piece.clone().line_starts(axis);
    (
        axis,
        starts.map(move |cell| (cell, places.map(|places| line(cell, places)))),
    )
}
