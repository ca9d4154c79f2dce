//! `Halo`, against a serial model.

use crate::common::*;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::{self, *};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_each_carrier};

#[derive(Clone, Debug, Default, PartialEq, Equivalence, Reduce)]
#[mpi(view(Position(pos), Tag(tag)))]
pub struct Atom {
    #[reduce(skip)]
    pub pos: [f64; 3],
    #[reduce(skip)]
    pub tag: [u8; 24],
    pub trail: Trail,
    #[mpi(skip)]
    pub neighbours: Vec<usize>,
}

/// A polynomial hash of a sequence, so that any change of order shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Equivalence, Reduce)]
#[reduce(with = follow)]
pub struct Trail(u64, u64);

fn follow(a: Trail, b: Trail) -> Trail {
    Trail(
        a.0.wrapping_mul(b.1).wrapping_add(b.0),
        a.1.wrapping_mul(b.1),
    )
}

pub fn atom(rank: i32, index: usize) -> Atom {
    Atom {
        pos: [rank.into(), index as f64, 0.5],
        tag: [index as u8; 24],
        trail: Trail(1000 * rank as u64 + index as u64, 1_000_003),
        neighbours: vec![index],
    }
}

/// Checks every exchange of a halo whose ghosts on each rank mirror `sources`.
fn agrees(
    world: &SimpleCommunicator,
    mut halo: Halo,
    owned_len: usize,
    sources: &[Vec<(i32, usize)>],
) {
    let rank = world.rank();
    let (own, mirrored) = (
        Vec::from_iter((0..owned_len).map(|index| atom(rank, index))),
        &sources[rank as usize],
    );
    // What a ghost holds of its own.
    let blank = |rank: i32, place: usize| atom(rank + 50, place);
    let blanks = Vec::from_iter((0..halo.ghost_count()).map(|place| blank(rank, place)));
    let after = |change: fn(Atom, Atom) -> Atom| {
        Vec::from_iter(
            mirrored
                .iter()
                .zip(&blanks)
                .map(|((rank, index), ghost)| change(ghost.clone(), atom(*rank, *index))),
        )
    };

    let mut ghosts = blanks.clone();
    halo.update_view(Position, &own, &mut ghosts).unwrap();
    assert!(
        ghosts
            == after(|ghost, owner| Atom {
                pos: owner.pos,
                ..ghost
            })
    );
    halo.update(&own, &mut ghosts).unwrap();
    assert!(
        ghosts
            == after(|ghost, owner| Atom {
                neighbours: ghost.neighbours,
                ..owner
            })
    );
    let mut names = vec![String::new(); mirrored.len()];
    let exchange = halo
        .forward(&own, |atom| (atom.pos[0] as i32, atom.neighbours[0]))
        .unwrap();
    exchange
        .wait(&mut names, |name, part| *name = format!("{part:?}"))
        .unwrap();
    assert!(
        names
            .into_iter()
            .eq(mirrored.iter().map(|link| format!("{link:?}")))
    );

    let (mut expected, mut order) = (own.clone(), vec![vec![]; owned_len]);
    for (holder, links) in (0..).zip(sources) {
        for (place, (_, index)) in links.iter().enumerate().filter(|(_, link)| link.0 == rank) {
            expected[*index].combine(&blank(holder, place));
            order[*index].push(blank(holder, place).trail);
        }
    }
    let (mut reduced, mut arrived) = (own, vec![vec![]; owned_len]);
    halo.reduce(&mut reduced, &blanks).unwrap();
    halo.backward(&blanks, |ghost| ghost.trail)
        .unwrap()
        .wait(&mut arrived, Vec::push)
        .unwrap();
    assert!(reduced == expected && arrived == order);
}

#[test]
fn random_graphs() {
    on_each_carrier(&[1, 2, 3, 4, 5, 6, 7], |world| {
        let (rank, size) = (world.rank() as usize, world.size());
        for (seed, most) in [(1, 3), (2, 12), (3, 3000)] {
            let mut rng = fastrand::Rng::with_seed(seed);
            let lens = Vec::from_iter((0..size).map(|_| rng.usize(1..40)));
            let mut draw = |index_on: &dyn Fn(i32, i32) -> i32| {
                let mut of = |own: i32| {
                    let others = Vec::from_iter((0..rng.usize(..most)).map(|_| rng.i32(0..size)));
                    Vec::from_iter(
                        others
                            .into_iter()
                            .map(|other| (other, rng.usize(..lens[index_on(own, other) as usize]))),
                    )
                };
                Vec::from_iter((0..size).map(&mut of))
            };

            let wanted = draw(&|_, other| other);
            agrees(
                world,
                Halo::wanting(world, lens[rank], wanted[rank].clone()).unwrap(),
                lens[rank],
                &wanted,
            );

            let offered = draw(&|own, _| own);
            let sources = |holder: i32| {
                let links = (0..)
                    .zip(&offered)
                    .flat_map(|(owner, links)| links.iter().map(move |link| (owner, *link)));
                Vec::from_iter(
                    links
                        .filter(|(_, link)| link.0 == holder)
                        .map(|(owner, link)| (owner, link.1)),
                )
            };
            let halo = Halo::offering(world, lens[rank], offered[rank].clone()).unwrap();
            agrees(
                world,
                halo,
                lens[rank],
                &Vec::from_iter((0..size).map(sources)),
            );
        }
    });
}

#[test]
fn messages_of_any_length() {
    on_each_carrier(&[2], |world| {
        let item = |rank: i32, index: usize| (index % 251) as u8 + rank as u8;
        let (rank, other) = (world.rank(), 1 - world.rank());
        let owned = Vec::from_iter((0..34_000).map(|index| item(rank, index)));
        // With the header and the preamble, on and beside each multiple of 2 KiB.
        for len in
            (1..=16).flat_map(|units| [473, 472, 471, 17, 16, 15].map(|less| units * 2048 - less))
        {
            let links = (0..len).map(|index| (other, index));
            let mut halo = Halo::wanting(world, owned.len(), links).unwrap();
            let mut ghosts = vec![0; len];
            for _ in 0..2 {
                halo.update(&owned, &mut ghosts).unwrap();
                assert!(
                    ghosts
                        .iter()
                        .copied()
                        .eq((0..len).map(|at| item(other, at)))
                );
                ghosts.fill(0);
            }
        }
    });
}

#[test]
fn fields_in_more_runs_than_are_unrolled() {
    on_each_carrier(&[2], |world| {
        let (rank, other) = (world.rank(), 1 - world.rank());
        let mut ghosts = [Partial::of(rank, 1)];
        Halo::wanting(world, 1, [(other, 0)])
            .unwrap()
            .update(&[Partial::of(rank, 5)], &mut ghosts)
            .unwrap();
        assert_eq!(
            ghosts,
            [Partial {
                owner: other,
                ..Partial::of(other, 5).on(rank, 5)
            }]
        );
    });
}

#[test]
fn links_out_of_range() {
    on_each_carrier(&[3], |world| {
        let links = |odd| [(0, 0), if world.rank() == 1 { odd } else { (1, 1) }];
        for rank in [-1, 3] {
            let phrase = format!("rank 1 has link 1, ({rank}, 0)");
            same_error(
                world,
                Halo::wanting(world, 2, links((rank, 0))),
                RankOutOfRange,
                &[&phrase],
            );
            same_error(
                world,
                Halo::offering(world, 2, links((rank, 0))),
                RankOutOfRange,
                &[&phrase],
            );
        }
        same_error(
            world,
            Halo::wanting(world, 2, links((2, 2))),
            IndexOutOfRange,
            &["link 1 of rank 1 is (2, 2)"],
        );
        same_error(
            world,
            Halo::offering(world, 2, links((2, 2))),
            IndexOutOfRange,
            &["rank 1 has 2 items", "link 1"],
        );
    });
}

#[test]
fn neighbours_that_disagree() {
    on_each_carrier(&[3], |world| {
        // Only rank 1 has ghosts, so a wrong direction leaves both sending, or both receiving.
        for len in [1, 5000] {
            let rank = world.rank();
            let mut halo =
                Halo::wanting(world, 1, vec![(0, 0); len * usize::from(rank == 1)]).unwrap();
            let blanks = vec![Atom::default(); halo.ghost_count()];
            let (mut own, mut ghosts) = ([atom(rank, 0)], blanks.clone());
            type Exchange<'a> = &'a dyn Fn(
                &mut Halo,
                &mut [Atom],
                &mut [Atom],
            ) -> Result<(), mpi_derive_core::Error>;
            let usual: Exchange = &|halo, own, ghosts| halo.update_view(Position, own, ghosts);
            let mistakes: [(ErrorKind, Exchange); 6] = [
                (TypeMismatch, &|halo, own, ghosts| {
                    halo.update_view(Tag, own, ghosts)
                }),
                (MethodMismatch, &|halo, own, ghosts| {
                    halo.update(own, ghosts)
                }),
                (MethodMismatch, &|halo, own, ghosts| {
                    halo.reduce(own, ghosts)
                }),
                (LengthMismatch, &|halo, _, ghosts| {
                    halo.update_view(Position, &[], ghosts)
                }),
                (LengthMismatch, &|halo, own, _| {
                    halo.update_view(Position, own, &mut vec![Atom::default(); 7])
                }),
                (LengthMismatch, &|halo, _, _| {
                    halo.forward(&[0; 2], |_| [0.0; 3]).map(drop)
                }),
            ];
            for (culprit, (kind, mistake)) in [0, 1]
                .into_iter()
                .flat_map(|culprit| mistakes.map(|mistake| (culprit, mistake)))
            {
                let outcome =
                    if rank == culprit { mistake } else { usual }(&mut halo, &mut own, &mut ghosts);
                assert_eq!(
                    outcome.err().map(|error| error.kind()),
                    (rank < 2).then_some(kind)
                );
                assert!(own == [atom(rank, 0)] && ghosts == blanks);
            }
            usual(&mut halo, &mut own, &mut ghosts).unwrap();
            assert!(ghosts.iter().all(|ghost| ghost.pos == atom(0, 0).pos));
        }
    });
}

#[test]
fn only_neighbours_take_part_and_nothing_else_matches() {
    on_each_carrier(&[3], |world| {
        let rank = world.rank();
        let links = || vec![(1 - rank, 0); 20_000 * usize::from(rank < 2)];
        let mut halos = [0, 1].map(|_| Halo::wanting(world, 1, links()).unwrap());
        let mut received = 0;
        mpi::request::scope(|scope| {
            let any = world
                .any_process()
                .immediate_receive_into(scope, &mut received);
            if rank < 2 {
                // The two ranks start and finish the halos in opposite orders.
                let mut numbered = Vec::from_iter(halos.iter_mut().zip([10, 20]));
                numbered.rotate_left(rank as usize);
                let started = Vec::from_iter(
                    numbered
                        .into_iter()
                        .map(|(halo, number)| (halo.forward(&[number], |n| *n).unwrap(), number)),
                );
                for (exchange, number) in started {
                    exchange
                        .wait(&mut [(); 20_000], |(), part| assert_eq!(part, number))
                        .unwrap();
                }
            } else {
                (0..9).for_each(|_| halos[0].update(&[1], &mut []).unwrap());
            }
            world.process_at_rank((rank + 1) % 3).send(&42);
            any.wait();
        });
        assert_eq!(received, 42);
    });
}

/// Also run under valgrind.
pub fn drops_in_any_order(world: &SimpleCommunicator) {
    let (comm, next) = (world.duplicate(), (world.rank() + 1) % world.size());
    let mut halo = Halo::wanting(&comm, 1, vec![(next, 0); 3000]).unwrap();
    let first = halo.forward(&[1_u64], |item| *item).unwrap();
    drop((comm, first));
    std::mem::forget(halo.forward(&[2_u64], |item| *item));
    let mut ghosts = vec![0_u64; 3000];
    halo.update(&[3], &mut ghosts).unwrap();
    assert!(ghosts == [3; 3000]);
    let wrong = halo
        .forward(&[4_u64], |item| *item)
        .unwrap()
        .wait(&mut ghosts[1..], |ghost, part| *ghost = part);
    assert_eq!((wrong.unwrap_err().kind(), ghosts[1]), (LengthMismatch, 3));
    std::mem::forget(halo.backward(&ghosts, |ghost| *ghost));
}

#[test]
fn dropping_and_forgetting() {
    on_each_carrier(&[1, 3], drops_in_any_order);
    Job::new(2).aborts(
        &["rank 1 panicked in a halo's exchange: in a part"],
        |world| {
            let mut halo = Halo::wanting(world, 1, [(1 - world.rank(), 0)]).unwrap();
            drop(halo.forward(&[world.rank()], |rank| assert!(*rank == 0, "in a part")));
        },
    );
}
