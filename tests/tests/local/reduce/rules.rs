//! What each rule means, in concrete and in generic code.

use crate::{combined, panic_of};
use mpi_derive_core::prelude::*;
use num_complex::Complex;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::marker::PhantomData;
use std::num::Wrapping;
use std::time::Duration;

/// Checks a rule on a concrete field, and whether that makes the struct commutative.
macro_rules! concrete {
    ($rule:meta, $commutative:literal, $ty:ty: $a:expr, $b:expr => $expected:expr) => {{
        #[derive(Reduce)]
        struct Concrete(#[reduce($rule)] $ty);
        assert_eq!(combined(Concrete($a), Concrete($b)).0, $expected);
        assert_eq!([Concrete::COMMUTATIVE], [$commutative]);
    }};
}

/// Checks that a rule means the same on a generic field.
macro_rules! both {
    ($rule:meta, $commutative:literal, $ty:ty: $a:expr, $b:expr => $expected:expr) => {{
        concrete!($rule, $commutative, $ty: $a, $b => $expected);
        #[derive(Reduce)]
        struct Generic<T>(#[reduce($rule)] T);
        assert_eq!(combined(Generic::<$ty>($a), Generic($b)).0, $expected);
        assert_eq!([Generic::<$ty>::COMMUTATIVE], [$commutative]);
    }};
}

#[test]
fn on_numbers() {
    both!(sum, true, u8: 200, 55 => 255);
    both!(sum, true, i128: i128::MAX, i128::MIN => -1);
    both!(prod, true, i32: 1 << 30, -2 => i32::MIN);
    both!(sum, true, Wrapping<u8>: Wrapping(255), Wrapping(2) => Wrapping(1));
    both!(prod, true, f32: 1.5, 4.0 => 6.0);
    both!(prod, true, Complex<f64>: Complex::I, Complex::I => -Complex::<f64>::ONE);
    both!(prod, true, Complex<i8>: Complex::new(50, 1), Complex::new(2, 1) => Complex::new(99, 52));
    both!(sum, true, Complex<i8>: Complex::new(126, 1), Complex::new(1, 1) => Complex::new(127, 2));
    both!(min, true, u64: u64::MAX, 1 => 1);
    both!(min, true, half::f16: half::f16::PI, half::f16::E => half::f16::E);
    both!(max, true, char: 'é', 'z' => 'é');
    both!(and, true, u8: 0b110, 0b011 => 0b010);
    both!(or, true, bool: false, true => true);
    both!(xor, true, bool: true, true => false);
    both!(first, false, f64: 1.0, 2.0 => 1.0);
    both!(last, false, String: "a".into(), "b".into() => "b");
}

#[test]
fn float_extremes_have_the_same_bits_in_either_order() {
    let odd_nan = f64::from_bits(0xfff0_0000_0000_0001);
    let ascending = [
        f64::NEG_INFINITY,
        -1.0,
        -0.0,
        0.0,
        5e-324,
        1.0,
        f64::INFINITY,
    ];
    let extremes =
        |a: f64, b: f64| [combined(Min(a), Min(b)).0, combined(Max(a), Max(b)).0].map(f64::to_bits);
    for (index, low) in ascending.into_iter().enumerate() {
        for high in &ascending[index..] {
            let expected = [low, *high].map(f64::to_bits);
            assert_eq!([extremes(low, *high), extremes(*high, low)], [expected; 2]);
        }
        for (a, b) in [(low, odd_nan), (odd_nan, low), (odd_nan, f64::NAN)] {
            assert_eq!(extremes(a, b), [f64::NAN.to_bits(); 2]);
        }
    }
}

#[test]
fn reach_into_containers() {
    both!(min, true, [i32; 2]: [1, 9], [2, 0] => [1, 0]);
    both!(max, true, [[u8; 1]; 2]: [[1], [9]], [[2], [0]] => [[2], [9]]);
    both!(min, true, Option<i32>: None, Some(3) => Some(3));
    both!(min, true, Option<i32>: Some(3), None => Some(3));
    both!(sum, true, Vec<i32>: vec![1], vec![2, 3] => [3, 3]);
    both!(min, true, Vec<i32>: vec![1, 9, 5], vec![2, 0] => [1, 0, 5]);
    both!(sum, true, (u8, [f32; 1]): (1, [2.0]), (3, [4.0]) => (4, [6.0]));
    both!(sum, true, HashMap<u8, u8>: [(1, 1), (2, 2)].into(), [(2, 5), (3, 3)].into() => [(1, 1), (2, 7), (3, 3)].into());
    both!(nested, true, BTreeMap<u8, Max<u8>>: [(1, Max(1))].into(), [(1, Max(4))].into() => [(1, Max(4))].into());
    both!(concat, false, Vec<u8>: vec![3, 2], vec![5, 1] => [3, 2, 5, 1]);
    both!(concat, false, Option<String>: Some("a".into()), Some("b".into()) => Some("ab".into()));
    both!(union, true, BTreeSet<u8>: [1, 2].into(), [2, 3].into() => [1, 2, 3].into());
}

#[test]
fn foreign_types_fall_back_on_their_operators() {
    /// Its integer is meant to wrap, and its other fields only travel as integers.
    #[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
    struct Load(#[mpi(pod)] glam::Vec2, Wrapping<u8>, half::f16, Duration);

    impl std::ops::AddAssign for Load {
        fn add_assign(&mut self, later: Self) {
            (self.0, self.1) = (self.0 + later.0, self.1 + later.1);
        }
    }

    let load = |x, hash| {
        Load(
            glam::Vec2::splat(x),
            Wrapping(hash),
            half::f16::ONE,
            Duration::ZERO,
        )
    };
    concrete!(sum, false, Load: load(1.0, 255), load(2.0, 2) => load(3.0, 1));
    concrete!(sum, false, [glam::Vec2; 1]: [glam::Vec2::X], [glam::Vec2::Y] => [glam::Vec2::ONE]);
    concrete!(with = std::ops::Add::add, false, glam::IVec2: glam::IVec2::X, glam::IVec2::Y => glam::IVec2::ONE);

    let [one, two, three] = [1, 2, 3].map(Duration::from_secs);
    concrete!(sum, true, Duration: one, two => three);
    concrete!(min, false, Option<Duration>: None, Some(two) => Some(two));
    concrete!(max, false, [Duration; 2]: [one, three], [two, one] => [two, three]);
    concrete!(sum, true, BTreeMap<u8, Vec<Duration>>: [(1, vec![one])].into(), [(1, vec![two])].into() => [(1, vec![three])].into());
    let (a, b) = (
        nalgebra::Matrix2::new(1.0, 2.0, 3.0, 4.0),
        nalgebra::Matrix2::new(0.0, 1.0, 1.0, 0.0),
    );
    concrete!(prod, false, nalgebra::Matrix2<f64>: a, b => a * b);
}

#[test]
fn a_rule_trait_comes_before_an_operator() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Magnitude(i32);

    impl rule::Max for Magnitude {
        fn max(&mut self, later: &Self) {
            self.0 = if later.0.abs() > self.0.abs() {
                later.0
            } else {
                self.0
            };
        }
    }

    both!(max, false, Magnitude: Magnitude(1), Magnitude(-2) => Magnitude(-2));
    both!(max, false, [Option<Magnitude>; 1]: [Some(Magnitude(-3))], [Some(Magnitude(2))] => [Some(Magnitude(-3))]);
}

#[test]
fn functions() {
    fn larger<T: Ord + Copy>(a: &mut T, b: &T) {
        *a = (*a).max(*b);
    }

    concrete!(with = larger, false, (u8, u8): (1, 9), (2, 0) => (2, 0));

    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reduce)]
    #[reduce(with = larger::<Self>, commutative)]
    enum Health {
        Fine,
        Failed(u8),
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reduce)]
    #[reduce(with = larger)]
    struct Pair<T: Ord + Copy>(T, u8);

    both!(nested, false, Pair<u8>: Pair(1, 9), Pair(2, 0) => Pair(2, 0));
    both!(nested, true, Health: Health::Fine, Health::Failed(1) => Health::Failed(1));
}

#[test]
fn defaults_and_skips() {
    #[derive(Debug, PartialEq, Reduce)]
    #[reduce(sum)]
    struct Mixed<'a, T, Marker, const N: usize> {
        sums: [T; N],
        #[reduce(max)]
        times: [Duration; N],
        #[reduce(skip)]
        name: &'a str,
        #[mpi(skip)]
        kept: Marker,
        marker: PhantomData<Marker>,
    }

    let mixed = |sum, time, name, kept: char| Mixed {
        sums: [sum],
        times: [Duration::from_secs(time)],
        name,
        kept,
        marker: PhantomData,
    };
    assert_eq!(
        combined(mixed(1, 1, "a", 'a'), mixed(2, 5, "b", 'b')),
        mixed(3, 5, "a", 'a')
    );
}

#[test]
fn packed() {
    #[derive(Clone, Copy, Debug, PartialEq, Reduce)]
    struct Inner(#[reduce(sum)] u64, #[reduce(skip)] u8);

    #[derive(Reduce)]
    #[repr(C, packed)]
    struct Packed<T>(#[reduce(or)] u8, #[reduce(sum)] [T; 2], Inner);

    let Packed(bits, sums, inner) = combined(
        Packed(1, [1.0, 2.0], Inner(1, 7)),
        Packed(2, [3.0, 4.0], Inner(2, 8)),
    );
    assert_eq!((bits, sums, inner), (3, [4.0, 6.0], Inner(3, 7)));
}

#[test]
fn more_types_and_shapes_of_function() {
    #[derive(Clone, Debug, PartialEq)]
    struct Owned(Vec<u8>);

    impl std::ops::AddAssign<&Self> for Owned {
        fn add_assign(&mut self, later: &Self) {
            self.0[0] += later.0[0];
        }
    }

    let [one, two, three] = [1, 2, 3].map(Duration::from_secs);
    both!(sum, true, Duration: one, two => three);
    both!(max, false, [Duration; 2]: [one, three], [two, one] => [two, three]);
    both!(sum, true, Box<[i32]>: [1].into(), [2, 3].into() => Box::<[_]>::from([3, 3]));
    concrete!(sum, false, Box<[Owned]>: [Owned(vec![1])].into(), [Owned(vec![2])].into() => Box::<[_]>::from([Owned(vec![3])]));
    concrete!(with = f64::max, false, f64: 1.0, 2.0 => 2.0);
    concrete!(with = std::cmp::min, false, (u8, u8): (1, 9), (2, 0) => (1, 9));

    let mut sum = ExactSum::default();
    sum += 1e100;
    sum += combined(Sum(sum), Sum([1.0, -2e100].into_iter().collect())).0;
    assert_eq!(sum.value(), 1.0);
}

#[test]
fn the_two_meanings_of_min_on_a_struct() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reduce)]
    #[reduce(min)]
    struct Cell(i32, i32);

    concrete!(with = std::cmp::min, false, Cell: Cell(1, 9), Cell(2, 0) => Cell(1, 9));
    both!(nested, true, Cell: Cell(1, 9), Cell(2, 0) => Cell(1, 0));
}

#[test]
fn arrays_of_different_shapes_are_refused() {
    use ndarray::{ArcArray2, Array2, array};

    /// Our feature has no rule for this type, so it falls back on `+=`, as all do without the feature.
    #[derive(Reduce)]
    struct Shared(#[reduce(sum)] ArcArray2<f64>);

    let (grid, row) = (array![[1, 2], [3, 4]], array![[1, 1]]);
    let shared = |array: &Array2<i32>| array.mapv(f64::from).into_shared();
    let flipped = grid.clone().reversed_axes();
    both!(sum, true, Array2<i32>: grid.clone(), flipped.clone() => array![[2, 5], [5, 8]]);
    concrete!(sum, false, ArcArray2<f64>: shared(&grid), shared(&grid) => shared(&(&grid * 2)));
    for message in [
        panic_of(|| combined(Sum(grid.clone()), Sum(row.clone()))),
        panic_of(|| combined(Max(grid.clone()), Max(array![[1, 1, 1, 1]]))),
        panic_of(|| combined(Shared(shared(&grid)), Shared(shared(&row)))),
    ] {
        assert!(message.contains("shapes differ"), "{message}");
    }
}

#[test]
fn a_raw_word_means_what_the_plain_one_does() {
    #[derive(Reduce)]
    #[r#repr(C, r#packed)]
    #[reduce(r#sum)]
    struct Raw(u8, #[r#reduce(max)] u64);

    let Raw(sum, max) = combined(Raw(1, 5), Raw(2, 4));
    assert_eq!((sum, max), (3, 5));
}

#[test]
fn a_function_may_have_the_name_of_one_of_ours() {
    #[derive(Debug, PartialEq, Reduce)]
    struct Inner(#[reduce(with = std::cmp::max)] u8);

    concrete!(with = Inner::combine, false, Inner: Inner(1), Inner(2) => Inner(2));
}

#[test]
fn the_two_meanings_of_first_on_an_option() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Search(
        Option<First<u8>>,
        First<Option<u8>>,
        Option<Last<u8>>,
        Last<Option<u8>>,
    );

    let of = |hit: Option<u8>| Search(hit.map(First), First(hit), hit.map(Last), Last(hit));
    assert_eq!(
        [None, Some(42), Some(7), None]
            .map(of)
            .into_iter()
            .reduce(combined),
        Some(Search(
            Some(First(42)),
            First(None),
            Some(Last(7)),
            Last(None)
        ))
    );
}

#[test]
fn structs_may_hold_each_other_if_one_field_has_a_function() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Folder(#[reduce(sum)] u8, Vec<Archive>);

    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Archive(#[reduce(with = Reduce::combine)] Vec<Folder>);

    let of = |files| Folder(files, vec![Archive(vec![Folder(files, vec![])])]);
    assert_eq!(combined(of(1), of(2)), of(3));
}
