//! Fields of the standard library's and other crates' types.

use crate::common::*;
use half::f16;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::on_ranks;
use nalgebra::{Isometry3, Point3, SMatrix, Vector3};
use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::time::Duration;
use uom::si::f64::Length;
use uom::si::length::meter;

#[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
struct Stats<const D: usize> {
    #[reduce(sum)]
    time: Duration,
    #[reduce(first)]
    cells: Range<usize>,
    #[reduce(sum)]
    path: Length,
    #[reduce(max)]
    activation: f16,
    #[reduce(min)]
    low: Vector3<f64>,
    #[reduce(max)]
    high: Point3<f32>,
    #[reduce(sum)]
    inertia: SMatrix<f64, D, D>,
    #[reduce(last)]
    pose: Isometry3<f64>,
    #[reduce(sum)]
    energy: ExactSum,
    // SAFETY: an address is four numbers.
    #[mpi(unsafe(bytes))]
    #[reduce(with = Ord::max)]
    address: Ipv4Addr,
}

fn stats(rank: i32) -> Stats<2> {
    let (x, mut energy) = (f64::from(rank), ExactSum::default());
    energy += x;
    Stats {
        time: Duration::from_millis(600),
        cells: 3..7 + rank as usize,
        path: Length::new::<meter>(x),
        activation: f16::from_f64(-x),
        low: Vector3::new(x, -x, 1.0),
        high: Point3::new(rank as f32, -rank as f32, 1.0),
        inertia: SMatrix::<f64, 2, 2>::new(1.0, x, 0.0, 2.0),
        pose: Isometry3::translation(x, 0.0, 0.0),
        energy,
        address: Ipv4Addr::new(127, 0, 0, rank as u8),
    }
}

#[test]
fn as_fields() {
    on_ranks(&[3], |world| {
        let expected = Stats {
            time: Duration::from_millis(1800),
            cells: 3..7,
            path: Length::new::<meter>(3.0),
            activation: f16::NEG_ZERO,
            low: Vector3::new(0.0, -2.0, 1.0),
            high: Point3::new(2.0, 0.0, 1.0),
            inertia: SMatrix::<f64, 2, 2>::new(3.0, 3.0, 0.0, 6.0),
            energy: [3.0].into_iter().collect(),
            ..stats(2)
        };
        let own = stats(world.rank());
        assert_eq!(world.all_reduce(&own).unwrap(), expected);
        let mut received = own.clone();
        pass(world, &own, &mut received);
        assert_eq!(received, stats((world.rank() + 2) % 3));
        let mut deep = vec![own];
        world.all_reduce_deep(&mut deep).unwrap();
        assert_eq!(deep, [expected]);
    });
}

#[test]
fn in_wrappers() {
    on_ranks(&[3], |world| {
        let rank = world.rank();
        let time = |rank: i32| Duration::from_secs(rank as u64);
        let own = (
            Max(time(rank)),
            And(rank < 2),
            Or(rank == 2),
            Xor(rank + 1),
            First(rank),
            Last(rank),
        );
        assert_eq!(
            world.all_reduce(&own),
            Ok((
                Max(time(2)),
                And(false),
                Or(true),
                Xor(0),
                First(0),
                Last(2)
            ))
        );
        let lists = world.all_merge((Concat(vec![rank]), Union(BTreeSet::from([rank / 2]))));
        assert_eq!(lists, Ok((Concat(vec![0, 1, 2]), Union([0, 1].into()))));

        let mut atoms = vec![(String::new(), Vector3::new(1.0, rank.into(), 0.0)); 50];
        world
            .all_reduce_field(&mut atoms, |atom| Sum::from_mut(&mut atom.1))
            .unwrap();
        assert_eq!(atoms[49].1, Vector3::new(3.0, 3.0, 0.0));

        let tail: Box<[i32]> = vec![1; rank as usize + 1].into();
        assert_eq!(*world.all_merge(Sum(tail)).unwrap().0, [3, 2, 1]);
    });
}
