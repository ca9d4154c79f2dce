//! Boxes of cells, in global coordinates.

use std::array;
use std::iter;
use std::ops::Range;

/// The cells within a range on each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Region<const D: usize>(pub(super) [Range<usize>; D]);

impl<const D: usize> Region<D> {
    /// The region with these `lens` that starts at the origin.
    pub(super) fn of(lens: [usize; D]) -> Self {
        Self(lens.map(|len| 0..len))
    }

    pub(super) fn start(&self) -> [usize; D] {
        self.0.each_ref().map(|range| range.start)
    }

    pub(super) fn lens(&self) -> [usize; D] {
        self.0.each_ref().map(Range::len)
    }

    /// The number of cells.
    pub(super) fn len(&self) -> usize {
        self.lens().iter().product()
    }

    /// The cells that are in both regions.
    pub(super) fn overlap(&self, other: &Self) -> Self {
        Self(array::from_fn(|axis| {
            let (own, theirs) = (&self.0[axis], &other.0[axis]);
            own.start.max(theirs.start)..own.end.min(theirs.end)
        }))
    }

    /// Every cell, with the last axis changing fastest.
    pub(super) fn cells(self) -> impl Iterator<Item = [usize; D]> + Clone {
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
    pub(super) fn row_starts(mut self) -> impl Iterator<Item = [usize; D]> + Clone {
        let row = &mut self.0[D - 1];
        row.end = row.end.min(row.start + 1);
        self.cells()
    }

    /// Cuts the region into tiles of at most `most` cells, which must be positive. A tile has whole rows and planes
    /// as far as they fit.
    pub(super) fn tiles(self, most: usize) -> impl Iterator<Item = Self> {
        let (lens, mut tile, mut room) = (self.lens(), [1; D], most);
        for axis in (0..D).rev() {
            tile[axis] = lens[axis].clamp(1, room);
            room /= tile[axis];
        }
        let counts = array::from_fn(|axis| lens[axis].div_ceil(tile[axis]));
        Self::of(counts).cells().map(move |number| {
            Self(array::from_fn(|axis| {
                let start = self.0[axis].start + number[axis] * tile[axis];
                start..self.0[axis].end.min(start + tile[axis])
            }))
        })
    }
}

/// The strides of an array of this `shape`, whose last axis is contiguous.
#[inline]
pub(super) fn strides_of<const D: usize>(shape: [usize; D]) -> [usize; D] {
    array::from_fn(|axis| shape[axis + 1..].iter().product())
}

/// The index of a `place` in an array with these `strides`.
#[inline]
pub(super) fn index_of<const D: usize>(place: [usize; D], strides: [usize; D]) -> usize {
    (0..D).map(|axis| place[axis] * strides[axis]).sum()
}
