//! `Grid::halo`: the boxes of this rank's field that are linked with each rank.

use super::agreement::comparing;
use super::axis::{Piece, Start};
use super::blocks::Grid;
use super::region::{Region, index_of};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::halo::indices::Indices;
use crate::halo::methods::Halo;
use crate::halo::plan;
use crate::halo::subarray::Subarray;
use crate::runtime::active::Active;
use mpi::topology::Communicator;
use std::array;

impl<const D: usize> Grid<D> {
    /// The halo that links each ghost of a field with the cell that it mirrors. It is collective.
    ///
    /// The field is the halo's [one array](crate::manual::ghosts#one-array), so call
    /// [`update_in_place`](Halo::update_in_place). Ghosts past a wall, and those of an empty block, are never written.
    #[track_caller]
    pub fn halo(&self, comm: &(impl Communicator + ?Sized)) -> Result<Halo, Error> {
        let active = Active::enter("`Grid::halo`");
        let call = Call::<()>::new(&active, comm, None)?;
        let problem = self.communicator_problem(&call.comm);
        let neighbours = comparing(call, &[&self.settings], |call| {
            call.guard(|| {
                let ends = if problem.is_none() {
                    self.ends()
                } else {
                    Vec::new()
                };
                plan::known(call, self.field_len(), ends, problem)
            })
        });
        neighbours.map(Halo)
    }

    /// For each rank of the grid: the own cells that are its ghosts, and the places of this rank's ghosts of its cells.
    pub(super) fn ends(&self) -> Vec<(Indices, Indices)> {
        let owned = array::from_fn(|axis| self.axes[axis].pieces_owned_by(self.position[axis]));
        let owned = self.boxes(owned, |piece| [piece.owner, piece.holder]);
        let held = array::from_fn(|axis| self.axes[axis].pieces(self.position[axis]));
        let ghosts = self.boxes(held, |piece| [piece.holder, piece.owner]);
        owned.zip(ghosts).collect()
    }

    /// Makes a box of each choice of one of the `pieces` on each axis, and gives the boxes that are linked with each
    /// rank in turn. For a piece, `ends` gives its start in this rank's field, and its start in the other rank's.
    fn boxes(
        &self,
        pieces: [Vec<Piece>; D],
        ends: fn(Piece) -> [Start; 2],
    ) -> impl Iterator<Item = Indices> {
        let strides = self.strides();
        let mut by_rank = Vec::from_iter((0..self.size()).map(|_| Vec::new()));
        for choice in Region::of(pieces.each_ref().map(Vec::len)).cells() {
            let chosen: [Piece; D] = array::from_fn(|axis| pieces[axis][choice[axis]]);
            let axes_outside = chosen.iter().filter(|piece| piece.is_outside).count();
            if axes_outside == 1 || (axes_outside > 1 && self.settings.corners) {
                let starts = chosen.map(ends);
                let other = self.rank_at(starts.map(|[_, theirs]| theirs.block));
                let first = index_of(starts.map(|[own, _]| own.place), strides);
                let lens = chosen.map(|piece| piece.len);
                by_rank[other as usize].push(Subarray::new(first, &lens, &strides));
            }
        }
        by_rank.into_iter().map(Indices::of_subarrays)
    }
}
