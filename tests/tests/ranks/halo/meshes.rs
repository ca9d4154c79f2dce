//! Labelled links, several values per item, and ghosts that own memory.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_core::{Error, ErrorKind};
use mpi_derive_tests::{RANK_COUNTS, on_any_nodes, on_each_carrier};
use serde::{Deserialize, Serialize, Serializer};

const OWNED: usize = 40;

/// Seeded links to any rank, with repeats. Rank 2 has none.
fn links(rank: i32, size: i32) -> Vec<(i32, usize)> {
    let mut random = fastrand::Rng::with_seed(rank as u64);
    let count = if rank == 2 { 0 } else { 25 };
    (0..count)
        .map(|_| (random.i32(0..size), random.usize(..OWNED)))
        .collect()
}

fn ring(world: &SimpleCommunicator) -> Halo {
    Halo::wanting(world, 2, [((world.rank() + 1) % world.size(), 1)]).unwrap()
}

#[track_caller]
fn fails<T>(result: Result<T, Error>, kind: ErrorKind, phrase: &str) {
    let error = result.err().unwrap();
    assert!(
        error.kind() == kind && error.to_string().contains(phrase),
        "{error:?}"
    );
}

/// The manual's recipe, on a ring of cells whose two ends are one vertex.
#[test]
fn a_vertex_that_one_rank_has_twice() {
    on_each_carrier(&[1, 2, 3], |world| {
        let (rank, size) = (world.rank(), world.size());
        let ids = [0, 1, 2, 1, 3].map(|place| (3 * rank + place) % (3 * size));
        let owners = world.locate(&ids, &ids).unwrap().into_iter().flatten();
        let (shared, links): (Vec<usize>, Vec<_>) = owners
            .enumerate()
            .filter(|(vertex, link)| *link != (world.rank(), *vertex))
            .unzip();
        let mut halo = Halo::wanting(world, ids.len(), links).unwrap();

        // Every copy of a vertex gets the number of its copies on all ranks.
        let (mut copies, mut ghosts) = ([Sum(1); 5], vec![Sum(1); halo.ghost_count()]);
        halo.reduce(&mut copies, &ghosts).unwrap();
        halo.update(&copies, &mut ghosts).unwrap();
        for (vertex, value) in shared.into_iter().zip(ghosts) {
            copies[vertex] = value;
        }
        assert_eq!(copies, [2, 2, 1, 2, 2].map(Sum));
    });
}

#[test]
fn each_ghost_gets_its_links_label() {
    on_each_carrier(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        let labelled = |from: i32| {
            (0_u8..)
                .zip(links(from, size))
                .map(move |(number, (to, index))| (to, index, (number, from)))
        };
        let (mut halo, labels) = Halo::offering_with(world, OWNED, labelled(rank)).unwrap();
        let mut ghosts = vec![0; halo.ghost_count()];
        halo.update(&Vec::from_iter(0..halo.owned_len()), &mut ghosts)
            .unwrap();
        let serial = (0..size).flat_map(labelled).filter(|link| link.0 == rank);
        assert_eq!(
            (ghosts, labels),
            serial.map(|(_, index, label)| (index, label)).unzip()
        );

        let past_the_end = Halo::offering_with(world, 1, [(0, 1, 0.5)]);
        same_error(world, past_the_end, ErrorKind::IndexOutOfRange, &["link 0"]);
    });
}

/// Each item has up to 4 times `scale` elements, and some have none.
pub fn expands(world: &SimpleCommunicator, scale: usize) {
    let (rank, size) = (world.rank(), world.size());
    let elements = |(owner, index): (i32, usize)| {
        let len = (owner as usize + index) % 5 * scale;
        Vec::from_iter((0..len).map(|place| (place + 7 * index) as f64 + f64::from(owner) / 8.0))
    };
    let own = || (0..OWNED).map(|index| elements((rank, index)));
    let mut items = Halo::wanting(world, OWNED, links(rank, size)).unwrap();
    let (mut halo, lens) = items.expand(own().map(|item| item.len())).unwrap();
    drop(items);

    let (mut owned, mut ghosts) = (
        Vec::from_iter(own().flatten()),
        vec![0.0; halo.ghost_count()],
    );
    halo.update(&owned, &mut ghosts).unwrap();
    let mirrored = Vec::from_iter(links(rank, size).into_iter().map(elements));
    assert!(ghosts == mirrored.concat() && lens.into_iter().eq(mirrored.iter().map(Vec::len)));

    halo.reduce(Sum::from_mut_slice(&mut owned), Sum::from_slice(&ghosts))
        .unwrap();
    let copies = |index| {
        (0..size)
            .flat_map(|from| links(from, size))
            .filter(|link| *link == (rank, index))
            .count()
    };
    let summed = own().enumerate().flat_map(|(index, item)| {
        let copies = 1.0 + copies(index) as f64;
        item.into_iter().map(move |element| element * copies)
    });
    assert!(owned.into_iter().eq(summed));
}

#[test]
fn an_expanded_halo_moves_each_items_elements() {
    for ranks in RANK_COUNTS {
        on_any_nodes(ranks, |world| {
            [0, 1, 300, 3000]
                .into_iter()
                .for_each(|scale| expands(world, scale))
        });
    }
    on_each_carrier(&[2], |world| {
        let mut halo = ring(world);
        // Halos of halos.
        for _ in 0..300 {
            halo = halo.expand([1, 1]).unwrap().0;
        }
        let mut ghost = [0];
        halo.update(&[-1, world.rank()], &mut ghost).unwrap();
        assert_eq!(ghost, [1 - world.rank()]);
    });
}

#[test]
fn a_bad_expansion_leaves_the_halo_working() {
    on_each_carrier(&[2], |world| {
        let (mut halo, rank) = (ring(world), world.rank());
        fails(
            halo.expand(vec![1; 2 + rank as usize]),
            ErrorKind::LengthMismatch,
            "rank 1 passes",
        );
        fails(
            halo.expand(std::iter::repeat(1)),
            ErrorKind::LengthMismatch,
            "`expand`",
        );
        fails(
            halo.expand([usize::MAX; 2]),
            ErrorKind::TooManyItems,
            "add up to",
        );
        let mixed = match rank {
            0 => halo.expand([1, 1]).map(drop),
            _ => halo.update(&[1_usize, 1], &mut [0]),
        };
        same_error(
            world,
            mixed,
            ErrorKind::MethodMismatch,
            &["`expand`", "`update`"],
        );
        let (mut elements, lens) = halo.expand([1, 2]).unwrap();
        let mut ghosts = [0; 2];
        elements.update(&[9, rank, 5], &mut ghosts).unwrap();
        assert_eq!((ghosts, lens), ([1 - rank, 5], vec![2]));
    });
}

#[test]
fn ghosts_that_own_memory() {
    for ranks in RANK_COUNTS {
        on_any_nodes(ranks, |world| {
            let (rank, size) = (world.rank(), world.size());
            let mut halo = Halo::wanting(world, OWNED, links(rank, size)).unwrap();
            let mut ghosts = vec![(String::new(), vec![9]); halo.ghost_count()];
            for scale in [0, 1, 500] {
                let cell = |(owner, index): (i32, usize)| {
                    (format!("{owner}: {index}"), vec![owner; index * scale])
                };
                halo.update_values(
                    &Vec::from_iter((0..OWNED).map(|index| cell((rank, index)))),
                    &mut ghosts,
                )
                .unwrap();
                assert!(ghosts == Vec::from_iter(links(rank, size).into_iter().map(cell)));
            }
        });
    }
}

#[test]
fn a_bad_value_changes_no_ghost() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Odd(#[serde(serialize_with = "only_odd")] i32);

    fn only_odd<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
        match number % 2 {
            0 => Err(serde::ser::Error::custom("it is even")),
            _ => number.serialize(serializer),
        }
    }

    on_each_carrier(&[2], |world| {
        let (mut halo, rank, mut ghost) = (ring(world), world.rank(), [Odd(9)]);
        let even = halo.update_values(&[Odd(1), Odd(rank + 1)], &mut ghost);
        same_error(
            world,
            even,
            ErrorKind::Encoding,
            &["rank 1", "item 1", "it is even"],
        );
        let short = halo.update_values(&[Odd(1), Odd(3)][rank as usize..], &mut ghost);
        fails(short, ErrorKind::LengthMismatch, "rank 1 passes");
        let mixed = match rank {
            0 => halo.update_values(&[Odd(1), Odd(3)], &mut ghost),
            _ => halo.update_values(&[vec![1; 100_000], vec![2; 100_000]], &mut [vec![]]),
        };
        same_error(
            world,
            mixed,
            ErrorKind::TypeMismatch,
            &["disagree on the type:"],
        );
        assert_eq!(ghost, [Odd(9)]);
        halo.update_values(&[Odd(0), Odd(3)], &mut ghost).unwrap();
        assert_eq!(ghost, [Odd(3)]);
    });
}

#[test]
fn a_mismatch_says_what_differs() {
    #[derive(Clone, Copy, Default, Equivalence, Serialize, Deserialize)]
    #[mpi(view(Left(left)), view(Right(right)))]
    struct Pair {
        left: u32,
        right: u32,
    }

    on_each_carrier(&[2], |world| {
        let (mut halo, owned, mut ghost) = (ring(world), [Pair::default(); 2], [Pair::default()]);
        for aspect in ["view", "type", "method"] {
            let result = match (world.rank(), aspect) {
                (0, "view") => halo.update_view(Left, &owned, &mut ghost),
                (0, _) => halo.update(&owned, &mut ghost),
                (_, "view") => halo.update_view(Right, &owned, &mut ghost),
                (_, "type") => halo.update(&[0_u64; 2], &mut [0]),
                _ => halo
                    .forward(&owned, |pair| *pair)
                    .unwrap()
                    .wait(&mut ghost, |_, _| ()),
            };
            let (kind, phrase) = match aspect {
                "view" => (ErrorKind::TypeMismatch, "Pair` through `"),
                "type" => (ErrorKind::TypeMismatch, "disagree on the type:"),
                _ => (ErrorKind::MethodMismatch, "disagree on the method:"),
            };
            same_error(world, result, kind, &[phrase, "meshes.rs:"]);
        }
        let result = match world.rank() {
            0 => halo.update(&owned, &mut ghost),
            _ => halo.update_values(&owned, &mut ghost),
        };
        same_error(
            world,
            result,
            ErrorKind::MethodMismatch,
            &["disagree on the method:"],
        );
    });
}

#[test]
fn a_mismatch_on_long_links_changes_no_ghost() {
    on_each_carrier(&[2], |world| {
        const LEN: usize = 50_000;
        // A rank's links to itself take a way of their own.
        for own_links in [0, LEN / 2] {
            let owner = |index: usize| world.rank() ^ i32::from(index >= own_links);
            let mut halo =
                Halo::wanting(world, LEN, (0..LEN).map(|index| (owner(index), index))).unwrap();
            let (mut ghosts, mut others) = (vec![0_u64; LEN], vec![0_i64; LEN]);
            let result = match world.rank() {
                0 => halo.update(&vec![1; LEN], &mut ghosts),
                _ => halo.update(&vec![1; LEN], &mut others),
            };
            same_error(world, result, ErrorKind::TypeMismatch, &[]);
            let short = halo.update(&vec![1; LEN - world.rank() as usize], &mut ghosts);
            fails(short, ErrorKind::LengthMismatch, "rank 1 passes");
            assert!(ghosts == [0; LEN] && others == [0; LEN]);
            halo.update(&vec![1; LEN], &mut ghosts).unwrap();
            assert!(ghosts == [1; LEN]);
        }
    });
}
