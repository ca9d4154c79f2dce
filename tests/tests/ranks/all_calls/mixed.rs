//! All the calls in a seeded order, at sizes around every threshold, on several communicators, with
//! halos and requests in flight. Every rank draws the same numbers, and works out the serial result.

use crate::common::*;
use crate::grid::{copying::copies, ghosts::has_its_ghosts};
use crate::npy::{layouts::saves_a_grid, samples::on_first_rank};
use fastrand::Rng;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_any_nodes};
use std::collections::BTreeMap;
use std::path::Path;

/// The numbers of bytes at which some call changes its way.
const THRESHOLDS: [usize; 14] = [
    0,
    40,
    240,
    1 << 10,
    2 << 10,
    4 << 10,
    16 << 10,
    32 << 10,
    64 << 10,
    128 << 10,
    192 << 10,
    256 << 10,
    384 << 10,
    2 << 20,
];

/// A number of items of this `size`, on or beside a threshold or a rank's share of one.
fn near_a_threshold(rng: &mut Rng, ranks: i32, size: usize) -> usize {
    let usual = THRESHOLDS.len() - usize::from(rng.u8(..8) > 0) * 5;
    let ranks = ranks as usize;
    let shares = [1, 1, ranks, (ranks - 1).max(1)][rng.usize(..4)];
    (THRESHOLDS[rng.usize(..usual)] / shares / size + rng.usize(..6)).saturating_sub(3)
}

fn item(rank: i32, index: usize) -> u64 {
    (index as u64).wrapping_mul(0x9e37_79b9) % 100_003 * 16 + rank as u64
}

fn items(rank: i32, len: usize) -> Vec<u64> {
    (0..len).map(|index| item(rank, index)).collect()
}

/// A length for each rank, of which some are 0.
fn lens(rng: &mut Rng, ranks: i32, size: usize) -> Vec<usize> {
    let usual = near_a_threshold(rng, ranks, size);
    let mut draw = |_| [0, usual, usual, usual + 1][rng.usize(..4)];
    (0..ranks).map(&mut draw).collect()
}

fn reduces<T: Sample>(comm: &SimpleCommunicator, rng: &mut Rng, size: usize) {
    let (rank, ranks) = (comm.rank(), comm.size());
    let (len, root) = (near_a_threshold(rng, ranks, size), rng.i32(0..ranks));
    let mut values = T::many(rank, len);
    let up_to = |end: i32| T::folded(0..end, rank, len);
    match rng.u8(..7) {
        0 => comm.all_reduce_in_place(&mut values).unwrap(),
        1 => comm.all_reduce_field(&mut values, |value| value).unwrap(),
        2 => {
            comm.scan_in_place(&mut values).unwrap();
            return assert!(values == up_to(rank + 1));
        }
        3 => {
            comm.reduce_in_place_to(root, &mut values).unwrap();
            if rank != root {
                return assert!(values == T::many(rank, len));
            }
        }
        4 => {
            let mut counts = vec![len / ranks as usize; ranks as usize];
            counts[root as usize] += len % ranks as usize;
            let share = comm.reduce_scatter(&values, &counts).unwrap();
            let start = counts[..rank as usize].iter().sum();
            return assert!(share == up_to(ranks)[start..][..counts[rank as usize]]);
        }
        5 => {
            let (own, of) = (T::of(rank, 0), |end| T::folded(0..end, rank, 1).remove(0));
            assert_eq!(comm.all_reduce(&own), Ok(of(ranks)));
            assert_eq!(comm.scan(&own), Ok(of(rank + 1)));
            let before = (rank > 0).then(|| of(rank));
            assert_eq!(comm.exclusive_scan(&own), Ok(before));
            let at_root = (rank == root).then(|| of(ranks));
            return assert_eq!(comm.reduce_to(root, &own), Ok(at_root));
        }
        _ => {
            let mut uneven = T::many(rank, len + usize::from(rank == root));
            let kind = comm.all_reduce_in_place(&mut uneven).map_err(|e| e.kind());
            return assert_eq!(kind.err(), (ranks > 1).then_some(ErrorKind::LengthMismatch));
        }
    }
    assert!(values == up_to(ranks));
}

fn moves(comm: &SimpleCommunicator, rng: &mut Rng) {
    let (rank, ranks) = (comm.rank(), comm.size());
    let (lens, root) = (lens(rng, ranks, 8), rng.i32(0..ranks));
    let of = |rank: i32| items(rank, lens[rank as usize]);
    let (own, all) = (of(rank), Vec::from_iter((0..ranks).flat_map(of)));
    let to = |item: &u64| (item / 16 % ranks as u64) as i32;
    let arrivals = Vec::from_iter(all.iter().copied().filter(|item| to(item) == rank));
    match rng.u8(..13) {
        0 => assert!(comm.all_gather(&own).unwrap() == (all, lens)),
        1 => assert!(comm.gather_to(root, &own).unwrap() == (rank == root).then_some((all, lens))),
        2 => assert!(comm.scatter_from(root, &all, &lens).unwrap() == own),
        3 => assert!(comm.all_to_all_by(&own, to).unwrap().0 == arrivals),
        4 => {
            let (got, counts) = comm.all_to_all(&all, &lens).unwrap();
            assert!(got == own.repeat(ranks as usize) && counts == vec![own.len(); lens.len()]);
        }
        5 => {
            assert!(comm.all_concat(&own).unwrap() == all);
            assert!(comm.redistribute(&own, to).unwrap() == arrivals);
            assert!(comm.concat_to(root, &own).unwrap() == (rank == root).then_some(all));
        }
        6 => {
            let (mut moved, mut expected) = (own, arrivals);
            comm.migrate(&mut moved, to).unwrap();
            expected.sort_by_key(|item| item % 16 != rank as u64);
            assert!(moved == expected);
        }
        7 => {
            let (mut sorted, mut expected) = (own, all);
            comm.sort_by_key(&mut sorted, |item| item / 64).unwrap();
            expected.sort_by_key(|item| item / 64);
            assert!(comm.all_gather(&sorted).unwrap().0 == expected);
        }
        8 => {
            let (held, wanted) = (&own[..own.len().min(3000)], items(root, 3));
            let link = |index| (index < lens[root as usize]).then_some((root, index));
            assert_eq!(comm.locate(held, &wanted), Ok((0..3).map(link).collect()));
        }
        9 => {
            let mut values = items(rank, lens[root as usize]);
            comm.broadcast_in_place(root, &mut values).unwrap();
            assert!(values == of(root));
            assert_eq!(comm.offsets(own.len()).unwrap().counts(), lens);
            assert_eq!(comm.checked_barrier(), Ok(()));
        }
        10 => {
            let mut route = Route::new(comm, own.iter().map(to)).unwrap();
            assert!(route.send(&own).unwrap() == arrivals);
            assert!(route.send_back(&arrivals).unwrap() == own);
            assert!(route.send_ragged(&own, &vec![1; own.len()]).unwrap().0 == arrivals);
        }
        11 => {
            let ids = |rank: i32| {
                Vec::from_iter((0..lens[rank as usize].min(9000)).map(|index| (rank, index)))
            };
            let (mut halo, indices) = Halo::from_ids(comm, &ids(rank), &ids(root)).unwrap();
            let mut ghosts = vec![(0, 0); halo.ghost_count()];
            halo.update(&ids(rank), &mut ghosts).unwrap();
            let local = [ids(rank), ghosts].concat();
            assert!(indices.iter().map(|index| local[*index]).eq(ids(root)));
        }
        _ => {
            let ranges = comm.balance_by_key(&own, |item| *item, |_| 1).unwrap();
            let count = all.iter().filter(|key| ranges.owner(key) == rank).count();
            assert!(count <= all.len().div_ceil(ranks as usize) + 3);
        }
    }
}

fn merges(comm: &SimpleCommunicator, rng: &mut Rng) {
    let (rank, ranks) = (comm.rank(), comm.size());
    let (lens, root) = (lens(rng, ranks, 1), rng.i32(0..ranks));
    let of = |rank: i32| rank.to_string().repeat(lens[rank as usize]);
    let (own, all) = (of(rank), String::from_iter((0..ranks).map(of)));
    match rng.u8(..6) {
        0 => assert!(comm.broadcast_from(root, Some(own)).unwrap() == of(root)),
        1 => assert!(comm.all_merge(Concat(own)).unwrap().0 == all),
        2 => {
            let expected = (rank == root).then_some(Concat(all));
            assert!(comm.merge_to(root, Concat(own)).unwrap() == expected);
        }
        3 => assert!(comm.all_merge_with(own, |a, b| *a += &b).unwrap() == all),
        4 => {
            let ones = |rank: i32| Sum(vec![1_u8; lens[rank as usize] / 4]);
            assert!(comm.all_merge(ones(rank)).unwrap() == serial((0..ranks).map(ones)));
        }
        _ => {
            let mut map = BTreeMap::from([(0, Concat(own))]);
            comm.merge_by_key(&mut map, |_| root).unwrap();
            assert!(map == BTreeMap::from_iter((rank == root).then_some((0, Concat(all)))));
        }
    }
}

fn uses_a_grid(comm: &SimpleCommunicator, rng: &mut Rng) {
    // A face across the first axis has this many cells.
    let face = near_a_threshold(rng, 1, 24).min(3000);
    if rng.bool() {
        has_its_ghosts(comm, rng, [3, face], 1);
    } else {
        copies(comm, rng, [12, face]);
    }
}

/// A halo, and every rank's links.
struct Mesh {
    halo: Halo,
    links: Vec<Vec<(i32, usize)>>,
    rank: i32,
}

impl Mesh {
    fn new(comm: &SimpleCommunicator, rng: &mut Rng) -> Self {
        let (rank, ranks) = (comm.rank(), comm.size());
        let len = near_a_threshold(rng, 1, 8).clamp(1, 20_000);
        let mut of_one_rank = |_| {
            let mut links = Vec::new();
            for _ in 0..rng.u8(..3) {
                let (owner, stride) = (rng.i32(0..ranks), [1, 1, 7][rng.usize(..3)]);
                links.extend((0..len).map(|index| (owner, index * stride % len)));
            }
            links
        };
        let links = Vec::from_iter((0..ranks).map(&mut of_one_rank));
        let halo = Halo::wanting(comm, len, links[rank as usize].clone()).unwrap();
        Self { halo, links, rank }
    }

    fn owned(&self) -> Vec<u64> {
        items(self.rank, self.halo.owned_len())
    }

    fn mirrored(&self) -> Vec<u64> {
        let links = self.links[self.rank as usize].iter();
        links.map(|(owner, index)| item(*owner, *index)).collect()
    }

    fn exchanges(&mut self, rng: &mut Rng) {
        let (mut owned, mirrored) = (self.owned(), self.mirrored());
        let mut ghosts = vec![0; mirrored.len()];
        match rng.u8(..5) {
            0 => self.halo.update(&owned, &mut ghosts).unwrap(),
            1 => self.halo.update_values(&owned, &mut ghosts).unwrap(),
            2 => {
                let (mut pairs, _) = self.halo.expand(vec![2; owned.len()]).unwrap();
                let twice = Vec::from_iter(owned.iter().flat_map(|item| [0, *item]));
                let mut both = vec![1; 2 * ghosts.len()];
                pairs.update(&twice, &mut both).unwrap();
                ghosts = both.chunks(2).map(|pair| pair[0] + pair[1]).collect();
            }
            3 => {
                owned.append(&mut ghosts);
                self.halo.update_in_place(&mut owned).unwrap();
                ghosts = owned.split_off(self.halo.owned_len());
            }
            _ => {
                let mut expected = owned.clone();
                let ours = self.links.iter().flatten();
                for (owner, index) in ours.filter(|link| link.0 == self.rank) {
                    expected[*index] += item(*owner, *index);
                }
                let (sums, terms) = (Sum::from_mut_slice(&mut owned), Sum::from_slice(&mirrored));
                self.halo.reduce(sums, terms).unwrap();
                return assert!(owned == expected);
            }
        }
        assert!(ghosts == mirrored);
    }
}

/// Waits for something that has been started, and checks its result.
type Later<'a> = Box<dyn FnOnce() + 'a>;

fn starts<'a>(comm: &'a SimpleCommunicator, rng: &mut Rng, tag: i32) -> Later<'a> {
    let (rank, ranks) = (comm.rank(), comm.size());
    let len = near_a_threshold(rng, 1, 8);
    match rng.u8(..3) {
        0 => {
            let pending = comm.immediate_all_reduce_vec(Affine::many(rank, len));
            let expected = Affine::folded(0..ranks, rank, len);
            Box::new(move || assert!(pending.unwrap().wait().unwrap() == expected))
        }
        1 => {
            let pending = comm.immediate_all_reduce_vec(vec![Sum(0.5); len]);
            let expected = vec![Sum(0.5 * f64::from(ranks)); len];
            Box::new(move || assert!(pending.unwrap().wait().unwrap() == expected))
        }
        _ => {
            let (next, previous) = ((rank + 1) % ranks, (rank + ranks - 1) % ranks);
            let text = |rank: i32| rank.to_string().repeat(8 * len);
            let sending = (comm.process_at_rank(next))
                .immediate_send_value_with_tag(&text(rank), tag)
                .unwrap();
            let source = comm.process_at_rank(previous);
            assert!(source.receive_value_with_tag::<String>(tag).unwrap().0 == text(previous));
            Box::new(move || sending.wait())
        }
    }
}

fn uses_a_file(comm: &SimpleCommunicator, rng: &mut Rng) {
    // Other communicators and other jobs write at the same time.
    let mut name = [fastrand::u64(..)];
    comm.broadcast_in_place(0, &mut name).unwrap();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.npy", name[0]));
    saves_a_grid(comm, &path, rng);
    on_first_rank(comm, || std::fs::remove_file(&path).unwrap());
}

pub fn mixes(world: &SimpleCommunicator, seed: u64, rounds: i32) {
    let split = |color: i32, key: i32| {
        let comm = world.split_by_color_with_key(Color::with_value(color), key);
        comm.unwrap()
    };
    let (reversed, half) = (split(0, -world.rank()), split(world.rank() % 2, 0));
    let comms = [world, &reversed, &half];
    let mut shared = Rng::with_seed(seed);
    // The halves differ in size, and so draw different amounts of numbers.
    let mut meshes = [0, 0, 1, 2].map(|index| Mesh::new(comms[index], &mut shared.fork()));
    for round in 0..rounds {
        let (renewed, comm) = (shared.usize(..4), comms[shared.usize(..3)]);
        meshes[renewed] = Mesh::new(comm, &mut shared.fork());
        shared.shuffle(&mut meshes);
        let (travelling, others) = meshes.split_at_mut(2);

        let mut later: Vec<Later> = Vec::new();
        for mesh in travelling {
            let (owned, mirrored) = (mesh.owned(), mesh.mirrored());
            let exchange = mesh.halo.forward(&owned, |item| *item).unwrap();
            later.push(Box::new(move || {
                let mut ghosts = vec![0; mirrored.len()];
                let set = |ghost: &mut u64, item| *ghost = item;
                exchange.wait(&mut ghosts, set).unwrap();
                assert!(ghosts == mirrored);
            }));
        }
        for _ in 0..12 {
            let (comm, call, rng) = (
                comms[shared.usize(..3)],
                shared.u8(..14),
                &mut shared.fork(),
            );
            match call {
                0 => reduces::<Padded>(comm, rng, 12),
                1 | 2 => reduces::<Affine>(comm, rng, 9),
                3 => reduces::<FirstSkipped>(comm, rng, 12),
                4..=6 => moves(comm, rng),
                7 => merges(comm, rng),
                8 | 9 => others[rng.usize(..2)].exchanges(rng),
                10 => uses_a_grid(comm, rng),
                11 => uses_a_file(comm, rng),
                _ => later.push(starts(comm, rng, round)),
            }
        }
        // Each rank finishes them in an order of its own.
        Rng::with_seed(shared.u64(..) ^ world.rank() as u64).shuffle(&mut later);
        later.into_iter().for_each(|finish| finish());
    }
}

#[test]
fn every_call_agrees_with_a_serial_result() {
    for ranks in [1, 2, 3] {
        on_any_nodes(ranks, |world| mixes(world, world.size() as u64, 12));
    }
    on_any_nodes(6, |world| mixes(world, 6, 4));
    Job::new(2).over_tcp().on_world(|world| mixes(world, 7, 12));
}

#[test]
fn so_it_does_on_communicators_past_those_that_we_keep() {
    Job::new(2).on_world(|world| {
        let all = Vec::from_iter((0..130).map(|_| world.duplicate()));
        all.iter().for_each(|comm| _ = comm.all_reduce(&Sum(1)));
        mixes(&all[129], 8, 12);
    });
}
