//! The calls on one array of owned items and ghosts, against a serial model.

use super::exchanges::{Atom, Position, atom};
use crate::common::*;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_each_carrier, site};

/// A ghost's place in its rank's array, and the rank and the index of its owner.
pub type Placed = (usize, (i32, usize));

/// Checks every call in place of a halo whose array has `len` items. `all` has each rank's ghosts, in their order.
pub fn agrees_in_place(rank: i32, halo: &mut Halo, len: usize, all: &[Vec<Placed>]) {
    let (start, links) = (
        Vec::from_iter((0..len).map(|index| atom(rank, index))),
        &all[rank as usize],
    );
    assert_eq!(halo.ghost_count(), links.len());
    let after = |change: fn(&mut Atom, Atom)| {
        let mut items = start.clone();
        for (place, (owner, index)) in links {
            change(&mut items[*place], atom(*owner, *index));
        }
        items
    };

    let mut items = start.clone();
    halo.update_view_in_place(Position, &mut items).unwrap();
    assert!(items == after(|ghost, owner| ghost.pos = owner.pos));
    halo.update_in_place(&mut items).unwrap();
    let all_fields = |ghost: &mut Atom, owner: Atom| {
        (ghost.pos, ghost.tag, ghost.trail) = (owner.pos, owner.tag, owner.trail);
    };
    assert!(items == after(all_fields));

    // These items have no holes, so their runs are copied whole.
    let positions = |items: &[Atom]| Vec::from_iter(items.iter().map(|item| item.pos));
    let mut dense = positions(&start);
    halo.update_in_place(&mut dense).unwrap();
    assert!(dense == positions(&items));

    let mut items = start.clone();
    let exchange = halo.forward(&items[..halo.owned_len()], |item| item.trail);
    (exchange.unwrap())
        .wait_in_place(&mut items, |ghost, trail| ghost.trail = trail)
        .unwrap();
    assert!(items == after(|ghost, owner| ghost.trail = owner.trail));

    let (mut items, mut expected) = (start.clone(), start);
    for (holder, links) in (0..).zip(all) {
        for (place, (_, index)) in links.iter().filter(|(_, link)| link.0 == rank) {
            expected[*index].combine(&atom(holder, *place));
        }
    }
    halo.reduce_in_place(&mut items).unwrap();
    assert!(items == expected);
}

/// Each rank's number of items, and its ghosts at random places or, if `follow`, after its owned items.
fn draw(rng: &mut Rng, ranks: i32, most: usize, follow: bool) -> (Vec<usize>, Vec<Vec<Placed>>) {
    let mut of_one_rank = |_| {
        let (owned, ghosts) = (rng.usize(1..most), rng.usize(..most));
        let mut indices = Vec::from_iter(0..owned + ghosts);
        if !follow {
            rng.shuffle(&mut indices);
        }
        (indices[..owned].to_vec(), indices[owned..].to_vec())
    };
    let arrays = Vec::from_iter((0..ranks).map(&mut of_one_rank));
    let mut link = |place: &usize| {
        let owner = rng.i32(0..ranks);
        let index = rng.choice(&arrays[owner as usize].0).unwrap();
        (*place, (owner, *index))
    };
    let links = arrays
        .iter()
        .map(|(_, ghosts)| ghosts.iter().map(&mut link).collect());
    let lens = arrays
        .iter()
        .map(|(owned, ghosts)| owned.len() + ghosts.len());
    (lens.collect(), links.collect())
}

#[test]
fn random_graphs() {
    on_each_carrier(&[1, 2, 3, 4, 7], |world| {
        let (rank, own) = (world.rank(), world.rank() as usize);
        for (seed, most) in [(1, 3), (2, 12), (3, 5000)] {
            let mut rng = Rng::with_seed(seed);
            let (lens, all) = draw(&mut rng, world.size(), most, true);
            let links = all[own].iter().map(|(_, link)| *link);
            let mut halo = Halo::wanting(world, lens[own] - links.len(), links).unwrap();
            agrees_in_place(rank, &mut halo, lens[own], &all);

            let (lens, all) = draw(&mut rng, world.size(), most, false);
            let mut halo = Halo::wanting_at(world, lens[own], all[own].clone()).unwrap();
            agrees_in_place(rank, &mut halo, lens[own], &all);

            // The calls with two slices have the ghosts in the order of the links.
            let mut items = Vec::from_iter((0..lens[own]).map(|index| (rank, index)));
            let mut ghosts = vec![(-1, 0); halo.ghost_count()];
            halo.update(&items, &mut ghosts).unwrap();
            assert!(ghosts.iter().eq(all[own].iter().map(|(_, link)| link)));
            let exchange = halo.backward(&ghosts, |ghost| *ghost).unwrap();
            let is_its_ghost = |item: &mut (i32, usize), ghost| assert_eq!(*item, ghost);
            exchange.wait_in_place(&mut items, is_its_ghost).unwrap();
        }
    });
}

/// Items 1 and 2 of four are this rank's. Items 0 and 3 are the ghosts of the nearest ones on a ring.
fn ring(world: &SimpleCommunicator) -> Halo {
    let step = |by: i32| (world.rank() + by).rem_euclid(world.size());
    Halo::wanting_at(world, 4, [(0, (step(-1), 2)), (3, (step(1), 1))]).unwrap()
}

#[test]
fn the_elements_of_placed_ghosts_have_places_too() {
    on_each_carrier(&[1, 2, 3], |world| {
        let (mut halo, rank) = (ring(world), world.rank());
        let error = halo.expand([0, 1, 2, 1]).unwrap_err();
        let phrase = "passes the length 0 for its ghost at 0, whose owner has 2";
        assert!(error.to_string().contains(phrase), "{error}");

        let (mut elements, ghost_lens) = halo.expand([2, 1, 2, 1]).unwrap();
        let of = |by: i32| 10 * (rank + by).rem_euclid(world.size());
        let mut flat = [-1, -1, of(0), of(0) + 1, of(0) + 2, -1];
        elements.update_in_place(&mut flat).unwrap();
        assert_eq!(
            flat,
            [of(-1) + 1, of(-1) + 2, of(0), of(0) + 1, of(0) + 2, of(1)]
        );
        assert_eq!(ghost_lens, [2, 1]);
    });
}

#[test]
fn bad_places_are_errors_on_every_rank() {
    on_each_carrier(&[3], |world| {
        let fails = |links: &[Placed], kind, phrase: &str| {
            let good = [(0, (1, 1))];
            let links = if world.rank() == 2 { links } else { &good };
            let halo = Halo::wanting_at(world, 4, links.iter().copied()); // places
            let site = site!("Halo::wanting_at", "places");
            same_error(world, halo, kind, &[&site, phrase]);
        };
        let phrase = "rank 2 has 4 items, but puts the ghost of its link 1 at 4";
        fails(&[(0, (1, 1)), (4, (1, 1))], IndexOutOfRange, phrase);
        let phrase = "rank 2 puts the ghosts of its links 0 and 2 both at 3";
        fails(
            &[(3, (1, 1)), (0, (1, 1)), (3, (0, 2))],
            InvalidGhost,
            phrase,
        );
        let phrase = "rank 1 has a ghost at 0, but link 0 of rank 2 is (1, 0)";
        fails(&[(0, (1, 0))], InvalidGhost, phrase);
        fails(&[(3, (2, 3))], InvalidGhost, "rank 2 has a ghost at 3");
        fails(&[(0, (1, 4))], IndexOutOfRange, "rank 1 has 4 items");
        fails(&[(0, (3, 1))], RankOutOfRange, "out of range for 3 ranks");
    });
}

#[test]
fn an_array_of_the_wrong_length_changes_nothing() {
    on_each_carrier(&[2], |world| {
        let (rank, other) = (world.rank(), 1 - world.rank());
        let following = Halo::wanting(world, 3, [(other, 1)]).unwrap();
        for (mut halo, phrase) in [
            (
                ring(world),
                "passes 5 items with their ghosts, but its halo has 4",
            ),
            (
                following,
                "passes 5 items, but its halo has 3 owned items and 1 ghosts",
            ),
        ] {
            let start = vec![Sum(rank + 1); 4 + rank as usize];
            let mut items = start.clone();
            let updated = halo.update_in_place(&mut items);
            same_error(world, updated, LengthMismatch, &["rank 1", phrase]);
            let reduced = halo.reduce_in_place(&mut items);
            same_error(world, reduced, LengthMismatch, &["rank 1", phrase]);
            assert_eq!(items, start);

            let exchange = halo.forward(&start[..halo.owned_len()], |item| *item);
            let waited = (exchange.unwrap()).wait_in_place(&mut items, |ghost, item| *ghost = item);
            assert_eq!(waited.is_err(), rank == 1);
            assert_eq!(items == start, rank == 1);
            halo.update_in_place(&mut items[..4]).unwrap();
            assert_eq!(items[3], Sum(other + 1));
        }
    });
}
