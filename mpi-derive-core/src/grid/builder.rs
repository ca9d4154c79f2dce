//! `GridBuilder`. The ranks must agree on every setting.

use super::agreement::{communicator_id, comparing};
use super::blocks::Grid;
use super::ranks::choose;
use super::settings::Settings;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind};
use crate::runtime::active::Active;
use mpi::topology::Communicator;

/// The settings of a new [`Grid`], from [`Grid::builder`].
///
/// *Needs the feature `collectives`.*
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "call `build` to get the grid"]
pub struct GridBuilder<const D: usize>(Settings<D>);

impl<const D: usize> Grid<D> {
    /// Starts a grid with this many `cells` along each axis. `ghosts` is how many layers of ghosts a field has on each
    /// side of each axis. That may be 0, or more than a block has cells.
    pub fn builder(cells: [usize; D], ghosts: [usize; D]) -> GridBuilder<D> {
        const { assert!(D > 0, "a grid needs at least one axis") };
        GridBuilder(Settings {
            cells,
            ghosts,
            periodic: [false; D],
            ranks: [0; D],
            corners: true,
            staggered: [0; D],
        })
    }
}

impl<const D: usize> GridBuilder<D> {
    /// Makes these axes wrap round. By default every axis ends at a wall on each side.
    pub fn periodic(self, periodic: [bool; D]) -> Self {
        Self(Settings { periodic, ..self.0 })
    }

    /// Sets how many ranks lie along each axis. Each 0 is chosen so that the cuts between the blocks have the least
    /// area, and by default all are 0. That choice only depends on the cells and on the communicator's size.
    pub fn ranks(self, ranks: [usize; D]) -> Self {
        Self(Settings { ranks, ..self.0 })
    }

    /// Only fills the ghosts that are outside the block on one axis, which takes fewer messages. By default the edges
    /// and corners are filled too.
    pub fn without_corners(self) -> Self {
        Self(Settings {
            corners: false,
            ..self.0
        })
    }

    /// Cuts each axis as [`Offsets::even`](crate::Offsets::even) does, so a block can be empty. It is collective.
    ///
    /// # Errors
    ///
    /// Every rank gets an error if the ranks differ in a setting, if the `ranks` can't multiply to the communicator's
    /// size, or if the grid is past a [limit](crate::manual::limits#sizes).
    #[track_caller]
    pub fn build(self, comm: &(impl Communicator + ?Sized)) -> Result<Grid<D>, Error> {
        let active = Active::enter("`Grid::build`");
        let call = Call::<()>::new(&active, comm, None)?;
        comparing(call, &[&self.0], |call| call.agree(None).map(drop))?;

        // The extra cell is the one that `staggered` may add.
        if let Some(problem) = self.0.too_large(1) {
            return Err(call.error(ErrorKind::TooManyItems, problem));
        }
        let (wanted, size) = (self.0.ranks, call.comm.len());
        let Some(ranks) = choose(self.0.cells, wanted, size) else {
            let problem = format!(
                "the ranks {wanted:?} along the axes can't multiply to the communicator's {size}; put a 0 for an \
                 axis that takes the rest"
            );
            return Err(call.error(ErrorKind::InvalidGrid, problem));
        };
        let settings = Settings { ranks, ..self.0 };
        Ok(Grid::new(
            settings,
            call.comm.rank,
            communicator_id(&call.comm),
        ))
    }
}
