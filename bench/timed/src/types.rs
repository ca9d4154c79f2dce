//! The element types, as in `peers/types.h`.

use mpi_derive_core::prelude::*;
use std::fmt::Debug;

pub trait Element: Reduce + Wire + Copy {
    /// Its name in the peers, and in the report.
    const NAMES: (&str, &str);

    /// The same layout under rsmpi's derive, which can't leave a field out.
    type Twin: Equivalence + Copy;

    fn of(n: i32) -> Self;

    fn reduced_fields(&self) -> impl PartialEq + Debug;

    /// Whether it is `Whole`, which [`Self::by_closure`] needs.
    const HAS_CLOSURE: bool = true;

    /// Its own rules, as a closure.
    fn by_closure(world: &impl Communicator, values: &mut [Self]);
}

fn by_closure<T: Reduce + Whole + Clone>(world: &impl Communicator, values: &mut [T]) {
    world
        .all_reduce_in_place_with(values, |a, b| a.combine(b))
        .unwrap();
}

#[derive(Clone, Copy, PartialEq, Equivalence, Reduce)]
#[repr(C)]
#[reduce(sum)]
pub struct Padded {
    pub x: f64,
    pub n: i32,
}

#[derive(Clone, Copy, mpi::traits::Equivalence)]
#[repr(C)]
pub struct PaddedTwin(f64, i32);

impl Element for Padded {
    const NAMES: (&str, &str) = ("Padded", "padded");
    type Twin = PaddedTwin;

    fn by_closure(world: &impl Communicator, values: &mut [Self]) {
        by_closure(world, values);
    }

    fn of(n: i32) -> Self {
        Self { x: n.into(), n }
    }

    fn reduced_fields(&self) -> impl PartialEq + Debug {
        (self.x, self.n)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
#[repr(C)]
pub struct Mixed {
    #[reduce(sum)]
    energy: f64,
    #[reduce(min)]
    dt: f64,
    #[reduce(max)]
    speed: f64,
    #[reduce(sum)]
    count: i64,
    #[reduce(or)]
    flags: i32,
    #[reduce(and)]
    converged: bool,
}

#[derive(Clone, Copy, mpi::traits::Equivalence)]
#[repr(C)]
pub struct MixedTwin([f64; 3], i64, i32, bool);

impl Element for Mixed {
    const NAMES: (&str, &str) = ("Mixed", "mixed");
    type Twin = MixedTwin;

    fn by_closure(world: &impl Communicator, values: &mut [Self]) {
        by_closure(world, values);
    }

    fn of(n: i32) -> Self {
        let x = f64::from(n);
        Self {
            energy: x,
            dt: x,
            speed: x,
            count: n.into(),
            flags: n,
            converged: n % 3 > 0,
        }
    }

    fn reduced_fields(&self) -> impl PartialEq + Debug {
        *self
    }
}

#[derive(Clone, Copy, Equivalence, Reduce)]
#[repr(C)]
pub struct Vector(#[reduce(sum)] [f64; 3]);

#[derive(Clone, Copy, mpi::traits::Equivalence)]
#[repr(C)]
pub struct VectorTwin([f64; 3]);

impl Element for Vector {
    const NAMES: (&str, &str) = ("Vector", "vector");
    type Twin = VectorTwin;

    fn by_closure(world: &impl Communicator, values: &mut [Self]) {
        by_closure(world, values);
    }

    fn of(n: i32) -> Self {
        Self([n, -n, 1].map(f64::from))
    }

    fn reduced_fields(&self) -> impl PartialEq + Debug {
        self.0
    }
}

#[derive(Clone, Copy, Equivalence, Reduce)]
#[repr(C)]
#[reduce(sum)]
pub struct Partial {
    nb: i32,
    #[mpi(skip)]
    nb2: [i32; 100],
    #[mpi(skip)]
    nb3: [f32; 340],
    fnb: [[f32; 2]; 2],
}

#[derive(Clone, Copy, mpi::traits::Equivalence)]
#[repr(C)]
pub struct PartialTwin([i32; 101], [f32; 344]);

impl Element for Partial {
    const NAMES: (&str, &str) = ("Partial", "partial");
    const HAS_CLOSURE: bool = false;
    type Twin = PartialTwin;

    fn by_closure(_: &impl Communicator, _: &mut [Self]) {
        unreachable!("a closure takes whole values");
    }

    fn of(n: i32) -> Self {
        Self {
            nb: n,
            nb2: [n; 100],
            nb3: [0.0; 340],
            fnb: [[n as f32, 1.0]; 2],
        }
    }

    fn reduced_fields(&self) -> impl PartialEq + Debug {
        (self.nb, self.fnb)
    }
}

/// A 40-bit number that looks random.
pub fn scramble(index: usize) -> u64 {
    (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24
}

pub fn word(index: usize) -> String {
    format!("w{}", scramble(index))
}
