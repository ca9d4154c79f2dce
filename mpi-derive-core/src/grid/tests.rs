//! The arithmetic of grids, for more ranks than a test can launch.

use super::blocks::Grid;
use super::ranks::choose;
use super::region::Region;
use super::schedule::{Tile, exchanges};
use super::settings::Settings;
use fastrand::Rng;
use std::array;
use std::collections::{BTreeMap, VecDeque};

/// A grid of these `cells` with random settings, as each of `size` ranks sees it.
fn draw<const D: usize>(rng: &mut Rng, cells: [usize; D], size: usize) -> Vec<Grid<D>> {
    let shape = array::from_fn(|_| rng.usize(1..100));
    let settings = Settings {
        cells,
        ghosts: array::from_fn(|_| [0, 1, 2, 5][rng.usize(..4)]),
        periodic: array::from_fn(|_| rng.bool()),
        ranks: choose(shape, [0; D], size).unwrap(),
        corners: rng.bool(),
        staggered: [0; D],
    };
    Vec::from_iter((0..size as i32).map(|rank| Grid::new(settings, rank, 0)))
}

#[test]
fn the_ranks_along_the_axes_give_the_least_area() {
    let mut rng = Rng::with_seed(1);
    for size in (1..=48).chain([64, 210]) {
        let cells: [usize; 3] = array::from_fn(|_| rng.usize(1..40));
        let wanted = array::from_fn(|_| [0, 0, 0, 1, 2][rng.usize(..5)]);
        let area = |ranks: &[usize; 3]| -> usize {
            let cuts =
                |axis: usize| (ranks[axis] - 1) * cells[(axis + 1) % 3] * cells[(axis + 2) % 3];
            (0..3).map(cuts).sum()
        };
        let pairs = Region([1..size + 1, 1..size + 1]).cells();
        let all = pairs.map(|[a, b]| [a, b, size / (a * b)]).filter(|ranks| {
            let is_wanted = |axis: usize| [0, ranks[axis]].contains(&wanted[axis]);
            ranks.iter().product::<usize>() == size && (0..3).all(is_wanted)
        });
        let best = all.max_by_key(|ranks| (usize::MAX - area(ranks), *ranks));
        assert_eq!(choose(cells, wanted, size), best);
    }
    assert_eq!(choose([1 << 10; 6], [0; 6], 1 << 30), Some([32; 6]));
    assert_eq!(choose([8, 8], [usize::MAX, 2], 2), None);
}

#[test]
fn both_ends_of_a_link_have_the_same_cells() {
    let mut rng = Rng::with_seed(2);
    for size in [12, 27, 30, 64, 100] {
        let cells: [usize; 3] = array::from_fn(|_| rng.usize(1..12));
        let grids = draw(&mut rng, cells, size);
        let ends = Vec::from_iter(grids.iter().map(Grid::ends));
        // The cell that the item at this index of a field stands for.
        let cell_at = |grid: &Grid<3>, index: usize| -> [usize; 3] {
            array::from_fn(|axis| {
                let place = index / grid.strides()[axis] % grid.shape()[axis];
                let cell = grid.own.0[axis].start + place + 5 * cells[axis];
                (cell - grid.settings.ghosts[axis]) % cells[axis]
            })
        };
        for [owner, holder] in Region::of([size; 2]).cells() {
            let sent = ends[owner][holder].0.iter();
            let ghosts = ends[holder][owner].1.iter();
            let sent = sent.map(|index| cell_at(&grids[owner], index));
            assert!(sent.eq(ghosts.map(|index| cell_at(&grids[holder], index))));
        }
    }
}

/// Plays a transfer in which no send completes before its receive is posted.
#[test]
fn a_transfer_moves_each_cell_once_and_never_deadlocks() {
    let mut rng = Rng::with_seed(3);
    for size in (1..=12).chain([30, 64]) {
        let cells: [usize; 3] = array::from_fn(|_| rng.usize(1..12));
        let (sources, mut targets) = (draw(&mut rng, cells, size), draw(&mut rng, cells, size));
        if size % 3 == 0 {
            targets = Vec::from_iter(targets.iter().map(|grid| grid.all_on(size as i32 / 2)));
        }
        let most = rng.usize(1..60);
        let mut ranks = Vec::from_iter(
            (0..size)
                .map(|rank| VecDeque::from_iter(exchanges(&sources[rank], &targets[rank], most))),
        );
        for list in ranks.iter().flatten().flatten() {
            assert!(list.iter().map(|(_, tile)| tile.len()).sum::<usize>() <= most);
        }

        let kept = |rank: usize| sources[rank].own.overlap(&targets[rank].own).cells();
        let mut owners = BTreeMap::from_iter(
            (0..size).flat_map(|rank| kept(rank).map(move |cell| (cell, rank as i32))),
        );
        // The place of the first tile that the current exchange of `rank` has for `peer`, in one of its two lists.
        let first =
            |ranks: &[VecDeque<[Vec<Tile<3>>; 2]>], rank: usize, list: usize, peer: usize| {
                let tiles: &Vec<_> = &ranks[rank].front()?[list];
                tiles.iter().position(|(other, _)| *other == peer as i32)
            };
        while ranks.iter().any(|left| !left.is_empty()) {
            let (from, to, sent, received) = (Region::of([size; 2]).cells())
                .find_map(|[from, to]| {
                    Some((
                        from,
                        to,
                        first(&ranks, from, 0, to)?,
                        first(&ranks, to, 1, from)?,
                    ))
                })
                .expect("some tile is under way at both ends");
            let (_, tile) = ranks[from][0][0].remove(sent);
            assert_eq!(tile, ranks[to][0][1].remove(received).1);
            for cell in tile.cells() {
                assert_eq!(sources[0].owner(cell), Some(from as i32));
                assert_eq!(owners.insert(cell, to as i32), None);
            }
            for rank in [from, to] {
                if ranks[rank][0].iter().all(Vec::is_empty) {
                    ranks[rank].pop_front();
                }
            }
        }
        let expected = Region::of(cells).cells();
        assert!(
            owners
                .into_iter()
                .eq(expected.map(|cell| (cell, targets[0].owner(cell).unwrap())))
        );
    }
}
