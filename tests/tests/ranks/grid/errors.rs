//! Bad input to a grid's calls. Every rank gets the same error, and no field changes.

use crate::common::*;
use mpi::topology::Color;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_ranks, site};

#[test]
fn ranks_that_differ_in_a_setting() {
    on_ranks(&[3], |world| {
        let usual = Grid::builder([6, 5], [1, 1]);
        for (odd, phrase) in [
            (
                Grid::builder([6, 4], [1, 1]),
                "cells: [6, 5] (ranks 0, 1), [6, 4] (rank 2)",
            ),
            (
                Grid::builder([6, 5], [1, 2]),
                "ghosts: [1, 1] (ranks 0, 1), [1, 2] (rank 2)",
            ),
            (
                usual.periodic([true, false]),
                "periodic axes: [false, false] (ranks 0, 1), [true, false]",
            ),
            (
                usual.ranks([1, 3]),
                "ranks along each axis: [0, 0] (ranks 0, 1), [1, 3] (rank 2)",
            ),
            (usual.ranks([5, 5]), "ranks along each axis"),
            (
                usual.without_corners(),
                "corners: with (ranks 0, 1), without (rank 2)",
            ),
        ] {
            let builder = if world.rank() == 2 { odd } else { usual };
            let grid = builder.build(world); // build
            same_error(
                world,
                grid,
                GridMismatch,
                &[&site!("Grid::build", "build"), phrase],
            );
        }

        fn build<const D: usize>(world: &impl Communicator) -> Result<(), mpi_derive_core::Error> {
            Grid::builder([4; D], [1; D]).build(world).map(drop)
        }
        let outcome = if world.rank() == 2 {
            build::<3>(world)
        } else {
            build::<2>(world)
        };
        same_error(world, outcome, GridMismatch, &["[4, 4, 4] (rank 2)"]);
    });
}

#[test]
fn ranks_that_do_not_fit_and_sizes_past_the_limits() {
    on_ranks(&[1, 4], |world| {
        let size = format!("can't multiply to the communicator's {}", world.size());
        for ranks in [[3, 0], [2, 1], [4, 2], [usize::MAX, 0], [1 << 32; 2]] {
            let grid = Grid::builder([8, 8], [1, 1]).ranks(ranks).build(world);
            same_error(world, grid, InvalidGrid, &[&format!("{ranks:?}"), &size]);
        }
        let (most, slice) = (isize::MAX as usize, "more than a slice can hold");
        for (cells, ghosts, phrase) in [
            ([1 << 32, 1 << 32], [0, 0], slice),
            ([usize::MAX, 0], [0, 0], slice),
            ([most, 1], [0, 0], slice),
            ([8, 8], [usize::MAX / 2 + 1, 1], slice),
            ([8, 8], [1 << 31, 1 << 31], slice),
            (
                [1, 8],
                [1 << 40, 1],
                "would repeat the cells [1, 8] more than 1048576 times",
            ),
        ] {
            let grid = Grid::builder(cells, ghosts)
                .periodic([true, false])
                .build(world);
            same_error(world, grid, TooManyItems, &[phrase]);
        }
    });
}

#[test]
fn arguments_that_do_not_fit_their_grid() {
    on_ranks(&[2], |world| {
        let build = |cells, ghosts| Grid::builder(cells, ghosts).build(world).unwrap();
        let (grid, other) = (build([4, 3], [1, 1]), build([4, 3], [0, 0]));
        let (field, mut changed) = ([1; 20], [0; 6]);
        // On rank 1 only, each of these lacks an item.
        let (short, short_len) = (&field[world.rank() as usize..], 6 - world.rank() as usize);

        let phrase = "rank 1 passes a field of 19 items, but its block with the ghosts has the shape [4, 5], which is 20";
        let copied = grid.copy_to(world, short, &other, &mut changed); // copy
        same_error(
            world,
            copied,
            LengthMismatch,
            &[&site!("Grid::copy_to", "copy"), phrase],
        );
        same_error(
            world,
            grid.gather_to(world, 0, short),
            LengthMismatch,
            &[phrase],
        );
        let copied = grid.copy_to(world, &field, &other, &mut changed[..short_len]);
        same_error(
            world,
            copied,
            LengthMismatch,
            &["rank 1 passes an `other_field` of 5 items"],
        );
        let scattered = other.scatter_from(world, 0, &[1; 12], &mut changed[..short_len]);
        same_error(
            world,
            scattered,
            LengthMismatch,
            &["rank 1 passes a field of 5 items"],
        );
        let scattered = other.scatter_from(world, 1, &[1; 13], &mut changed);
        let phrase =
            "rank 1 passes a `whole` of 13 items, but the grid has the cells [4, 3], which are 12";
        same_error(world, scattered, LengthMismatch, &[phrase]);

        let copied = grid.copy_to(world, &field, &build([3, 4], [0, 0]), &mut changed);
        let phrase = "the grid has the cells [4, 3], but the other grid has [3, 4]";
        same_error(world, copied, GridMismatch, &[phrase]);
        for root in [-1, 2] {
            same_error(
                world,
                grid.gather_to(world, root, &field),
                RankOutOfRange,
                &[],
            );
            let scattered = other.scatter_from(world, root, &[1; 12], &mut changed);
            same_error(world, scattered, RankOutOfRange, &[]);
        }
        same_error(
            world,
            grid.gather_to(world, world.rank(), &field),
            RootMismatch,
            &[],
        );
        assert_eq!(changed, [0; 6]);
    });
}

#[test]
fn ranks_that_pass_different_grids_or_another_communicator() {
    on_ranks(&[2], |world| {
        let grid = Grid::builder([4, 4], [0, 0]).build(world).unwrap();
        let turned = Grid::builder([4, 4], [0, 0])
            .ranks([1, 2])
            .build(world)
            .unwrap();
        let (field, mut changed) = ([1; 8], [0; 8]);

        let mixed = [&grid, &turned][world.rank() as usize];
        let phrase = "grid's ranks along each axis: [2, 1] (rank 0), [1, 2] (rank 1)";
        same_error(world, mixed.halo(world), GridMismatch, &[phrase]);
        same_error(
            world,
            mixed.gather_to(world, 0, &field),
            GridMismatch,
            &[phrase],
        );
        let scattered = mixed.scatter_from(world, 0, &[1; 16], &mut changed);
        same_error(world, scattered, GridMismatch, &[phrase]);
        let copied = grid.copy_to(world, &field, mixed, &mut changed);
        same_error(world, copied, GridMismatch, &["the other grid's", phrase]);
        let faces = grid.staggered([world.rank() == 1, false]);
        same_error(
            world,
            faces.halo(world),
            GridMismatch,
            &["staggering: [0, 0] (rank 0), [1, 0]"],
        );

        let split = |color, key| {
            world
                .split_by_color_with_key(Color::with_value(color), key)
                .unwrap()
        };
        for comm in [split(0, -world.rank()), split(world.rank(), 0)] {
            let phrases = ["passes a grid that was built on another communicator"];
            let theirs = Grid::builder([4, 4], [0, 0]).build(&comm).unwrap();
            same_error(&comm, grid.halo(&comm), GridMismatch, &phrases);
            same_error(world, theirs.halo(world), GridMismatch, &phrases);
            same_error(
                &comm,
                grid.gather_to(&comm, 0, &field),
                GridMismatch,
                &phrases,
            );
            let copied = grid.copy_to(world, &field, &theirs, &mut changed);
            same_error(world, copied, GridMismatch, &phrases);
        }
        assert_eq!(changed, [0; 8]);
    });
}
