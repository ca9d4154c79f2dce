//! `copy_to`, `gather_to` and `scatter_from`. The ranks must agree on the type, the grids and the root.

use super::blocks::Grid;
use super::transfer::{copy, gather};
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::layout::wire::{Whole, Wire};
use crate::runtime::active::Active;
use mpi::Rank;
use mpi::topology::Communicator;

impl<const D: usize> Grid<D> {
    /// Copies each own cell of `field` to its place in `other_field`, which is a field of `other`. It is collective.
    ///
    /// The grids must have the same cells, and may differ in all else. With other `ranks`, this is the transpose before
    /// an FFT along another axis. Ghosts, and a struct's fields with `#[mpi(skip)]`, stay as they are.
    #[track_caller]
    pub fn copy_to<T: Wire>(
        &self,
        comm: &(impl Communicator + ?Sized),
        field: &[T],
        other: &Self,
        other_field: &mut [T],
    ) -> Result<(), Error> {
        let active = Active::enter("`Grid::copy_to`");
        let call = Call::new(&active, comm, None)?;
        let (cells, other_cells) = (self.cells(), other.cells());
        let problem = (cells != other_cells).then(|| {
            let text =
                format!("the grid has the cells {cells:?}, but the other grid has {other_cells:?}");
            Problem::of_any_rank(ErrorKind::GridMismatch, text)
        });
        let problem = problem
            .or_else(|| self.field_problem(&call.comm, "a field", field.len()))
            .or_else(|| other.field_problem(&call.comm, "an `other_field`", other_field.len()));
        copy(call, (self, field), (other, other_field), problem)
    }

    /// Gives the `root` the own cells of all ranks' fields, as one array of the grid's [`cells`](Self::cells) with the
    /// last axis contiguous. The other ranks get `None`. It is collective.
    #[track_caller]
    pub fn gather_to<T: Whole>(
        &self,
        comm: &(impl Communicator + ?Sized),
        root: Rank,
        field: &[T],
    ) -> Result<Option<Vec<T>>, Error> {
        let active = Active::enter("`Grid::gather_to`");
        let call = Call::new(&active, comm, Some(root))?;
        let problem = self.field_problem(&call.comm, "a field", field.len());
        let whole = gather(call, (self, field), &self.all_on(root), problem)?;
        Ok(call.gets_result().then_some(whole))
    }

    /// The reverse of [`gather_to`](Self::gather_to): fills the own cells of each rank's `field` from the root's
    /// `whole`. The other ranks' `whole` is not read, and may be empty. It is collective.
    ///
    /// Ghosts, and a struct's fields with `#[mpi(skip)]`, stay as they are.
    #[track_caller]
    pub fn scatter_from<T: Wire>(
        &self,
        comm: &(impl Communicator + ?Sized),
        root: Rank,
        whole: &[T],
        field: &mut [T],
    ) -> Result<(), Error> {
        let active = Active::enter("`Grid::scatter_from`");
        let call = Call::new(&active, comm, Some(root))?;
        let on_root = self.all_on(root);
        let problem = (self.field_problem(&call.comm, "a field", field.len())).or_else(|| {
            (call.gets_result() && whole.len() != on_root.field_len()).then(|| {
                let text = format!(
                    "passes a `whole` of {} items, but the grid has the cells {:?}, which are {}",
                    whole.len(),
                    self.cells(),
                    on_root.field_len()
                );
                Problem::new(ErrorKind::LengthMismatch, text)
            })
        });
        copy(call, (&on_root, whole), (self, field), problem)
    }
}
