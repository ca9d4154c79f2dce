//! The blocking fixed-size reductions.

use crate::common::*;
use mpi::topology::{Color, SimpleCommunicator};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, Library, RANK_COUNTS, on_ranks};
use std::num::Wrapping;

pub fn values<T: Sample>(comm: &impl Communicator) {
    let (rank, size) = (comm.rank(), comm.size());
    let (own, fold) = (T::of(rank, 0), |end| T::folded(0..end, rank, 1).remove(0));
    assert_eq!(comm.all_reduce(&own).unwrap(), fold(size));
    assert_eq!(comm.scan(&own).unwrap(), fold(rank + 1));
    assert_eq!(
        comm.exclusive_scan(&own).unwrap(),
        (rank > 0).then(|| fold(rank))
    );
    for root in [0, size - 1] {
        assert_eq!(
            comm.reduce_to(root, &own).unwrap(),
            (rank == root).then(|| fold(size))
        );
    }
}

pub fn slices<T: Sample>(comm: &impl Communicator, len: usize) {
    let (rank, size) = (comm.rank(), comm.size());
    let (own, all) = (T::many(rank, len), T::folded(0..size, rank, len));
    let after = |reduce: &dyn Fn(&mut [T])| {
        let mut values = own.clone();
        reduce(&mut values);
        values
    };
    assert!(after(&|values| comm.all_reduce_in_place(values).unwrap()) == all);
    assert!(
        after(&|values| comm.scan_in_place(values).unwrap()) == T::folded(0..rank + 1, rank, len)
    );
    let root = size - 1;
    let expected = if rank == root { &all } else { &own };
    assert!(after(&|values| comm.reduce_in_place_to(root, values).unwrap()) == *expected);

    let mut labelled: Vec<(Box<i32>, T)> = own
        .iter()
        .map(|value| (Box::new(rank), value.clone()))
        .collect();
    comm.all_reduce_field(&mut labelled, |pair| &mut pair.1)
        .unwrap();
    assert!(
        labelled
            .iter()
            .zip(&all)
            .all(|(pair, expected)| *pair.0 == rank && pair.1 == *expected)
    );

    // Shares that grow with the rank, the first ones empty when the slice is short.
    let start = |rank: i32| len * (rank * rank) as usize / (size * size) as usize;
    let counts: Vec<usize> = (0..size)
        .map(|rank| start(rank + 1) - start(rank))
        .collect();
    assert!(comm.reduce_scatter(&own, &counts).unwrap() == all[start(rank)..start(rank + 1)]);
}

fn everything<T: Sample>(world: &SimpleCommunicator) {
    values::<T>(world);
    // Empty, inside the first message, past it (and past MPICH's bug at 6,400 bytes), several chunks.
    for len in [0, 3, 400, 2_240_000 / size_of::<T>() + 1] {
        slices::<T>(world, len);
    }
}

#[test]
fn commutative_and_padded() {
    on_ranks(&RANK_COUNTS, everything::<Padded>);
}

/// Sums of one float type, which go to `MPI_SUM`, and near misses that must not.
#[test]
fn float_sums() {
    macro_rules! sample {
        ($(#[$repr:meta])? $name:ident($($field:tt)+) = |$x:ident| $of:expr) => {
            #[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
            #[reduce(sum)]
            $(#[$repr])?
            struct $name($($field)+);

            impl Sample for $name {
                fn of(rank: i32, index: usize) -> Self {
                    let $x = rank as f32 + index as f32 / 2.0;
                    $of
                }
            }
        };
    }
    sample!(Doubles([f64; 2], f64) = |x| Self([x.into(), 1.0], (-x).into()));
    sample!(
        Skipping(
            f32,
            #[mpi(skip)]
            u32,
            [f32; 2]
        ) = |x| Self(x, 7, [x, 1.0])
    );
    sample!(
        #[repr(align(16))]
        Aligned([f32; 3]) = |x| Self([x; 3])
    );
    sample!(
        #[repr(C, packed)]
        Packed(f64) = |x| Self(x.into())
    );
    sample!(TwoKinds(f64, [f32; 2]) = |x| Self(x.into(), [x; 2]));
    sample!(
        TwoRules(
            f64,
            #[reduce(max)]
            f64
        ) = |x| Self(x.into(), x.into())
    );

    on_ranks(&[3], |world| {
        slices::<Doubles>(world, 100_001);
        slices::<Skipping>(world, 30_001);
        slices::<Aligned>(world, 101);
        slices::<Packed>(world, 101);
        slices::<TwoKinds>(world, 101);
        slices::<TwoRules>(world, 101);
    });
}

#[test]
fn in_rank_order() {
    on_ranks(&RANK_COUNTS, everything::<Affine>);
}

#[test]
fn partial() {
    on_ranks(&RANK_COUNTS, everything::<Partial>);
}

#[test]
fn every_length_around_the_first_message() {
    on_ranks(&[2], |world| {
        (0..42).for_each(|len| slices::<Padded>(world, len))
    });
}

#[test]
fn other_communicators() {
    on_ranks(&[4], |world| {
        let reversed = world
            .split_by_color_with_key(Color::with_value(world.rank() % 2), -world.rank())
            .unwrap();
        let grid = world
            .create_cartesian_communicator(&[2, 2], &[true, false], true)
            .unwrap();
        values::<Affine>(&reversed);
        slices::<Partial>(&reversed, 100);
        slices::<Affine>(&world.duplicate(), 100);
        slices::<Affine>(&grid, 100);
        slices::<Affine>(&SimpleCommunicator::self_comm(), 100);
        let unsized_comm: &dyn Communicator = world;
        assert_eq!(unsized_comm.all_reduce(&Sum(1)).unwrap(), Sum(4));
    });
}

#[test]
fn inputs_that_break_the_built_in_operations() {
    on_ranks(&[2], |world| {
        let rank = world.rank() as usize;
        assert_eq!(world.all_reduce(&Min([1, u64::MAX][rank])).unwrap(), Min(1));
        assert_eq!(
            world.all_reduce(&Max([1, u32::MAX][rank])).unwrap(),
            Max(u32::MAX)
        );
        let (mut bytes, mut shorts) = ([Wrapping(200_u8); 256], [Wrapping(30_000_i16); 256]);
        world
            .all_reduce_in_place(Sum::from_mut_slice(&mut bytes))
            .unwrap();
        world
            .all_reduce_in_place(Sum::from_mut_slice(&mut shorts))
            .unwrap();
        assert_eq!(
            (bytes, shorts),
            ([Wrapping(144); 256], [Wrapping(-5536); 256])
        );
        for pair in [[1.0, f64::NAN], [f64::NAN, 1.0]] {
            assert!(world.all_reduce(&Min(pair[rank])).unwrap().0.is_nan());
        }
        let zero = [0.0_f64, -0.0][rank];
        let (Min(low), Max(high)) = world.all_reduce(&(Min(zero), Max(zero))).unwrap();
        assert!(low.is_sign_negative() && high.is_sign_positive());
        world
            .all_reduce_in_place(Sum::<u8>::from_mut_slice(&mut []))
            .unwrap();
    });
}

#[test]
fn ready_made_reducers() {
    on_ranks(&RANK_COUNTS, |world| {
        let (rank, size) = (world.rank(), world.size());
        let far = u64::MAX - rank as u64;
        let args = (
            ArgMin {
                value: rank / 2,
                index: far,
            },
            ArgMax {
                value: -0.5 * f64::from(rank),
                index: [far; 2],
            },
        );
        let (low, high) = world.all_reduce(&args).unwrap();
        assert_eq!((low.value, low.index), (0, u64::MAX - u64::from(size > 1)));
        assert_eq!(high.index, [u64::MAX; 2]);

        let odd = (rank % 2 == 1).then_some(Prod(rank + 1));
        let product = (size > 1).then(|| Prod((2..=size).step_by(2).product()));
        assert_eq!(world.all_reduce(&[odd; 2]).unwrap(), [product; 2]);

        let terms: Vec<f64> = (0..5000)
            .map(|i| f64::from(i * 7919 % 1013 - 500) * 1.7_f64.powi(i % 200 - 100))
            .collect();
        let share = terms
            .iter()
            .copied()
            .skip(rank as usize)
            .step_by(size as usize);
        let mut sums = vec![share.collect::<ExactSum>(); 3];
        world.all_reduce_in_place(&mut sums).unwrap();
        assert_eq!(
            sums[2].value().to_bits(),
            ExactSum::from_iter(terms).value().to_bits()
        );

        // The even ranks but the last have nothing.
        let has_values = |rank: i32| rank % 2 == 1 || rank == size - 1;
        let own: Moments = [1e9 - 1.0, 1e9 + 1.0]
            .into_iter()
            .filter(|_| has_values(rank))
            .collect();
        let all = world.all_reduce(&own).unwrap();
        assert_eq!(
            all.count(),
            2 * (0..size).filter(|rank| has_values(*rank)).count() as u64
        );
        assert_eq!(
            (all.mean(), all.variance(), all.min(), all.max()),
            (1e9, 1.0, 1e9 - 1.0, 1e9 + 1.0)
        );
    });
}

#[test]
fn skipped_fields_inside_whole_values() {
    #[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
    struct Counted(#[reduce(sum)] i32, #[reduce(skip)] i32);

    #[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
    #[reduce(with = add)]
    struct Whole(i32, #[reduce(skip)] i32);

    fn add(a: &mut Whole, b: &Whole) {
        a.0 += b.0;
    }

    on_ranks(&[3], |world| {
        let rank = world.rank();
        for len in [1, 100] {
            let mut values = vec![(Some(Counted(1, rank)), Whole(1, rank)); len];
            world.all_reduce_in_place(&mut values).unwrap();
            assert_eq!(values, vec![(Some(Counted(3, rank)), Whole(3, rank)); len]);
        }
    });
}

#[test]
fn each_all_reduce_algorithm() {
    let (setting, algorithms, rings): (_, &[&str], &[&str]) = match Library::linked() {
        Library::OpenMpi => (
            "OMPI_MCA_coll_tuned_allreduce_algorithm",
            &["1", "2", "3", "4", "5", "6"],
            &["4", "5"],
        ),
        Library::Mpich => (
            "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM",
            &["recursive_doubling", "nb"],
            &[],
        ),
    };
    for (algorithm, ranks) in algorithms
        .iter()
        .flat_map(|algorithm| [(algorithm, 3), (algorithm, 4)])
    {
        let job = Job::new(ranks)
            .env("OMPI_MCA_coll_tuned_use_dynamic_rules", "1")
            .env(setting, algorithm)
            .without_shared_memory();
        job.on_world(|world| {
            for len in [1, 3, 3001, 40_000] {
                all_reduce_agrees::<Padded>(world, len);
                all_reduce_agrees::<FirstSkipped>(world, len);
                // The rings ignore rank order.
                if !rings.contains(algorithm) {
                    all_reduce_agrees::<Affine>(world, len);
                    all_reduce_agrees::<Partial>(world, len.min(10_000));
                }
            }
            let mut uneven = Padded::many(0, world.rank() as usize);
            assert!(world.all_reduce_in_place(&mut uneven).is_err());
        });
    }
}

fn all_reduce_agrees<T: Sample>(world: &SimpleCommunicator, len: usize) {
    let (mut values, expected) = (
        T::many(world.rank(), len),
        T::folded(0..world.size(), world.rank(), len),
    );
    assert_eq!(world.all_reduce(&values[0]).unwrap(), expected[0]);
    world.all_reduce_in_place(&mut values).unwrap();
    assert!(values == expected);
}

#[test]
fn over_tcp() {
    Job::new(2).over_tcp().on_world(|world| {
        everything::<Padded>(world);
        everything::<Partial>(world);
    });
}
