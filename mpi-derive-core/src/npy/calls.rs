//! `write_npy` and `read_npy`, for a list and for a grid. The ranks must agree on the type, the grid and the path.

use super::band::Band;
use super::fault::Fault;
use super::places::Places;
use super::read::read;
use super::storable::require_storable;
use super::together::Together;
use super::write::{Block, write};
use crate::check::call::Call;
use crate::check::counts::gather_lens;
use crate::check::error::Error;
use crate::grid::agreement::checked;
use crate::grid::blocks::Grid;
use crate::items::offsets::{Offsets, offsets_of};
use crate::layout::wire::{Whole, Wire};
use crate::packed::bytes::{bytes_of, bytes_of_values};
use crate::packed::copier::{AllFields, Copier};
use crate::runtime::active::Active;
use mpi::topology::Communicator;
use std::mem::MaybeUninit;
use std::path::Path;

pub(crate) fn write_list<T: Wire>(call: Call<T>, path: &Path, items: &[T]) -> Result<(), Error> {
    struct Steps;
    let call = call
        .with_steps::<Steps>()
        .with_shape(const { T::__SHAPE.digest() });
    let gathered = gather_lens(call, items.len(), None)?;
    let (offsets, rank) = (offsets_of(call, gathered.lens)?, call.comm.rank);
    let band = Band::of_list(rank, offsets.range(rank), offsets.total());
    let block = Block {
        places: Places::packed(band.own()),
        band,
        items,
    };
    // SAFETY: every rank has passed this function's check, and takes these two steps (I9).
    let mut together = unsafe { Together::new(gathered.agreed, path, "write") }?;
    // SAFETY: likewise, and all ranks have the same offsets.
    call.comm.guard(|| unsafe { write(&mut together, &block) })
}

pub(crate) fn read_list<T: Whole>(call: Call<T>, path: &Path) -> Result<Vec<T>, Error> {
    struct Steps;
    let call = call
        .with_steps::<Steps>()
        .with_shape(const { T::__SHAPE.digest() });
    let (rank, size) = (call.comm.rank, call.comm.size);
    let share = |[total]: [usize; 1], _| {
        Ok(Band::of_list(
            rank,
            Offsets::even(total, size).range(rank),
            total,
        ))
    };
    // SAFETY: every rank has passed this function's check, and takes these two steps (I9).
    let mut together = unsafe { Together::new(call.agree(None)?, path, "read") }?;
    // SAFETY: likewise, and the even shares cut the list into blocks.
    let room = call.comm.guard(|| unsafe { read(&mut together, share) })?;
    // SAFETY: each field that is not skipped has a valid value (I15), and a `Whole` type skips none (I1).
    Ok(unsafe { room.into_boxed_slice().assume_init() }.into_vec())
}

impl<const D: usize> Grid<D> {
    /// Saves the own cells of all ranks' fields as one NumPy array of the grid's [`cells`](Self::cells). It is
    /// collective.
    ///
    /// *Needs the feature `npy`.*
    ///
    /// The file is the same for any number of ranks, and has no ghosts. Otherwise this is as
    /// [`write_npy`](crate::Collectives::write_npy) of a list. The manual has a page on [files](crate::manual::files).
    #[track_caller]
    pub fn write_npy<T: Wire>(
        &self,
        comm: &(impl Communicator + ?Sized),
        path: impl AsRef<Path>,
        field: &[T],
    ) -> Result<(), Error> {
        const { require_storable::<T>() };
        struct Steps;
        let (path, active) = (path.as_ref(), Active::enter("`Grid::write_npy`"));
        let call = Call::new(&active, comm, None)?.with_steps::<Steps>();
        let problem = self.field_problem(&call.comm, "a field", field.len());
        checked(call, [self], problem, |agreed| {
            let block = Block {
                band: Band::of_grid(self, false),
                items: field,
                places: self.own_places(),
            };
            // SAFETY: every rank has passed this function's check, and takes these two steps (I9).
            let mut together = unsafe { Together::new(agreed, path, "write") }?;
            // SAFETY: likewise, and the check has compared the grids.
            unsafe { write(&mut together, &block) }
        })
    }

    /// Fills the own cells of each rank's `field` from a NumPy array of the grid's [`cells`](Self::cells). It is
    /// collective.
    ///
    /// *Needs the feature `npy`.*
    ///
    /// The file may be from any grid of those cells, or from NumPy. Ghosts, and a struct's fields with `#[mpi(skip)]`,
    /// stay as they are. After an error the whole `field` does, so a rank holds its block twice meanwhile. Otherwise
    /// this is as [`read_npy`](crate::Collectives::read_npy) of a list.
    #[track_caller]
    pub fn read_npy<T: Wire>(
        &self,
        comm: &(impl Communicator + ?Sized),
        path: impl AsRef<Path>,
        field: &mut [T],
    ) -> Result<(), Error> {
        const { require_storable::<T>() };
        struct Steps;
        let (path, active) = (path.as_ref(), Active::enter("`Grid::read_npy`"));
        let call = Call::new(&active, comm, None)?.with_steps::<Steps>();
        let band_for = |lens: [usize; D], is_fortran: bool| {
            let cells = self.cells();
            if lens != cells {
                let cause =
                    format!("it has the shape {lens:?}, but the grid has the cells {cells:?}");
                return Err(Fault::mismatch(cause));
            }
            Ok(Band::of_grid(self, is_fortran))
        };
        let problem = self.field_problem(&call.comm, "a field", field.len());
        let room = checked(call, [self], problem, |agreed| {
            // SAFETY: every rank has passed this function's check, and takes these two steps (I9).
            let mut together = unsafe { Together::new(agreed, path, "read") }?;
            // SAFETY: likewise, and the check has compared the grids.
            unsafe { read(&mut together, band_for) }
        })?;

        let (places, row_len) = (self.own_places(), self.own.lens()[D - 1]);
        for (cell, row) in self
            .own
            .clone()
            .row_starts()
            .zip(room.chunks(row_len.max(1)))
        {
            // SAFETY: `read` has put a valid value in each field that is not skipped.
            unsafe { overwrite(&mut field[places.index(cell)..][..row_len], row) };
        }
        Ok(())
    }

    /// Where this rank's own cells are in a field.
    fn own_places(&self) -> Places<D> {
        let origin = self.own.start();
        Places {
            origin,
            first: self.index_of_own()(origin),
            strides: self.strides(),
        }
    }
}

/// Copies the fields that are not skipped from `new` to `items`.
///
/// # Safety
///
/// Each of those fields must have a valid value in `new`.
unsafe fn overwrite<T: Wire>(items: &mut [T], new: &[MaybeUninit<T>]) {
    if const { !T::__SHAPE.holds.skipped } {
        // SAFETY: nothing is skipped, so the caller has promised that the new bytes are whole values.
        return unsafe { bytes_of_values(items) }.copy_from_slice(bytes_of(new));
    }
    for (item, new) in items.iter_mut().zip(new) {
        // SAFETY: the caller has promised the new fields, and the item is borrowed mutably.
        unsafe { Copier::<T, AllFields>::copy(new.as_ptr(), item) };
    }
}
