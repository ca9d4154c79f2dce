//! Boxes of cells, in global coordinates.

use std::array;
use std::iter;
use std::ops::Range;

/// The cells within a range on each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region<const D: usize>(pub(crate) [Range<usize>; D]);

impl<const D: usize> Region<D> {
    /// The region with these `lens` that starts at the origin.
    pub(crate) fn of(lens: [usize; D]) -> Self {
        Self(lens.map(|len| 0..len))
    }

    pub(crate) fn start(&self) -> [usize; D] {
        self.0.each_ref().map(|range| range.start)
    }

    pub(crate) fn lens(&self) -> [usize; D] {
        self.0.each_ref().map(Range::len)
    }

    /// The number of cells.
    pub(crate) fn len(&self) -> usize {
        self.lens().iter().product()
    }

    /// The cells that are in both regions.
    pub(crate) fn overlap(&self, other: &Self) -> Self {
        Self(array::from_fn(|axis| {
            let (own, theirs) = (&self.0[axis], &other.0[axis]);
            own.start.max(theirs.start)..own.end.min(theirs.end)
        }))
    }

    /// Every cell, with the last axis changing fastest.
    pub(crate) fn cells(self) -> impl Iterator<Item = [usize; D]> + Clone {
        let first = (self.len() > 0).then(|| self.start());
        iter::successors(first, move |cell| {
            let mut next = *cell;
            for (coordinate, range) in next.iter_mut().zip(&self.0).rev() {
                *coordinate += 1;
                if *coordinate < range.end {
                    return Some(next);
                }
                *coordinate = range.start;
            }
            None
        })
    }

    /// The first cell of each row, which is a line along the last axis.
    pub(crate) fn row_starts(self) -> impl Iterator<Item = [usize; D]> + Clone {
        self.line_starts(D - 1)
    }

    /// The first cell of each line along `axis`.
    pub(crate) fn line_starts(mut self, axis: usize) -> impl Iterator<Item = [usize; D]> + Clone {
        let line = &mut self.0[axis];
        line.end = line.end.min(line.start + 1);
        self.cells()
    }

    /// Cuts the region into tiles of at most `most` cells, which must be positive. A tile has whole rows and planes
    /// as far as they fit.
    pub(crate) fn tiles(self, most: usize) -> impl Iterator<Item = Self> {
        let (count, tile) = self.numbered_tiles(most);
        (0..count).map(tile)
    }

    /// How many [`tiles`](Self::tiles) there are, and a function that gives the tile with a number below that.
    pub(crate) fn numbered_tiles(self, most: usize) -> (usize, impl Fn(usize) -> Self) {
        let (lens, mut tile, mut room) = (self.lens(), [1; D], most);
        for axis in (0..D).rev() {
            tile[axis] = lens[axis].clamp(1, room);
            room /= tile[axis];
        }
        let counts: [usize; D] = array::from_fn(|axis| lens[axis].div_ceil(tile[axis]));
        let strides = strides_of(counts);
        let with_number = move |number: usize| {
            Self(array::from_fn(|axis| {
                let start = self.0[axis].start + number / strides[axis] % counts[axis] * tile[axis];
                start..self.0[axis].end.min(start + tile[axis])
            }))
        };
        (counts.iter().product(), with_number)
    }
}

/// The strides of an array of this `shape`, whose last axis is contiguous.
#[inline]
pub(crate) fn strides_of<const D: usize>(shape: [usize; D]) -> [usize; D] {
    array::from_fn(|axis| shape[axis + 1..].iter().product())
}

/// The index of a `place` in an array with these `strides`.
#[inline]
pub(crate) fn index_of<const D: usize>(place: [usize; D], strides: [usize; D]) -> usize {
    (0..D).map(|axis| place[axis] * strides[axis]).sum()
}
