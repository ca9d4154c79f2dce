//! Types and checks that several tests share.

#[cfg(feature = "collectives")]
mod collectives;

#[cfg(feature = "collectives")]
pub use collectives::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::Job;
pub use mpi_derive_tests::{measure, pass};
use std::ffi::OsString;
use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

/// A type with a value for each rank and index. Float sums are exact, so trees don't matter.
pub trait Sample: Reduce + Wire + Clone + Debug + PartialEq {
    fn of(rank: i32, index: usize) -> Self;

    /// Restores the skipped fields that `rank` has.
    fn on(self, _rank: i32, _index: usize) -> Self {
        self
    }

    fn many(rank: i32, len: usize) -> Vec<Self> {
        (0..len).map(|index| Self::of(rank, index)).collect()
    }

    /// The serial fold over `ranks`, as `rank` must see it.
    fn folded(ranks: Range<i32>, rank: i32, len: usize) -> Vec<Self> {
        let fold = |index| serial(ranks.clone().map(|rank| Self::of(rank, index))).on(rank, index);
        (0..len).map(fold).collect()
    }
}

pub fn serial<T: Reduce>(values: impl IntoIterator<Item = T>) -> T {
    let combined = |mut earlier: T, later: T| {
        earlier.combine(&later);
        earlier
    };
    values.into_iter().reduce(combined).unwrap()
}

/// Commutative, with padding at its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Equivalence, Reduce)]
#[reduce(sum)]
pub struct Padded {
    pub x: f64,
    pub n: i32,
}

impl Sample for Padded {
    fn of(rank: i32, index: usize) -> Self {
        Self {
            x: f64::from(rank) + index as f64 / 4.0,
            n: rank - index as i32,
        }
    }
}

/// The map `x -> scale * x + shift`: not commutative, and padded.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Equivalence, serde::Serialize, serde::Deserialize,
)]
pub struct Affine {
    pub shift: u64,
    pub scale: u8,
}

impl Reduce for Affine {
    const COMMUTATIVE: bool = false;

    fn combine(&mut self, later: &Self) {
        self.shift = self
            .shift
            .wrapping_mul(later.scale.into())
            .wrapping_add(later.shift);
        self.scale = self.scale.wrapping_mul(later.scale);
    }
}

// Scales of 1 and 2 keep the product within a byte for up to 7 ranks, so it is associative.
impl Sample for Affine {
    fn of(rank: i32, index: usize) -> Self {
        Self {
            shift: (rank as u64 + 1).pow(3) + index as u64,
            scale: 2 - u8::from((rank as usize + index).is_multiple_of(5)),
        }
    }
}

/// Partial at two depths, not commutative, and with a field that is sent but not reduced.
#[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
pub struct Partial {
    #[mpi(skip)]
    pub name: String,
    pub order: Affine,
    #[reduce(skip)]
    pub owner: i32,
    pub inner: [FirstSkipped; 2],
    #[reduce(last)]
    pub last: u16,
}

impl Sample for Partial {
    fn of(rank: i32, index: usize) -> Self {
        let inner = [index, index + 1].map(|index| FirstSkipped::of(rank, index));
        Self {
            name: rank.to_string(),
            order: Affine::of(rank, index),
            owner: rank,
            inner,
            last: rank as u16,
        }
    }

    fn on(self, rank: i32, index: usize) -> Self {
        let inner = self.inner.map(|inner| inner.on(rank, index));
        Self {
            name: rank.to_string(),
            owner: rank,
            inner,
            ..self
        }
    }
}

/// Commutative, with a datatype that starts past offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
#[repr(C)]
pub struct FirstSkipped {
    #[mpi(skip)]
    pub own: [i32; 3],
    #[reduce(max)]
    pub high: i32,
    #[reduce(sum)]
    pub total: f64,
}

impl Sample for FirstSkipped {
    fn of(rank: i32, index: usize) -> Self {
        Self {
            own: [rank; 3],
            high: (rank + index as i32) % 3,
            total: f64::from(rank) * index as f64,
        }
    }

    fn on(self, rank: i32, _: usize) -> Self {
        Self {
            own: [rank; 3],
            ..self
        }
    }
}

/// Has a hand-written datatype, which is a new handle on each call and is not resized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reduce)]
#[repr(C, align(16))]
#[reduce(sum)]
pub struct Hand(pub [u16; 3]);

// SAFETY: the datatype is the only field.
unsafe impl Equivalence for Hand {
    type Out = mpi::datatype::UserDatatype;

    fn equivalent_datatype() -> Self::Out {
        mpi::datatype::UserDatatype::contiguous(3, &u16::equivalent_datatype())
    }
}

/// Compiles a program of `tests/c`, unless this is a rank.
pub fn c_program(name: &str) -> OsString {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !Job::is_rank() {
        let source = format!("{}/c/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let mut compile = Command::new(option_env!("MPICC").unwrap_or("mpicc"));
        assert!(
            compile
                .args(["-Wall", "-Werror", &source, "-o"])
                .arg(&program)
                .status()
                .unwrap()
                .success()
        );
    }
    program.into()
}
