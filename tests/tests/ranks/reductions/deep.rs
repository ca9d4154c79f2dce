//! `all_reduce_deep`.

use crate::common::*;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{on_any_nodes, on_ranks};
use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, ShapeBuilder, s};

#[derive(Clone, Debug, PartialEq, Reduce)]
#[reduce(sum)]
struct Cluster {
    sum: Vec<f64>,
    count: u64,
}

#[derive(Clone, Debug, PartialEq, Reduce)]
struct Model {
    clusters: Vec<Cluster>,
    #[reduce(min)]
    low: Box<[[i32; 2]]>,
    order: Vec<Vec<Affine>>,
    partial: Vec<Partial>,
    #[reduce(sum)]
    exact: [Vec<ExactSum>; 2],
    #[reduce(max)]
    best: Option<u8>,
    #[reduce(with = f64::max)]
    peak: f64,
    #[reduce(last)]
    last: (u8, u16),
    #[mpi(pod)]
    #[reduce(sum)]
    force: glam::DVec3,
    #[reduce(skip)]
    name: String,
    parts: Vec<Model>,
}

fn model(rank: i32, len: usize) -> Model {
    let cluster = |index: usize| Cluster {
        sum: vec![f64::from(rank) + index as f64; index % 130],
        count: 1,
    };
    Model {
        clusters: (0..len).map(cluster).collect(),
        low: vec![[rank, -rank]; len].into(),
        order: vec![Affine::many(rank, len), vec![], Affine::many(rank, 2)],
        partial: Partial::many(rank, 3),
        exact: [vec![], vec![[0.1, rank.into()].into_iter().collect()]],
        best: (rank % 2 == 1).then_some(rank as u8),
        peak: rank.into(),
        last: (rank as u8, 7),
        force: glam::DVec3::splat(rank.into()),
        name: String::new(),
        parts: Vec::from_iter((len > 1).then(|| model(rank, 1))),
    }
}

#[test]
fn deep_values_equal_a_serial_fold() {
    fn own_skipped(model: &mut Model, rank: i32) {
        model
            .partial
            .iter_mut()
            .for_each(|value| *value = value.clone().on(rank, 0));
        model
            .parts
            .iter_mut()
            .for_each(|part| own_skipped(part, rank));
    }
    for ranks in [1, 2, 3] {
        on_any_nodes(ranks, |world| {
            for len in [0, 700] {
                let mut value = model(world.rank(), len);
                let mut expected = serial((0..world.size()).map(|rank| model(rank, len)));
                own_skipped(&mut expected, world.rank());
                (value.name, expected.name) = (world.rank().to_string(), world.rank().to_string());
                world.all_reduce_deep(&mut value).unwrap();
                assert!(value == expected);
            }
            world.all_reduce_deep(&mut Vec::<Cluster>::new()).unwrap();
        });
    }
}

#[test]
fn deep_lengths_that_differ_name_the_field() {
    on_ranks(&[3], |world| {
        let cluster = |len| Cluster {
            sum: vec![1.0; len],
            count: 1,
        };
        let is_odd = world.rank() == 1;
        // The totals are equal, so only the lengths themselves can tell.
        let own = if is_odd { [1, 3, 2] } else { [1, 2, 3] }
            .map(cluster)
            .to_vec();
        let mut value = own.clone();
        let phrases = [
            "rank 1 has length 3 in `Cluster::sum` (number 1",
            "rank 0 has length 2",
        ];
        same_error(
            world,
            world.all_reduce_deep(&mut value),
            LengthMismatch,
            &phrases,
        );
        assert_eq!(value, own);
        value.truncate(usize::from(!is_odd));
        same_error(
            world,
            world.all_reduce_deep(&mut value),
            LengthMismatch,
            &["rank 1 has length 0"],
        );

        let mut grid = Sum(Array2::<f64>::zeros(if is_odd { (3, 2) } else { (2, 3) }));
        same_error(
            world,
            world.all_reduce_deep(&mut grid),
            LengthMismatch,
            &["shape [3, 2]"],
        );
    });
}

#[test]
fn deep_arrays_in_any_memory_order() {
    #[derive(Debug, PartialEq, Reduce)]
    struct Fields {
        #[reduce(sum)]
        grid: Array2<(f64, f64)>,
        #[reduce(max)]
        matrix: DMatrix<i32>,
        #[reduce(min)]
        vector: DVector<f32>,
    }

    on_ranks(&[3], |world| {
        let cell = |scale: f64| {
            move |(i, j): (usize, usize)| (scale * (10 * i + j) as f64, scale * j as f64)
        };
        let grid = match world.rank() {
            0 => Array2::from_shape_fn((3, 4), cell(1.0)),
            1 => Array2::from_shape_fn((3, 4).f(), cell(1.0)),
            _ => Array2::from_shape_fn((3, 8), |(i, j)| cell(1.0)((i, (7 - j) / 2)))
                .slice_move(s![.., ..;-2]),
        };
        let fields = |grid, high: i32, low: f32| Fields {
            grid,
            matrix: DMatrix::from_fn(2, 3, |i, j| high * (i + 2 * j) as i32),
            vector: DVector::from_element(5, low),
        };
        let mut value = fields(grid, world.rank(), world.rank() as f32);
        world.all_reduce_deep(&mut value).unwrap();
        assert_eq!(
            value,
            fields(Array2::from_shape_fn((3, 4), cell(3.0)), 2, 0.0)
        );
    });
}

#[test]
fn two_pointers_of_one_type_are_two_rules() {
    const LEAST: fn(i32, i32) -> i32 = std::cmp::min;
    const GREATEST: fn(i32, i32) -> i32 = std::cmp::max;

    #[derive(Debug, PartialEq, Reduce)]
    struct Ends(
        #[reduce(with = LEAST)] i32,
        #[reduce(with = GREATEST)] i32,
        #[reduce(sum)] Vec<i32>,
    );

    on_ranks(&[3], |world| {
        let mut ends = Ends(world.rank(), world.rank(), vec![1]);
        world.all_reduce_deep(&mut ends).unwrap();
        assert_eq!(ends, Ends(0, 2, vec![3]));
    });
}

#[test]
fn a_boxed_array_of_half_a_gibibyte() {
    const LEN: usize = 1 << 26;
    mpi_derive_tests::Job::new(2).on_world(|world| {
        let mut values: Box<[f64; LEN]> = vec![0.0; LEN].try_into().unwrap();
        (values[0], values[LEN - 1]) = (0.5, f64::from(world.rank()));
        world.all_reduce_deep(Sum::from_mut(&mut *values)).unwrap();
        assert_eq!([values[0], values[1], values[LEN - 1]], [1.0, 0.0, 1.0]);

        // A call that may move its values gets a stack, but no larger one than the machine can have.
        let none: &[[f64; LEN]] = &[];
        assert_eq!(world.all_to_all_by(none, |_| 0).unwrap().1, [0, 0]);
    });
}
