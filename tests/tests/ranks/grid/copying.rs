//! `copy_to`, `gather_to` and `scatter_from`, against the coordinates of each cell.

use super::model::{Model, places};
use crate::common::*;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_ranks};
use std::array;
use std::fmt::Debug;

/// A field with `own` of each own cell's place in the whole grid, and with `ghost` everywhere else.
fn field<T: Clone, const D: usize>(
    model: &Model<D>,
    own: impl Fn(usize) -> T,
    ghost: &T,
) -> Vec<T> {
    let number =
        |cell: [usize; D]| (0..D).fold(0, |number, axis| number * model.cells[axis] + cell[axis]);
    let item = |cell: Option<_>| cell.map_or_else(|| ghost.clone(), |cell| own(number(cell)));
    model.own_cells().map(item).collect()
}

/// Checks the calls that change a field. `of` gives a cell's value, with the skipped fields of the sender or, if its
/// flag is set, of the receiver.
fn changes<T: Wire + Clone + PartialEq + Debug, const D: usize>(
    comm: &SimpleCommunicator,
    [source, target]: [&Model<D>; 2],
    root: i32,
    of: impl Fn(usize, bool) -> T,
) {
    let (len, blank) = (places(source.cells).count(), of(1 << 25, true));
    let sent = field(source, |number| of(number, false), &of(1 << 26, false));
    let expected = field(target, |number| of(number, true), &blank);

    let mut changed = vec![blank.clone(); expected.len()];
    (source.grid)
        .copy_to(comm, &sent, &target.grid, &mut changed)
        .unwrap();
    assert!(changed == expected);

    let whole_len = if comm.rank() == root { len } else { 1 };
    let whole = Vec::from_iter((0..whole_len).map(|number| of(number, false)));
    changed.fill(blank);
    (target.grid)
        .scatter_from(comm, root, &whole, &mut changed)
        .unwrap();
    assert!(changed == expected);
}

/// Copies, scatters and gathers between two random grids of these `cells`, of which one may be staggered.
pub fn copies<const D: usize>(comm: &SimpleCommunicator, rng: &mut Rng, cells: [usize; D]) {
    let staggered = array::from_fn(|_| rng.u8(..4) == 0);
    let source = Model::draw(comm, rng, cells, 2).staggered(staggered);
    let (target, root) = (
        Model::draw(comm, rng, source.cells, 2),
        rng.i32(0..comm.size()),
    );
    changes(comm, [&source, &target], root, |number, _| number as u32);
    changes(comm, [&target, &source], root, |number, is_received| {
        FirstSkipped::of(1, number).on(is_received.into(), 0)
    });

    let of = |number: usize| Padded::of(1, number);
    let whole = (source.grid).gather_to(comm, root, &field(&source, of, &Padded::default()));
    let expected = || Vec::from_iter((0..places(source.cells).count()).map(of));
    assert!(whole.unwrap() == (comm.rank() == root).then(expected));
}

#[test]
fn seeded_grids_of_one_to_four_axes() {
    fn draws<const D: usize>(world: &SimpleCommunicator, longest: usize) {
        let mut rng = Rng::with_seed(world.size() as u64 * 10 + D as u64);
        for _ in 0..6 {
            let cells = array::from_fn(|_| rng.usize(1..=longest));
            copies::<D>(world, &mut rng, cells);
        }
    }

    on_ranks(&[1, 2, 3, 4, 5, 6, 7], |world| {
        draws::<1>(world, 20);
        draws::<2>(world, 12);
        draws::<3>(world, 7);
        draws::<4>(world, 4);
    });
}

#[test]
fn blocks_of_many_tiles_and_of_no_cells() {
    let body = |world: &SimpleCommunicator| {
        let mut rng = Rng::with_seed(1);
        copies(world, &mut rng, [400_001]);
        copies(world, &mut rng, [37, 61, 67]);
        copies(world, &mut rng, [5, 0]);
    };
    on_ranks(&[1, 3], body);
    Job::new(2).over_tcp().on_world(body);
}

#[test]
fn cells_that_own_memory_or_have_no_bytes() {
    on_ranks(&[1, 2], |world| {
        let mut rng = Rng::with_seed(2);
        let [source, target] = [(); 2].map(|()| Model::draw(world, &mut rng, [3, 2], 1));
        changes(world, [&source, &target], 0, |number, is_received| {
            let mut item = Partial::of(1, number);
            item.name = is_received.to_string();
            item
        });
        changes(world, [&source, &target], 0, |_, _| ());
        let whole = (source.grid).gather_to(world, 0, &field(&source, |_| (), &()));
        assert_eq!(whole.unwrap(), (world.rank() == 0).then(|| vec![(); 6]));
    });
}

#[test]
fn cells_that_are_larger_than_a_tile() {
    on_ranks(&[2], |world| {
        let grid = Grid::builder([4], [0]).build(world).unwrap();
        // In a debug build, `vec!` of such cells would overflow the test's stack.
        let mut bytes = vec![0_u8; 2 * 530_000];
        let field = bytes.as_chunks_mut::<530_000>().0;
        grid.owned()
            .for_each(|(index, [x])| field[index].fill(x as u8));
        let whole = grid.gather_to(world, 1, field).unwrap().unwrap_or_default();
        assert_eq!(whole.len(), 4 * world.rank() as usize);
        assert!(
            (0..)
                .zip(&whole)
                .all(|(x, cell)| cell.iter().all(|byte| *byte == x))
        );
    });
}
