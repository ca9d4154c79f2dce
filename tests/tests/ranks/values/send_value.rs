//! Values that are sent to one rank.

use crate::values::merge::{Fussy, fussy};
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, RANK_COUNTS, on_ranks};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::thread;
use std::time::Duration;

pub fn round_a_ring(world: &SimpleCommunicator, len: usize) {
    let beside = |step: i32| (world.rank() + step).rem_euclid(world.size());
    let sending = world
        .process_at_rank(beside(1))
        .immediate_send_value(&vec![world.rank(); len])
        .unwrap();
    let (received, _) = world
        .process_at_rank(beside(-1))
        .receive_value::<Vec<i32>>()
        .unwrap();
    sending.wait();
    assert!(received == vec![beside(-1); len]);
}

#[test]
fn a_ring_of_any_length() {
    on_ranks(&RANK_COUNTS, |world| {
        [0, 2000, 300_000]
            .into_iter()
            .for_each(|len| round_a_ring(world, len))
    });
}

#[test]
fn messages_keep_their_order_and_their_tags() {
    on_ranks(&[2], |world| {
        let other = world.process_at_rank(1 - world.rank());
        assert!(other.try_receive_value::<u8>().unwrap().is_none());
        world.barrier();
        let mut first = other
            .immediate_send_value_with_tag(&vec![1_u8; 100_000], 4)
            .unwrap();
        other.send_value_with_tag(&vec![2_u8], 4).unwrap();
        let third = other.immediate_send_value_with_tag(&3_u8, 5).unwrap();
        let (three, status) =
            std::iter::repeat_with(|| other.try_receive_value_with_tag::<u8>(5).unwrap())
                .flatten()
                .next()
                .unwrap();
        assert_eq!((three, status.tag()), (3, 5));
        assert_eq!(
            [(); 2].map(|()| other.receive_value::<Vec<u8>>().unwrap().0[0]),
            [1, 2]
        );
        while !first.test() {}
        drop(third);
        world.barrier();
    });
}

#[test]
fn both_ends_hear_of_a_bad_value() {
    on_ranks(&[2], |world| {
        let other = world.process_at_rank(1 - world.rank());
        let before_1970 = std::time::UNIX_EPOCH - std::time::Duration::from_secs(1);
        let error = other.immediate_send_value(&before_1970).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Encoding);
        assert_eq!(
            other
                .receive_value::<std::time::SystemTime>()
                .unwrap_err()
                .kind(),
            ErrorKind::Encoding
        );

        let _sending = other.immediate_send_value(&1_u8).unwrap();
        let error = other.receive_value::<String>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TypeMismatch);
        assert_eq!(
            error.to_string().matches("send_value.rs:").count(),
            2,
            "{error}"
        );
    });
}

#[test]
fn a_handle_that_is_forgotten_or_outlives_everything() {
    for job in [Job::new(2), Job::new(2).over_ucx(), Job::new(2).over_tcp()] {
        job.succeeds(|| {
            let (long, mut outliving) = (vec![7_u64; 200_000], None);
            let code = mpi_derive_core::run(|world| {
                let comm = world.duplicate();
                if world.rank() == 0 {
                    std::mem::forget(world.process_at_rank(1).immediate_send_value(&long)?);
                    outliving = Some(comm.process_at_rank(1).immediate_send_value(&long)?);
                } else {
                    std::thread::sleep(std::time::Duration::from_millis(300));
                    for comm in [world, &comm] {
                        assert!(comm.process_at_rank(0).receive_value::<Vec<u64>>()?.0 == long);
                    }
                }
                Ok(())
            });
            assert_eq!(code, std::process::ExitCode::SUCCESS);
            assert!(outliving.is_none_or(|mut sending| sending.test()));
        });
    }
}

#[test]
fn only_sends_in_flight_count_towards_the_limit() {
    on_ranks(&[2], |world| {
        let (other, long) = (world.process_at_rank(1 - world.rank()), vec![7_u8; 1 << 20]);
        if world.rank() == 0 {
            let stuck = other.immediate_send_value_with_tag(&long, 1).unwrap();
            let start = |number: u32| other.immediate_send_value(&number).unwrap();
            drop((Vec::from_iter((0..70_000).map(start)), stuck));
        } else {
            for number in 0..70_000_u32 {
                assert_eq!(other.receive_value_with_tag::<u32>(0).unwrap().0, number);
            }
            assert!(other.receive_value::<Vec<u8>>().unwrap().0 == long);
        }
    });
}

/// While the receiver sleeps, Open MPI runs out of room and queues the sends. Short ones then pass that queue.
#[test]
fn values_keep_their_order_behind_a_backlog() {
    Job::new(2).on_world(|world| {
        let (other, nap) = (
            world.process_at_rank(1 - world.rank()),
            Duration::from_millis(500),
        );
        for (long, is_blocking) in [(2000, false), (2000, true), (60_000, false)] {
            let value = |number: u32| (number, "x".repeat(if number < long { 9000 } else { 0 }));
            world.barrier();
            if world.rank() == 0 {
                let start = |number| other.immediate_send_value(&value(number)).unwrap();
                let mut sending = Vec::from_iter((0..long).map(start));
                thread::sleep(2 * nap);
                for number in long..long + 80_000 {
                    match is_blocking {
                        true => other.send_value(&value(number)).unwrap(),
                        false => sending.push(start(number)),
                    }
                }
            } else {
                thread::sleep(nap);
                for number in 0..long + 80_000 {
                    assert_eq!(
                        other.receive_value::<(u32, String)>().unwrap().0,
                        value(number)
                    );
                }
            }
        }
    });
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Message {
    name: String,
    ids: Vec<u32>,
}

fn message(sender: i32, number: u32) -> Message {
    Message {
        name: sender.to_string(),
        ids: vec![number; number as usize * 7919 % 50_000],
    }
}

#[test]
fn two_ranks_alone_and_what_is_not_a_value() {
    on_ranks(&[3], |world| {
        let (first, second) = (world.process_at_rank(0), world.process_at_rank(1));
        let mut refusal = None;
        if world.rank() == 0 {
            second.send_value_with_tag(&message(0, 3), 9).unwrap();
            second.send_value(&1_u8).unwrap();
            second.send(&[f64::MAX; 5]);
            second.send(&[0_u8; 0]);
            second.send_value(&fussy(200)).unwrap();
            refusal = second.send_value(&fussy(100)).err();
        } else if world.rank() == 1 {
            let (value, status) = first.receive_value_with_tag::<Message>(9).unwrap();
            assert_eq!(
                (value, status.source_rank(), status.tag()),
                (message(0, 3), 0, 9)
            );
            for (kind, phrase) in [
                (TypeMismatch, "`u8` (rank 0)"),
                (TypeMismatch, "40 bytes"),
                (TypeMismatch, "0 bytes"),
                (Encoding, "200"),
            ] {
                let error = first.receive_value::<Fussy>().unwrap_err();
                assert!(
                    error.kind() == kind && error.to_string().contains(phrase),
                    "{error}"
                );
            }
            refusal = first.receive_value::<Fussy>().err();
        }
        let texts = world
            .all_merge(Concat(Vec::from_iter(
                refusal.map(|error| error.to_string()),
            )))
            .unwrap()
            .0;
        assert!(texts[0] == texts[1] && texts[0].contains("rank 0 could not encode"));
    });
}

#[test]
fn a_damaged_message_is_an_error_or_a_value() {
    type Value = (Message, serde_json::Value, HashMap<u64, Option<f32>>);

    on_ranks(&[2], |world| {
        let (other, mut rng) = (
            world.process_at_rank(1 - world.rank()),
            fastrand::Rng::with_seed(3),
        );
        if world.rank() == 1 {
            let value: Value = (
                message(1, 0),
                serde_json::json!({"a": [1, "b"]}),
                [(1 << 40, Some(0.5))].into(),
            );
            other.send_value(&value).unwrap();
            let refused = (0..5000)
                .filter(|_| other.receive_value::<Value>().is_err())
                .count();
            assert!(refused > 3000, "{refused}");
            return;
        }
        let whole = other.receive_vec::<u8>().0;
        for _ in 0..5000 {
            let mut bytes = whole.clone();
            let at = bytes.len() - rng.usize(1..50);
            match rng.u8(0..3) {
                0 => bytes.truncate(at),
                1 => bytes[at] = rng.u8(0x80..),
                _ => drop(bytes.splice(at..at, [0x88].into_iter().chain([0xfe; 8]))),
            }
            other.send(&bytes);
        }
    });
}

#[test]
fn from_any_source_on_several_threads() {
    Job::new(3).succeeds(|| {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
        let work = || {
            let world = SimpleCommunicator::world();
            if world.rank() > 0 {
                (0..5).for_each(|number| {
                    world
                        .process_at_rank(0)
                        .send_value(&message(world.rank(), number))
                        .unwrap()
                });
                return 0;
            }
            let receive = |_| {
                let (value, status) = world.any_process().receive_value::<Message>().unwrap();
                assert!(
                    value
                        == message(
                            status.source_rank(),
                            value.ids.first().copied().unwrap_or(0)
                        )
                );
                status.source_rank()
            };
            (0..10).map(receive).sum()
        };
        let sources: i32 = [0; 3]
            .map(|_| std::thread::spawn(work))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum();
        assert_eq!(sources, if universe.world().rank() == 0 { 45 } else { 0 });
    });
}
