//! `immediate_send_value` and `try_receive_value`.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, RANK_COUNTS, on_ranks};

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
            error.to_string().matches("sending.rs:").count(),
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
