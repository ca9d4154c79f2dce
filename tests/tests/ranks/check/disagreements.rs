//! Ranks that disagree, or pass arguments that can't be right.

use crate::common::*;
use mpi::topology::{Color, InterCommunicator};
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_ranks, site};

#[test]
fn on_the_length() {
    on_ranks(&[2, 3, 7], |world| {
        let (rank, last) = (world.rank(), world.size() - 1);
        for (usual, odd) in [(0, 1), (2, 0), (3, 100_000), (100_000, 100_001)] {
            let own = Partial::many(rank, if rank == last { odd } else { usual });
            let mut values = own.clone();
            let phrases = [
                &format!(": {usual} (rank")[..],
                &format!("{odd} (rank {last})"),
                "all_concat",
                "all_merge",
            ];
            same_error(
                world,
                world.all_reduce_in_place(&mut values),
                LengthMismatch,
                &phrases,
            );
            if usual < 3 {
                same_error(
                    world,
                    world.scan_in_place(&mut values),
                    LengthMismatch,
                    &phrases,
                );
                same_error(
                    world,
                    world.reduce_in_place_to(0, &mut values),
                    LengthMismatch,
                    &phrases,
                );
                same_error(
                    world,
                    world.all_reduce_field(&mut values, |value| &mut value.order),
                    LengthMismatch,
                    &phrases,
                );
            }
            assert!(values == own);
        }
    });
}

#[test]
fn long_lists_are_cut() {
    on_ranks(&[10], |world| {
        let result = world.all_reduce_in_place(&mut vec![Sum(0); world.rank() as usize]);
        same_error(
            world,
            result,
            LengthMismatch,
            &["0 (rank 0), 1 (rank 1), ", "7 (rank 7) and 2 more"],
        );
    });
}

#[test]
fn on_the_type_or_the_method() {
    on_ranks(&[2, 3, 4], |world| {
        let rank = world.rank();
        // Of one size, but only one is commutative.
        for len in [2, 5000] {
            let (mut padded, mut affine) = (Padded::many(rank, len), Affine::many(rank, len));
            let result = if rank == 1 {
                world.all_reduce_in_place(&mut affine)
            } else {
                world.all_reduce_in_place(&mut padded)
            };
            same_error(
                world,
                result,
                TypeMismatch,
                &["Padded` (rank", "Affine` (rank 1)"],
            );
            assert!(padded == Padded::many(rank, len) && affine == Affine::many(rank, len));
        }

        let namesakes = if rank == 1 {
            #[derive(Equivalence, Reduce)]
            struct Twin(#[reduce(min)] u8);
            world.all_reduce_in_place(&mut [Twin(1)])
        } else {
            #[derive(Equivalence, Reduce)]
            struct Twin(#[reduce(max)] u8);
            world.all_reduce_in_place(&mut [Twin(1)])
        };
        same_error(world, namesakes, TypeMismatch, &[]);

        let result = if rank == 0 {
            world.all_concat(&[1_u32]).map(drop)
        } else {
            world.all_concat(&[1_f32]).map(drop)
        };
        same_error(world, result, TypeMismatch, &["`u32` (rank 0)", "`f32`"]);
        let result = if rank == 0 {
            world.redistribute(&[1_u8], |_| 0).map(drop)
        } else {
            world.redistribute(&[true], |_| 0).map(drop)
        };
        same_error(world, result, TypeMismatch, &["`u8` (rank 0)", "`bool`"]);
        let result = if rank == 0 {
            world.all_merge(Sum(1_u32)).map(drop)
        } else {
            world.all_merge(Sum(1_u64)).map(drop)
        };
        same_error(world, result, TypeMismatch, &["Sum<u32>` (rank 0)"]);

        let result = if rank == 0 {
            world.scan_in_place(&mut [Sum(1)])
        } else {
            world.all_merge(Sum(1)).map(drop)
        };
        same_error(
            world,
            result,
            MethodMismatch,
            &["`scan_in_place` (rank 0)", "`all_merge` (rank"],
        );
    });
}

#[test]
fn on_one_value() {
    on_ranks(&[2, 3], |world| {
        let (rank, size) = (world.rank(), world.size());
        let mismatch = match rank {
            0 => world.all_reduce(&Max(true)).map(drop),
            _ => world.all_reduce(&Max(7_u8)).map(drop),
        };
        same_error(world, mismatch, TypeMismatch, &["Max<bool>` (rank 0)"]);
        let to_the_next = world.reduce_to((rank + 1) % size, &Sum(100));
        same_error(world, to_the_next, RootMismatch, &["1 (rank 0)"]);
        let scanned = match rank {
            0 => world.scan(&Sum(100)).map(drop),
            _ => world.exclusive_scan(&Sum(100)).map(drop),
        };
        same_error(world, scanned, MethodMismatch, &["`scan` (rank 0)"]);
        // No message of those calls is left for this one to take.
        assert_eq!(
            world.reduce_to(0, &Sum(1)),
            Ok((rank == 0).then_some(Sum(size)))
        );
    });
}

#[test]
fn on_the_root_or_the_counts() {
    on_ranks(&[1, 3], |world| {
        let (rank, size) = (world.rank(), world.size());
        let mut values = Padded::many(rank, 6);
        for root in [-1, size] {
            let phrase = format!("root {root} is out of range for {size} ranks");
            same_error(
                world,
                world.reduce_to(root, &values[0]),
                RankOutOfRange,
                &[&phrase],
            );
            same_error(
                world,
                world.reduce_in_place_to(root, &mut values),
                RankOutOfRange,
                &[&phrase],
            );
            same_error(
                world,
                world.concat_to(root, &values),
                RankOutOfRange,
                &[&phrase],
            );
            same_error(
                world,
                world.merge_to(root, Sum(1)),
                RankOutOfRange,
                &[&phrase],
            );
        }
        same_error(
            world,
            world.reduce_scatter(&values, &[3, 3]),
            InvalidCounts,
            &["2 counts"],
        );
        same_error(
            world,
            world.reduce_scatter(&values, &vec![1; size as usize]),
            InvalidCounts,
            &["has 6 values"],
        );
        if size == 3 {
            let root = if rank == 2 { 9 } else { 0 };
            let phrases = ["0 (ranks 0, 1), 9 (rank 2)"];
            same_error(
                world,
                world.reduce_in_place_to(root, &mut values),
                RootMismatch,
                &phrases,
            );
            same_error(
                world,
                world.concat_to(root, &values),
                RootMismatch,
                &phrases,
            );
            same_error(world, world.merge_to(root, Sum(1)), RootMismatch, &phrases);

            let counts = if rank == 1 { [1, 2, 3] } else { [2, 2, 2] };
            let phrases = ["[2, 2, 2] (ranks 0, 2), [1, 2, 3] (rank 1)"];
            same_error(
                world,
                world.reduce_scatter(&values, &counts),
                CountsMismatch,
                &phrases,
            );
            same_error(
                world,
                world.reduce_scatter(&values, &[usize::MAX, 1, 6]),
                InvalidCounts,
                &["add up"],
            );
        }
        assert_eq!(values, Padded::many(rank, 6));
    });
}

#[test]
fn an_inter_communicator() {
    on_ranks(&[2], |world| {
        let half = world
            .split_by_color(Color::with_value(world.rank()))
            .unwrap();
        // SAFETY: a constant of the library.
        let mut raw = unsafe { mpi::ffi::RSMPI_COMM_NULL };
        // SAFETY: each half's leader names the other's.
        unsafe {
            mpi::ffi::MPI_Intercomm_create(
                half.as_raw(),
                0,
                world.as_raw(),
                1 - world.rank(),
                0,
                &mut raw,
            )
        };
        // SAFETY: the wrapper takes over the new handle.
        let inter = unsafe { InterCommunicator::from_raw(raw) };
        same_error(
            world,
            inter.all_reduce(&Sum(1)),
            Unsupported,
            &["inter-communicator"],
        );
        same_error(
            world,
            inter.immediate_all_reduce(&Sum(1)),
            Unsupported,
            &["inter-communicator"],
        );
        same_error(
            world,
            inter.all_concat(&[1]),
            Unsupported,
            &["inter-communicator"],
        );
        same_error(
            world,
            inter.all_merge(Sum(1)),
            Unsupported,
            &["inter-communicator"],
        );
    });
}

#[test]
fn every_error_starts_with_its_site() {
    on_ranks(&[1, 2], |world| {
        let errors = [
            world.reduce_to(7, &Sum(1)).map(drop),
            world.reduce_scatter(&[Sum(1)], &[]).map(drop),
            world.all_to_all(&[1], &[]).map(drop),
            world.scatter_from(0, &[1], &[]).map(drop),
            world.all_to_all_by(&[1], |_| 7).map(drop),
            world.migrate(&mut vec![1], |_| 7),
            world.broadcast_from(0, None),
            world.all_ok(Err("no")),
            Halo::offering(world, 0, [(0, 0)]).map(drop),
            Halo::offering(world, 0, []).unwrap().update(&[1], &mut []),
        ];
        for error in errors.map(|result| result.unwrap_err().to_string()) {
            let (method, place) = error.split_once("` at ").unwrap();
            assert!(
                !method.contains(' ') && place.starts_with(file!()),
                "{error}"
            );
        }
    });
}

#[test]
fn ranks_are_named_as_the_world_numbers_them() {
    on_ranks(&[3], |world| {
        // Its ranks 0 and 1 are the world's 2 and 1.
        let color = Color::with_value(world.rank().min(1));
        let pair = &world.split_by_color_with_key(color, -world.rank()).unwrap();
        if world.rank() == 0 {
            return;
        }
        let mut values = vec![Sum(1); 5 + pair.rank() as usize];
        let lengths = ["6 (rank 1), 5 (rank 2)"];
        let result = pair.all_reduce_in_place(&mut values); // uneven
        let site = site!("all_reduce_in_place", "uneven");
        same_error(pair, result, LengthMismatch, &[lengths[0], &site]);
        let pending = pair.immediate_all_reduce_vec(values.clone()).unwrap();
        same_error(pair, pending.wait(), LengthMismatch, &lengths);
        let phrases = ["rank 1 has length 6", "where rank 2 has length 5"];
        same_error(
            pair,
            pair.all_reduce_deep(&mut values),
            LengthMismatch,
            &phrases,
        );
        same_error(
            pair,
            pair.all_ok(Err::<(), _>("no")),
            Failed,
            &["rank 2 failed: no"],
        );
        let halo = Halo::wanting(pair, 1, [(0, pair.rank() as usize)]);
        let phrases = ["rank 2 has 1 items, but link 0 of rank 1"];
        same_error(pair, halo, IndexOutOfRange, &phrases);

        let other = pair.process_at_rank(1 - pair.rank());
        let _sending = other.immediate_send_value(&1_u8).unwrap();
        let error = other.receive_value::<i8>().unwrap_err().to_string();
        assert!(
            error.contains(&format!("`u8` (rank {})", 3 - world.rank())),
            "{error}"
        );
    });
}
