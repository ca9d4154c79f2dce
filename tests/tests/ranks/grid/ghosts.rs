//! A grid's blocks and its halo, against the coordinates of each cell.

use super::model::Model;
use crate::halo::in_place::agrees_in_place;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_each_carrier};
use std::array;

/// Checks the local answers and every exchange of a grid with random settings, which may be staggered.
pub fn has_its_ghosts<const D: usize>(
    comm: &SimpleCommunicator,
    rng: &mut Rng,
    cells: [usize; D],
    widest: usize,
) {
    let staggered = array::from_fn(|_| rng.u8(..4) == 0);
    let model = Model::draw(comm, rng, cells, widest).staggered(staggered);
    model.check_local_answers();
    let links = Vec::from_iter((0..comm.size()).map(|rank| model.links(rank)));
    let (mut halo, len) = (model.grid.halo(comm).unwrap(), model.grid.field_len());
    agrees_in_place(comm.rank(), &mut halo, len, &links);
}

#[test]
fn seeded_grids_of_one_to_four_axes() {
    fn draws<const D: usize>(world: &SimpleCommunicator, longest: usize, widest: usize) {
        let mut rng = Rng::with_seed(world.size() as u64 * 10 + D as u64);
        for _ in 0..10 {
            let cells = array::from_fn(|_| rng.usize(1..=longest));
            has_its_ghosts::<D>(world, &mut rng, cells, widest);
        }
    }

    on_each_carrier(&[1, 2, 3, 4, 5, 6, 7], |world| {
        draws::<1>(world, 12, 30);
        draws::<2>(world, 9, 11);
        draws::<3>(world, 6, 4);
        draws::<4>(world, 3, 2);
    });
}

#[test]
fn neighbours_of_other_shapes_long_faces_and_no_cells() {
    let body = |world: &SimpleCommunicator| {
        let mut rng = Rng::with_seed(1);
        for cells in [[6, 6, 8], [6, 6, 9], [4, 0, 3], [0; 3], [3, 40, 50]] {
            has_its_ghosts(world, &mut rng, cells, 2);
        }
    };
    on_each_carrier(&[1, 2, 4], body);
    Job::new(2).over_tcp().on_world(body);
}

#[test]
fn the_defaults_are_walls_corners_and_the_least_surface() {
    on_each_carrier(&[4, 6], |world| {
        let ranks = |cells: [usize; 2]| Grid::builder(cells, [1, 1]).build(world).unwrap().ranks();
        let size = world.size() as usize;
        assert_eq!(ranks([300, 200]), [size / 2, 2]);
        assert_eq!(
            [ranks([1000, 10]), ranks([10, 1000])],
            [[size, 1], [1, size]]
        );

        // Each rank has one cell. Rank 0 is in a corner of the grid.
        let grid = Grid::builder([size / 2, 2], [1, 1]).build(world).unwrap();
        let mut field = [-1; 9];
        field[4] = world.rank();
        grid.halo(world)
            .unwrap()
            .update_in_place(&mut field)
            .unwrap();
        assert!(world.rank() > 0 || field == [-1, -1, -1, -1, 0, 1, -1, 2, 3]);
    });
}

#[test]
fn cells_that_own_memory_or_have_a_length_known_at_run_time() {
    on_each_carrier(&[1, 3], |world| {
        let model = Model::draw(world, &mut Rng::with_seed(2), [5, 4], 2);
        let (mut halo, len) = (model.grid.halo(world).unwrap(), model.grid.field_len());
        let mut expected = Vec::from_iter((0..len).map(|index| (world.rank(), index)));
        let thrice =
            |field: &[(i32, usize)]| Vec::from_iter(field.iter().flat_map(|item| [*item; 3]));
        let (start, mut links) = (expected.clone(), model.links(world.rank()));
        links
            .iter()
            .for_each(|(place, link)| expected[*place] = *link);

        let (mut elements, mut flat) = (halo.expand(vec![3; len]).unwrap().0, thrice(&start));
        elements.update_in_place(&mut flat).unwrap();
        assert_eq!(flat, thrice(&expected));

        let names = Vec::from_iter(start.iter().map(|item| format!("{item:?}")));
        let mut ghosts = vec![String::new(); halo.ghost_count()];
        halo.update_values(&names, &mut ghosts).unwrap();
        links.sort_by_key(|(_, link)| format!("{link:?}"));
        ghosts.sort();
        assert!(
            ghosts
                .into_iter()
                .eq(links.iter().map(|(_, link)| format!("{link:?}")))
        );
    });
}
