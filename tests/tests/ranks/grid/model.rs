//! Seeded grids, and what they must be by the coordinates of their cells alone.

use crate::halo::in_place::Placed;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use std::array;
use std::ops::Range;

/// A grid with what was asked of it.
pub struct Model<const D: usize> {
    pub grid: Grid<D>,
    pub rank: i32,
    pub cells: [usize; D],
    ghosts: [usize; D],
    periodic: [bool; D],
    corners: bool,
    blocks: Vec<[Range<usize>; D]>,
}

/// Every place of an array of this `shape`, in the array's order.
pub fn places<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    (0..shape.iter().product()).map(move |index: usize| {
        array::from_fn(|axis| index / shape[axis + 1..].iter().product::<usize>() % shape[axis])
    })
}

impl<const D: usize> Model<D> {
    /// A grid of these `cells` with random settings. The ghosts are at most `widest`.
    pub fn draw(
        comm: &SimpleCommunicator,
        rng: &mut Rng,
        cells: [usize; D],
        widest: usize,
    ) -> Self {
        let ghosts = array::from_fn(|_| [1, rng.usize(..=widest)][rng.usize(..2)]);
        let (periodic, corners) = (array::from_fn(|_| rng.bool()), rng.u8(..3) > 0);
        let mut wanted = array::from_fn(|_| rng.usize(..2));
        wanted[rng.usize(..D)] = 0;
        let builder = Grid::builder(cells, ghosts)
            .periodic(periodic)
            .ranks(wanted);
        let builder = if corners {
            builder
        } else {
            builder.without_corners()
        };
        let grid = builder.build(comm).unwrap();

        let ranks = grid.ranks();
        assert_eq!(ranks.iter().product::<usize>(), comm.size() as usize);
        assert!((0..D).all(|axis| [0, ranks[axis]].contains(&wanted[axis])));
        let block = |position: [usize; D]| {
            array::from_fn(|axis| {
                Offsets::even(cells[axis], ranks[axis] as i32).range(position[axis] as i32)
            })
        };
        Self {
            grid,
            rank: comm.rank(),
            cells,
            ghosts,
            periodic,
            corners,
            blocks: places(ranks).map(block).collect(),
        }
    }

    pub fn staggered(mut self, axes: [bool; D]) -> Self {
        self.grid = self.grid.staggered(axes);
        for axis in (0..D).filter(|axis| axes[*axis] && !self.periodic[*axis]) {
            self.cells[axis] += 1;
            let ranks = self.grid.ranks();
            for (block, position) in self.blocks.iter_mut().zip(places(ranks)) {
                block[axis].end += usize::from(position[axis] + 1 == ranks[axis]);
            }
        }
        self
    }

    fn shape(&self, rank: i32) -> [usize; D] {
        array::from_fn(|axis| self.blocks[rank as usize][axis].len() + 2 * self.ghosts[axis])
    }

    /// The coordinates of each place in the field of `rank`, which are not wrapped.
    fn coordinates(&self, rank: i32) -> impl Iterator<Item = [isize; D]> {
        let block = &self.blocks[rank as usize];
        places(self.shape(rank)).map(|place| {
            array::from_fn(|axis| {
                (block[axis].start + place[axis]) as isize - self.ghosts[axis] as isize
            })
        })
    }

    /// On how many axes a place is outside the block of `rank`.
    fn axes_outside(&self, rank: i32, place: [isize; D]) -> usize {
        let block = &self.blocks[rank as usize];
        (0..D)
            .filter(|axis| !block[*axis].contains(&(place[*axis] as usize)))
            .count()
    }

    fn owner(&self, cell: [isize; D]) -> Option<i32> {
        (0..self.blocks.len() as i32).find(|rank| self.axes_outside(*rank, cell) == 0)
    }

    /// For each place in this rank's field, its cell if this rank owns that.
    pub fn own_cells(&self) -> impl Iterator<Item = Option<[usize; D]>> {
        let own = |place| {
            (self.axes_outside(self.rank, place) == 0).then(|| place.map(|at: isize| at as usize))
        };
        self.coordinates(self.rank).map(own)
    }

    /// The ghosts of `rank` that an update must fill.
    pub fn links(&self, rank: i32) -> Vec<Placed> {
        if self.blocks[rank as usize].iter().any(Range::is_empty) {
            return Vec::new();
        }
        let link = |(index, place): (usize, [isize; D])| {
            let outside = self.axes_outside(rank, place);
            (outside == 1 || (outside > 1 && self.corners)).then_some(())?;
            let cell = array::from_fn(|axis| match self.periodic[axis] {
                true => place[axis].rem_euclid(self.cells[axis] as isize),
                false => place[axis],
            });
            let owner = self.owner(cell)?;
            let (block, shape) = (&self.blocks[owner as usize], self.shape(owner));
            let there = (0..D).fold(0, |index, axis| {
                index * shape[axis] + cell[axis] as usize - block[axis].start + self.ghosts[axis]
            });
            Some((index, (owner, there)))
        };
        self.coordinates(rank)
            .enumerate()
            .filter_map(link)
            .collect()
    }

    /// Checks every method that is not collective.
    pub fn check_local_answers(&self) {
        let (grid, shape) = (&self.grid, self.shape(self.rank));
        assert_eq!((grid.cells(), grid.shape()), (self.cells, shape));
        assert_eq!(grid.field_len(), places(shape).count());
        for (rank, block) in (0..).zip(&self.blocks) {
            assert_eq!(grid.block(rank), *block);
        }
        for cell in places(self.cells.map(|len| len + 1)) {
            assert_eq!(grid.owner(cell), self.owner(cell.map(|at| at as isize)));
        }

        let own = self.own_cells().enumerate();
        assert!(
            grid.owned()
                .eq(own.filter_map(|(index, cell)| Some((index, cell?))))
        );
        let all = self.coordinates(self.rank).zip(places(shape));
        for (index, (cell, place)) in all.enumerate() {
            assert_eq!(grid.index(cell), Some(index));
            for (axis, stride) in grid.strides().into_iter().enumerate() {
                let moved_to = |coordinate: isize| {
                    let mut moved = cell;
                    moved[axis] = coordinate;
                    grid.index(moved)
                };
                assert_eq!(
                    moved_to(cell[axis] - 1),
                    (place[axis] > 0).then(|| index - stride)
                );
                assert_eq!(
                    moved_to(cell[axis] + 1),
                    (place[axis] + 1 < shape[axis]).then(|| index + stride)
                );
                assert_eq!([moved_to(isize::MIN), moved_to(isize::MAX)], [None; 2]);
            }
        }
    }
}
