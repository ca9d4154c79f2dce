//! A link's messages in shared memory, and the changes between that carrier and MPI.
#![cfg(target_os = "linux")]

use crate::common::*;
use crate::runtime::intercepted::LONGEST_SENT;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_each_carrier, on_ranks};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{fs, mem, thread};

const MIB: usize = 1 << 20;
/// The most bytes of one process's buffers.
const LIMIT: usize = 64 * MIB;
/// The bytes that a rank keeps for a communicator's later halos.
const SPARE: usize = 8 * MIB;
/// The bytes that a communicator has for each rank beside the buffers, with some room for large pages.
const TABLE: usize = 128 << 10;

/// The bytes of memory that each of this node's files for links takes. No directory may have such a file.
fn files() -> Vec<usize> {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap();
    let bytes = |entry: fs::DirEntry| {
        let name = entry.path().read_link().ok()?;
        name.to_str()?.contains("mpi-derive-links").then(|| {
            assert_eq!(name.to_str(), Some("/memfd:mpi-derive-links (deleted)"));
            fs::metadata(entry.path()).unwrap().blocks() as usize * 512
        })
    };
    descriptors.flatten().filter_map(bytes).collect()
}

/// The bytes that the node's links take, while no rank changes them.
fn in_use(world: &SimpleCommunicator) -> usize {
    world.barrier();
    (files().iter().sum(), world.barrier()).0
}

/// Each rank has `len` items, and a ghost of each of the previous rank's.
pub fn ring(comm: &SimpleCommunicator, len: usize) -> Halo {
    let next = (comm.rank() + 1) % comm.size();
    let mut halo = Halo::offering(comm, 1, [(next, 0)]).unwrap();
    halo.expand([len]).unwrap().0
}

/// One exchange on a [`ring`], whose items show their rank and the `step`. It says whether MPI has sent
/// nothing longer than a notice, which has 32 bytes.
#[track_caller]
pub fn passes(comm: &SimpleCommunicator, halo: &mut Halo, step: usize, is_blocking: bool) -> bool {
    let len = halo.owned_len();
    let items = |rank: i32| vec![step * 64 + rank as usize; len];
    let (owned, mut ghosts) = (items(comm.rank()), vec![usize::MAX; len]);
    LONGEST_SENT.set(0);
    match is_blocking {
        true => halo.update(&owned, &mut ghosts),
        false => (halo.forward(&owned, |item| *item).unwrap())
            .wait(&mut ghosts, |ghost, item| *ghost = item),
    }
    .unwrap();
    assert!(ghosts == items((comm.rank() + comm.size() - 1) % comm.size()));
    LONGEST_SENT.get() <= 32
}

#[test]
fn a_halo_in_use_sends_nothing_by_mpi() {
    on_ranks(&[2, 3], |world| {
        for len in [1, 500, 10_000] {
            let mut halo = ring(world, len);
            (0..8).for_each(|step| _ = passes(world, &mut halo, step, step % 2 == 0));
            for step in 8..12 {
                passes(world, &mut halo, step, step % 2 == 0);
                assert_eq!(LONGEST_SENT.get(), 0);
            }
        }
    });
}

/// The messages of one link grow and shrink in each direction by themselves, past a page, the spare pages and the
/// limit. Now and then a rank makes a mistake.
#[test]
fn seeded_messages_of_every_length() {
    on_each_carrier(&[2, 3], |world| {
        let (rank, size) = (world.rank(), world.size());
        let (mut rng, previous) = (Rng::with_seed(size as u64), (rank + size - 1) % size);
        for longest in [5000, MIB, 3 * SPARE, LIMIT + MIB] {
            let mut route = Route::new(world, [(rank + 1) % size]).unwrap();
            for step in 0..if size == 2 { 100 } else { 30 } {
                let mut draw = |_| match rng.u8(..20) {
                    0 => longest,
                    1..10 => 4096 * rng.usize(1..3) - rng.usize(..64),
                    _ => longest >> rng.u8(2..20),
                };
                let lens = Vec::from_iter((0..size).map(&mut draw));
                let bytes = |rank: i32| vec![(step * size + rank) as u8; lens[rank as usize]];
                let (own, culprit) = (bytes(rank), rng.i32(0..10 * size));
                let outcome = route.send_ragged(&own, &[own.len() + usize::from(rank == culprit)]);
                match outcome {
                    Ok((arrived, _)) => assert!(culprit >= size && arrived == bytes(previous)),
                    Err(error) => {
                        assert!(culprit < size && error.kind() == ErrorKind::InvalidCounts)
                    }
                }
            }
        }
    });
}

#[test]
fn different_calls_on_a_halo_in_use_are_an_error() {
    on_each_carrier(&[2], |world| {
        for len in [1, 3000, 100_000] {
            let mut halo = ring(world, len);
            for step in 0..20 {
                let (mut short, mut long) = (vec![0_u8; len], vec![[0_u64; 4]; len]);
                let outcome = match (world.rank() + step) % 2 {
                    0 => halo.update(&vec![1; len], &mut short),
                    _ => halo.update(&vec![[1; 4]; len], &mut long),
                };
                same_error(world, outcome, ErrorKind::TypeMismatch, &["u8", "u64"]);
                assert!(short == vec![0; len] && long == vec![[0; 4]; len]);
                passes(world, &mut halo, step as usize, step % 3 == 0);
            }
        }
    });
}

#[test]
fn ten_thousand_live_halos_keep_the_limit_and_give_their_memory_back() {
    Job::new(2).on_world(|world| {
        let comms = [world.duplicate(), world.duplicate()];
        let mut halos = Vec::from_iter((0..10_000).map(|number| ring(&comms[number % 2], 1200)));
        for step in 0..2 {
            let each = halos.iter_mut().zip(10_000 * step..);
            let in_memory = each.map(|(halo, step)| passes(world, halo, step, true));
            // Each buffer has three pages.
            let count = in_memory.filter(|is_in_memory| *is_in_memory).count();
            assert_eq!(count, LIMIT / (3 * 4096));
        }
        let (used, tables) = (in_use(world), 4 * TABLE);
        assert!((2 * LIMIT - MIB..=2 * LIMIT + tables).contains(&used));

        // A link that was past the limit gets memory once there is some.
        let mut last = halos.pop().unwrap();
        drop(halos);
        assert!(in_use(world) <= 4 * SPARE + tables);
        assert!((0..70).any(|step| passes(world, &mut last, step, true)));
        drop((last, comms));
        assert!(files().is_empty());
    });
}

#[test]
fn a_halo_that_is_new_in_every_step_takes_no_more_memory() {
    Job::new(2).on_world(|world| {
        let mut halo = ring(world, 1);
        for step in 0..500 {
            halo = ring(world, 5000 + 37 * step % 3000);
            // A new link's `update` sends a long run by MPI, from the slice.
            let is_blocking = step % 3 == 0;
            assert_eq!(passes(world, &mut halo, step, is_blocking), !is_blocking);
        }
        assert!(in_use(world) < MIB);
        drop(halo);
    });
}

/// Rank 1 is between `forward` and `wait`, while rank 0 is done with that exchange and makes other halos.
#[test]
fn a_neighbour_that_runs_ahead_drops_or_forgets_changes_no_message() {
    fn start(halo: &mut Halo, item: i32) -> Exchange<'_, i32> {
        let items = vec![item; halo.owned_len()];
        halo.forward(&items, |item| *item).unwrap()
    }

    #[track_caller]
    fn brings(exchange: Exchange<i32>, len: usize, item: i32) {
        let check = |(): &mut (), part: i32| assert_eq!(part, item);
        exchange.wait(&mut vec![(); len], check).unwrap();
    }

    Job::new(2).on_world(|world| {
        for (len, earlier) in [(10, 6), (3000, 0), (3000, 3), (SPARE / 8, 1)] {
            for fate in ["runs ahead", "drops", "forgets an exchange", "forgets"] {
                let mut halo = ring(world, len);
                (0..earlier).for_each(|step| _ = passes(world, &mut halo, step, false));
                let reuse_memory = || _ = passes(world, &mut ring(world, len), 9, false);
                let exchange = start(&mut halo, world.rank());
                if world.rank() == 1 {
                    reuse_memory();
                    brings(exchange, len, 0);
                    (fate == "runs ahead").then(|| brings(start(&mut halo, 3), len, 2));
                } else if fate == "runs ahead" {
                    drop(exchange);
                    let next = start(&mut halo, 2);
                    reuse_memory();
                    brings(next, len, 3);
                } else if fate == "forgets an exchange" {
                    mem::forget(exchange);
                    drop(halo);
                    reuse_memory();
                } else {
                    brings(exchange, len, 1);
                    if fate == "forgets" {
                        mem::forget(halo);
                    } else {
                        drop(halo);
                    }
                    reuse_memory();
                }
            }
        }
    });
}

#[test]
fn a_neighbour_that_is_killed_causes_no_fault_and_leaves_no_file() {
    let stderr = Job::new(2).fails(|| {
        let universe = mpi::initialize().unwrap();
        let (world, len) = (universe.world(), SPARE / 8 + 1000);
        let mut halo = ring(&world, len);
        assert!((0..2).all(|step| passes(&world, &mut halo, step, false)));
        let exchange = halo.forward(&vec![7; len], |item| *item).unwrap();
        if world.rank() == 1 {
            // SAFETY: the process ends.
            unsafe { libc::raise(libc::SIGKILL) };
        }
        thread::sleep(Duration::from_millis(10));
        let check = |(): &mut (), part: i32| assert_eq!(part, 7);
        exchange.wait(&mut vec![(); len], check).unwrap();
        assert_eq!(files().len(), 1);
        passes(&world, &mut halo, 3, false);
    });
    if let Some(stderr) = stderr {
        for fault in ["panicked", "Bus error", "Segmentation"] {
            assert!(!stderr.contains(fault), "{stderr}");
        }
        let mut names = fs::read_dir("/dev/shm").unwrap().flatten();
        assert!(!names.any(|entry| entry.path().to_string_lossy().contains("mpi-derive")));
    }
}

#[test]
fn links_use_mpi_if_one_rank_cannot_have_the_memory() {
    fn uses_mpi(comm: &SimpleCommunicator, mut halo: Halo) {
        assert!((0..20).all(|step| !passes(comm, &mut halo, step, step % 2 == 0)));
        assert!(files().is_empty());
    }

    let job = Job::new(3).env_on_rank(1, &["MPI_DERIVE_SHARED_MEMORY=0"]);
    job.on_world(|world| uses_mpi(world, ring(world, 1000)));
    Job::new(2).on_world(|world| {
        // A rank can't make the file, can't open it, or has too few addresses to spare.
        for (culprit, resource, limit) in [
            (0, libc::RLIMIT_FSIZE, 0),
            (1, libc::RLIMIT_NOFILE, 0),
            (1, libc::RLIMIT_AS, 4 << 30),
        ] {
            let (comm, is_culprit) = (world.duplicate(), world.rank() == culprit);
            let halo = with_limit(is_culprit, (resource as u8, limit), || ring(&comm, 1000));
            uses_mpi(&comm, halo);
        }
    });
}

#[test]
fn a_rank_that_waits_for_a_buffer_keeps_its_sends_moving() {
    // Over TCP a long message only moves while its sender is inside MPI.
    let job = Job::new(2).over_tcp().env("MPI_DERIVE_SHARED_MEMORY", "1");
    job.env("MPIR_CVAR_NOLOCAL", "0").on_world(|world| {
        let (mut halo, long) = (ring(world, 1000), vec![7_u8; 32 * MIB]);
        assert!((0..3).all(|step| passes(world, &mut halo, step, true)));
        mpi::request::scope(|scope| {
            let sending =
                (world.rank() == 0).then(|| world.process_at_rank(1).immediate_send(scope, &long));
            if world.rank() == 1 {
                assert!(world.process_at_rank(0).receive_vec::<u8>().0 == long);
            }
            assert!(passes(world, &mut halo, 3, true));
            sending.map(|sending| sending.wait());
        });
    });
}
