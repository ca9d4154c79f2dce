//! Random struct definitions, which `build.rs` writes, against MPI and a serial fold.
#![allow(
    clippy::type_complexity,
    reason = "the generator nests types on purpose"
)]

#[cfg(feature = "collectives")]
mod files;

use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{measure, on_ranks, pass};
use std::fmt::Debug;

/// What a type must do, written out by the generator with no use of the library.
trait Model: Copy + Debug + PartialEq {
    const PAYLOAD: usize;

    fn random(rng: &mut Rng) -> Self;

    /// `self` after the sent fields of `sent` arrive in it.
    fn received(self, sent: Self) -> Self;

    /// `self` after the reduced fields of `result` arrive in it.
    fn reduced(self, result: Self) -> Self {
        self.received(result)
    }

    fn then(self, _later: Self) -> Self {
        unreachable!("only structs have a rule of their own")
    }
}

macro_rules! numbers {
    ($($ty:ty => |$rng:ident| $random:expr;)+) => {$(
        impl Model for $ty {
            const PAYLOAD: usize = size_of::<Self>();

            fn random($rng: &mut Rng) -> Self { $random }

            fn received(self, sent: Self) -> Self { sent }
        }
    )+};
}

// No sum or product of three of these overflows or rounds.
numbers! {
    bool => |rng| rng.bool();
    u8 => |rng| rng.u8(..7);
    i16 => |rng| rng.i16(-31..32);
    i32 => |rng| rng.i32(-1290..1290);
    u64 => |rng| rng.u64(..1 << 21);
    i128 => |rng| rng.i128(-1 << 42..1 << 42);
    f32 => |rng| rng.i8(1..9).into();
    f64 => |rng| rng.i8(-9..9).into();
}

const fn total(sizes: &[usize]) -> usize {
    match sizes {
        [] => 0,
        [first, rest @ ..] => *first + total(rest),
    }
}

fn apply<T>(a: T, b: T, how: impl Fn(T, T) -> T) -> T {
    how(a, b)
}

fn zip<T: Copy, const N: usize>(a: [T; N], b: [T; N], each: impl Fn(T, T) -> T) -> [T; N] {
    std::array::from_fn(|index| each(a[index], b[index]))
}

impl<T: Model, const N: usize> Model for [T; N] {
    const PAYLOAD: usize = N * T::PAYLOAD;

    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }

    fn received(self, sent: Self) -> Self {
        zip(self, sent, T::received)
    }

    fn reduced(self, result: Self) -> Self {
        zip(self, result, T::reduced)
    }
}

impl<A: Model, B: Model> Model for (A, B) {
    const PAYLOAD: usize = A::PAYLOAD + B::PAYLOAD;

    fn random(rng: &mut Rng) -> Self {
        (A::random(rng), B::random(rng))
    }

    fn received(self, sent: Self) -> Self {
        (self.0.received(sent.0), self.1.received(sent.1))
    }
}

fn check<T: Model + Reduce + Wire>(world: &SimpleCommunicator) {
    let (rank, size, name) = (world.rank(), world.size(), std::any::type_name::<T>());
    let values = |rank: i32| {
        let mut rng = Rng::with_seed(rank as u64);
        Vec::from_iter((0..33).map(|_| T::random(&mut rng)))
    };
    let each = |a: &[T], b: &[T], how: fn(T, T) -> T| {
        Vec::from_iter(a.iter().zip(b).map(|(a, b)| how(*a, *b)))
    };
    let own = values(rank);
    assert_eq!(
        measure(view(&own).as_datatype()),
        (0, size_of::<T>(), T::PAYLOAD),
        "{name}"
    );
    assert_eq!(
        (layout::<T>().extent(), layout::<T>().payload()),
        (size_of::<T>(), T::PAYLOAD),
        "{name}"
    );

    let mut received = own.clone();
    pass(world, &view(&own), &mut view_mut(&mut received));
    assert_eq!(
        received,
        each(&own, &values((rank + size - 1) % size), T::received)
    );

    let fold = (1..size).fold(values(0), |fold, rank| each(&fold, &values(rank), T::then));
    let reduced = each(&own, &fold, T::reduced);
    #[cfg(feature = "collectives")]
    {
        let mut in_place = own.clone();
        world.all_reduce_in_place(&mut in_place).unwrap();
        assert_eq!(in_place, reduced);
    }

    // Intel MPI divides by the size of the datatype.
    let is_intel = mpi::environment::library_version().is_ok_and(|it| it.contains("Intel"));
    if T::PAYLOAD > 0 || !is_intel {
        world.all_reduce_into(&view(&own), &mut view_mut(&mut received), operation::<T>());
        assert_eq!(each(&own, &received, T::reduced), reduced);
    }

    let mut combined = own[0];
    combined.combine(&own[1]);
    assert_eq!(combined, own[0].then(own[1]));
}

include!(concat!(env!("OUT_DIR"), "/random_structs.rs"));

#[test]
fn agree_with_their_models() {
    on_ranks(&[2], |world| CHECKS.iter().for_each(|check| check(world)));
    on_ranks(&[3], |world| {
        CHECKS.iter().step_by(5).for_each(|check| check(world))
    });
}
