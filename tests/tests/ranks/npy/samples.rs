//! The items and the checks that the tests of files share.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use std::fs;
use std::num::NonZero;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
pub enum Phase {
    Solid = 1,
    Liquid,
    Gas = 7,
}

/// An item with padding, and with a field of each kind that has invalid values.
#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
pub struct Atom {
    pub id: NonZero<u32>,
    pub pos: [f64; 3],
    pub is_fixed: bool,
    pub symbol: char,
    pub phase: Phase,
}

/// The dtype of an [`Atom`], and `atoms(len)`, which gives what [`atom`] does.
pub const ATOMS_IN_PYTHON: &str = "
ATOM = [('id', '<u4'), ('pos', '<f8', (3,)), ('is_fixed', '?'), ('symbol', '<U1'), ('phase', 'u1')]
def atoms(len):
    return np.array([(i + 1, [i, i / 2, -1], i % 2, 'Hé🦀'[i % 3], [1, 2, 7][i % 3]) for i in range(len)], ATOM)
";

pub fn atom(index: usize) -> Atom {
    Atom {
        id: NonZero::new(index as u32 + 1).unwrap(),
        pos: [index as f64, index as f64 / 2.0, -1.0],
        is_fixed: index % 2 == 1,
        symbol: ['H', 'é', '🦀'][index % 3],
        phase: [Phase::Solid, Phase::Liquid, Phase::Gas][index % 3],
    }
}

/// This rank's even share of a list of `total` items.
pub fn share<T>(comm: &SimpleCommunicator, total: usize, of: impl FnMut(usize) -> T) -> Vec<T> {
    (Offsets::even(total, comm.size()).range(comm.rank()))
        .map(of)
        .collect()
}

/// A field whose own cells are `of` their numbers in the whole array, and whose ghosts are `ghost`.
pub fn field_of<T: Clone, const D: usize>(
    grid: &Grid<D>,
    ghost: T,
    of: impl Fn(usize) -> T,
) -> Vec<T> {
    let (mut field, cells) = (vec![ghost; grid.field_len()], grid.cells());
    for (index, cell) in grid.owned() {
        field[index] = of((0..D).fold(0, |number, axis| number * cells[axis] + cell[axis]));
    }
    field
}

/// The sorted names of all that is in a `folder`, hidden ones too. No rank returns before all have looked.
pub fn listing(comm: &SimpleCommunicator, folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(
        entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()),
    );
    names.sort();
    comm.checked_barrier().unwrap();
    names
}

/// Runs `work` on the first rank, while the others wait.
pub fn on_first_rank(comm: &SimpleCommunicator, work: impl FnOnce()) {
    comm.checked_barrier().unwrap();
    if comm.rank() == 0 {
        work();
    }
    comm.checked_barrier().unwrap();
}
