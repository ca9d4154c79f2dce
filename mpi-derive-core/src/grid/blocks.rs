//! `Grid`, and what it knows without asking any other rank.

use super::axis::Axis;
use super::region::{Region, index_of, strides_of};
use super::settings::Settings;
use crate::items::offsets::Offsets;
use mpi::Rank;
use std::array;
use std::fmt::{self, Debug, Formatter};
use std::ops::Range;

/// A box of cells with `D` axes, cut into one *block* for each rank.
///
/// *Needs the feature `collectives`.*
///
/// A grid holds no values. A *field* is your own slice of [`field_len`](Self::field_len) items: this rank's block with
/// its ghosts on both sides of each axis, and with the last axis contiguous. Only the methods that take a
/// communicator are collective. The manual has a [whole program](crate::manual::grids).
///
/// ```no_run
/// # use mpi_derive_core::prelude::*;
/// # let universe = mpi::initialize().unwrap();
/// # let world = &universe.world();
/// let grid = Grid::builder([300, 200], [1, 1]).periodic([true, false]).build(world)?;
/// let mut heat = vec![0.0; grid.field_len()];
/// grid.owned().for_each(|(index, [x, y])| heat[index] = (x * y) as f64);
/// let mut halo = grid.halo(world)?;
/// halo.update_in_place(&mut heat)?;
/// # Ok::<(), mpi_derive_core::Error>(())
/// ```
///
/// # Errors
///
/// Every rank gets the same error, and no field changes, if the ranks pass different grids, if a field has the wrong
/// length, or if the communicator is not the one that the grid was built on.
#[derive(Clone, PartialEq, Eq)]
pub struct Grid<const D: usize> {
    pub(super) settings: Settings<D>,
    pub(super) axes: [Axis; D],
    /// The number of this rank's block along each axis.
    pub(crate) position: [usize; D],
    /// The id of the communicator that the grid was built on.
    pub(super) communicator: u64,
    /// This rank's block, and the shape and the strides of its field. All three follow from `axes` and `position`,
    /// and are kept for the user's loops over cells.
    pub(crate) own: Region<D>,
    shape: [usize; D],
    strides: [usize; D],
}

impl<const D: usize> Grid<D> {
    /// The grid as `rank` sees it. The `settings` must be within the limits, and have no 0 among their ranks.
    pub(super) fn new(settings: Settings<D>, rank: Rank, communicator: u64) -> Self {
        let axes = array::from_fn(|axis| {
            let mut lens =
                Offsets::even(settings.cells[axis], settings.ranks[axis] as Rank).counts();
            lens[settings.ranks[axis] - 1] += settings.staggered[axis];
            Axis {
                blocks: Offsets::of(lens),
                ghosts: settings.ghosts[axis],
                is_periodic: settings.periodic[axis],
            }
        });
        Self::with_axes(settings, axes, rank, communicator)
    }

    fn with_axes(settings: Settings<D>, axes: [Axis; D], rank: Rank, communicator: u64) -> Self {
        let position = position_of(rank, settings.ranks);
        let own = Region(array::from_fn(|axis| axes[axis].block(position[axis])));
        let shape = array::from_fn(|axis| own.0[axis].len() + 2 * axes[axis].ghosts);
        Self {
            settings,
            axes,
            position,
            communicator,
            own,
            shape,
            strides: strides_of(shape),
        }
    }

    /// The grid of the same cells in which `root` has them all, with no ghosts.
    pub(super) fn all_on(&self, root: Rank) -> Self {
        let (cells, position) = (self.cells(), position_of(root, self.ranks()));
        let axes = array::from_fn(|axis| {
            let mut lens = vec![0; self.ranks()[axis]];
            lens[position[axis]] = cells[axis];
            Axis {
                blocks: Offsets::of(lens),
                ghosts: 0,
                is_periodic: false,
            }
        });
        Self::with_axes(self.settings, axes, self.rank(), self.communicator)
    }

    /// The cells along each axis of the whole grid.
    #[must_use]
    pub fn cells(&self) -> [usize; D] {
        self.axes.each_ref().map(|axis| axis.blocks.total())
    }

    /// The ranks along each axis. They are numbered as cells are, with the last axis changing fastest.
    #[must_use]
    pub fn ranks(&self) -> [usize; D] {
        self.settings.ranks
    }

    /// The length of each axis of this rank's field, with its ghosts.
    #[must_use]
    #[inline]
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// How far apart in this rank's field two neighbours along each axis are. The last stride is 1.
    #[must_use]
    #[inline]
    pub fn strides(&self) -> [usize; D] {
        self.strides
    }

    /// How long this rank's field must be. Even the field of an empty block has room for its ghosts.
    #[must_use]
    pub fn field_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The global coordinates of the cells that `rank` owns.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    #[must_use]
    #[track_caller]
    pub fn block(&self, rank: Rank) -> [Range<usize>; D] {
        let ranks = self.size();
        assert!(
            (0..ranks as Rank).contains(&rank),
            "rank {rank} is out of range for {ranks} ranks"
        );
        let position = position_of(rank, self.ranks());
        array::from_fn(|axis| self.axes[axis].block(position[axis]))
    }

    /// The rank that owns the `cell` with these global coordinates. `None` outside the grid, even on a periodic axis.
    #[must_use]
    pub fn owner(&self, cell: [usize; D]) -> Option<Rank> {
        let mut position = [0; D];
        for axis in 0..D {
            position[axis] = self.axes[axis].owner(cell[axis])?;
        }
        Some(self.rank_at(position))
    }

    /// Each of this rank's own cells: its index in a field, and its global coordinates. The indices ascend.
    ///
    /// In a loop that must be fast, `for_each` is better than `for`, as it makes one plain loop of each row.
    #[inline]
    pub fn owned(&self) -> impl Iterator<Item = (usize, [usize; D])> + Clone + use<D> {
        let (index_of_own, row_len) = (self.index_of_own(), self.own.lens()[D - 1]);
        self.own.clone().row_starts().flat_map(move |first| {
            let index = index_of_own(first);
            (0..row_len).map(move |step| {
                let mut cell = first;
                cell[D - 1] += step;
                (index + step, cell)
            })
        })
    }

    /// The index in this rank's field of the `cell` with these global coordinates, which may be a ghost. `None` if the
    /// field has no such place.
    ///
    /// It does not wrap: the ghost before the first cell is at -1, even on a periodic axis.
    #[must_use]
    #[inline]
    pub fn index(&self, cell: [isize; D]) -> Option<usize> {
        let mut place = [0; D];
        for axis in 0..D {
            let first = self.own.0[axis].start as isize - self.axes[axis].ghosts as isize;
            let along = usize::try_from(cell[axis].checked_sub(first)?).ok()?;
            place[axis] = (along < self.shape[axis]).then_some(along)?;
        }
        Some(index_of(place, self.strides))
    }

    /// The grid of the faces between the cells along one of the `axes`, or of the edges or nodes along several.
    ///
    /// It has the same cuts, so a rank owns the face on the low side of each of its cells. Along each such axis that is
    /// not periodic, the last block also owns the face at the far wall.
    ///
    /// # Panics
    ///
    /// If staggering an axis a second time makes the grid more than a slice can hold.
    #[must_use]
    #[track_caller]
    pub fn staggered(&self, axes: [bool; D]) -> Self {
        let mut settings = self.settings;
        for (axis, added) in settings.staggered.iter_mut().enumerate() {
            *added += usize::from(axes[axis] && !settings.periodic[axis]);
        }
        if let Some(problem) = settings.too_large(0) {
            panic!("once staggered, {problem}");
        }
        Self::new(settings, self.rank(), self.communicator)
    }

    /// A function from the coordinates of one of this rank's own cells to its index in a field.
    #[inline]
    pub(crate) fn index_of_own(&self) -> impl Fn([usize; D]) -> usize + Copy + use<D> {
        let (start, strides) = (self.own.start(), self.strides);
        let ghosts = self.axes.each_ref().map(|axis| axis.ghosts);
        move |cell| {
            index_of(
                array::from_fn(|axis| cell[axis] - start[axis] + ghosts[axis]),
                strides,
            )
        }
    }

    /// This rank, in the grid's communicator.
    pub(crate) fn rank(&self) -> Rank {
        self.rank_at(self.position)
    }

    /// The size of the grid's communicator.
    pub(super) fn size(&self) -> usize {
        self.ranks().iter().product()
    }

    /// The rank whose block has this number along each axis.
    pub(crate) fn rank_at(&self, position: [usize; D]) -> Rank {
        index_of(position, strides_of(self.ranks())) as Rank
    }

    /// The most cells that any rank owns.
    pub(super) fn largest_block(&self) -> usize {
        let longest = |axis: &Axis| axis.blocks.counts().into_iter().max().unwrap_or(0);
        self.axes.iter().map(longest).product()
    }
}

/// The number of the block of `rank` along each axis.
fn position_of<const D: usize>(rank: Rank, ranks: [usize; D]) -> [usize; D] {
    let strides = strides_of(ranks);
    array::from_fn(|axis| rank as usize / strides[axis] % ranks[axis])
}

impl<const D: usize> Debug for Grid<D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid")
            .field("cells", &self.cells())
            .field("ghosts", &self.settings.ghosts)
            .field("periodic", &self.settings.periodic)
            .field("ranks", &self.ranks())
            .field("block", &self.own.0)
            .finish_non_exhaustive()
    }
}
