//! `ExactSum`: a fixed-point accumulator wide enough for every `f64`.
//!
//! The method is that of Neal's superaccumulators (arXiv:1505.05571). The `xsum` crate has them,
//! but keeps its state private and on the heap, where no datatype can reach it.

use crate::reduce::by::{self, Rule};
use crate::reduce::nested::Reduce;
use crate::reduce::rule;
use crate::reduce::whole::Known;
use mpi_derive_macros::Equivalence;
use std::fmt::{self, Debug, Formatter};
use std::iter;
use std::ops::AddAssign;

const FRACTION_BITS: u32 = 52;
/// A float's class is its sign and exponent bits.
const CLASSES: usize = 1 << 12;
const EXPONENT: usize = 0x7ff;
const LIMB_BITS: u32 = 32;
const LIMB_MASK: i64 = (1 << LIMB_BITS) - 1;
/// How many terms may be added between two carries. A term is below 2^52 in each limb that it touches, so an `i64`
/// holds this many and a carry.
const TERMS_PER_CARRY: u32 = 2046;
/// Fewer terms than this don't repay clearing and reading the table of [`ExactSum::add_many`].
const MANY: usize = 2048;

const POSITIVE_INFINITY: u32 = 1;
const NEGATIVE_INFINITY: u32 = 2;
const NAN: u32 = POSITIVE_INFINITY | NEGATIVE_INFINITY;

/// The correctly rounded sum of the `f64`s pushed: the same bits for any order, split or rank count.
///
/// Nothing is rounded before [`value`](Self::value), so cancellation and intermediate overflow lose
/// nothing. It holds 2^100 terms and takes 552 bytes. `sum`, `collect` and `extend` are faster than `push`.
///
/// Fill one with `sum`, `collect`, `extend`, `+=` or `push`, and reduce it alone or as a field.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Clone, Equivalence, Reduce)]
/// struct Totals { energy: ExactSum }
///
/// // Plain `f64`s would overflow here, and lose the 1.
/// let energies = [1e308, 1.0, 1e308];
/// let mut own = Totals { energy: energies.iter().sum() };
/// own.energy += -1e308;
///
/// // `world.all_reduce(&own)` does this with the value of each other rank.
/// own.combine(&Totals { energy: [-1e308].into_iter().sum() });
/// assert_eq!(own.energy.value(), 1.0);
/// ```
#[derive(Clone, Copy, Default, Equivalence)]
#[cfg_attr(feature = "merge", derive(serde::Serialize, serde::Deserialize))]
#[must_use = "a reduction returns its result, and leaves its argument as it was"]
pub struct ExactSum {
    // Users' `.npy` files have these fields, so their names, types and meanings may never change.
    /// The sum in units of 2^-1074, in base 2^32, lowest limb first. These are 68 limbs; serde and
    /// `Default` stop at arrays of 32.
    limbs: [[i64; 17]; 4],
    /// Terms added since the carries were passed on.
    terms: u32,
    /// A bit for each kind of term that is not finite, set once such a term has been added.
    special: u32,
}

impl ExactSum {
    /// Adds one term.
    #[inline]
    pub fn push(&mut self, term: f64) {
        if term.is_finite() {
            let (class, significand) = split(term);
            self.add(class, significand, 0);
        } else {
            self.add_special(term);
        }
    }

    /// The sum, rounded to nearest with ties to even. An exact zero is +0.
    ///
    /// It is NaN if a term was, or if there were infinities of both signs.
    #[must_use]
    pub fn value(&self) -> f64 {
        match self.special {
            0 => {}
            POSITIVE_INFINITY => return f64::INFINITY,
            NEGATIVE_INFINITY => return f64::NEG_INFINITY,
            _ => return f64::NAN,
        }
        let mut sum = self.carried();
        if sum.limbs.as_flattened().last().is_some_and(|top| *top < 0) {
            sum.limbs
                .as_flattened_mut()
                .iter_mut()
                .for_each(|limb| *limb = -*limb);
            return -round(sum.carried().limbs.as_flattened());
        }
        round(sum.limbs.as_flattened())
    }

    /// Adds `significand << shift`, with the sign and exponent of `class`. It has at most 53 bits.
    #[inline]
    fn add(&mut self, class: usize, significand: u64, shift: u32) {
        if self.terms >= TERMS_PER_CARRY {
            self.carry();
        }
        self.terms += 1;
        // Subnormals have exponent 0, and the scale of exponent 1.
        let position = ((class & EXPONENT) as u32).saturating_sub(1) + shift;
        let (limb, bit) = ((position / LIMB_BITS) as usize, position % LIMB_BITS);
        let sign = 1 - 2 * (class >> 11) as i64;
        let limbs = self.limbs.as_flattened_mut();
        limbs[limb] += sign * ((significand << bit) as i64 & LIMB_MASK);
        limbs[limb + 1] += sign * (significand >> (LIMB_BITS - bit)) as i64;
    }

    #[cold]
    fn add_special(&mut self, term: f64) {
        self.special |= match term {
            f64::INFINITY => POSITIVE_INFINITY,
            f64::NEG_INFINITY => NEGATIVE_INFINITY,
            _ => NAN,
        };
    }

    /// Sums significands by sign and exponent first, which takes one addition a term and no shift.
    fn add_many(&mut self, terms: impl Iterator<Item = f64>) {
        let mut table = [0_u64; CLASSES];
        // Terms that are not finite always overflow, so the loop needs no other test.
        (table[EXPONENT], table[CLASSES - 1]) = (u64::MAX, u64::MAX);
        terms.for_each(|term| {
            let (class, significand) = split(term);
            let (total, overflowed) = table[class].overflowing_add(significand);
            table[class] = if overflowed {
                self.add_overflow(term, total)
            } else {
                total
            };
        });
        (table[EXPONENT], table[CLASSES - 1]) = (0, 0);
        for (class, total) in table
            .into_iter()
            .enumerate()
            .filter(|(_, total)| *total != 0)
        {
            self.add(class, total & LIMB_MASK as u64, 0);
            self.add(class, total >> LIMB_BITS, LIMB_BITS);
        }
    }

    /// Called when `term` has overflowed its entry of the table. Adds the overflow to the limbs, and gives what
    /// stays in the entry.
    #[cold]
    fn add_overflow(&mut self, term: f64, total: u64) -> u64 {
        if term.is_finite() {
            self.add(split(term).0, 1, u64::BITS);
            total
        } else {
            self.add_special(term);
            u64::MAX
        }
    }

    /// Brings every limb but the top one into `0..2^32`, which is one form for each sum.
    fn carry(&mut self) {
        let limbs = self.limbs.as_flattened_mut();
        for index in 1..limbs.len() {
            limbs[index] += limbs[index - 1] >> LIMB_BITS;
            limbs[index - 1] &= LIMB_MASK;
        }
        self.terms = 0;
    }

    fn carried(mut self) -> Self {
        self.carry();
        self
    }
}

/// A float's class and its significand.
#[inline]
fn split(term: f64) -> (usize, u64) {
    /// The bits to flip, by class: the class itself, and the leading 1 that all but subnormals imply.
    static FLIPS: [u64; CLASSES] = {
        let (mut flips, mut class) = ([0; CLASSES], 0);
        while class < CLASSES {
            flips[class] = (class as u64 ^ (class & EXPONENT != 0) as u64) << FRACTION_BITS;
            class += 1;
        }
        flips
    };
    let class = (term.to_bits() >> FRACTION_BITS) as usize;
    (class, term.to_bits() ^ FLIPS[class])
}

/// The float nearest to the carried, non-negative `limbs`.
fn round(limbs: &[i64]) -> f64 {
    // The top three limbs hold at least 65 bits, or else all of the sum.
    let top = limbs
        .iter()
        .rposition(|limb| *limb != 0)
        .unwrap_or(0)
        .max(2);
    let (below, window) = limbs[..=top].split_at(top - 2);
    let window = window
        .iter()
        .rev()
        .fold(0, |high, limb| high << LIMB_BITS | *limb as u128);
    let excess = (u128::BITS - window.leading_zeros()).saturating_sub(FRACTION_BITS + 1);

    let significand = (window >> excess) as u64;
    let twice_the_rest =
        (window & ((1 << excess) - 1)) << 1 | u128::from(below.iter().any(|limb| *limb != 0));
    let up = twice_the_rest + u128::from(significand & 1) > 1 << excess;
    // The significand's leading bit adds the missing 1 to the exponent, as does a carry from `up`.
    let exponent = below.len() as u64 * u64::from(LIMB_BITS) + u64::from(excess);
    let bits = (exponent << FRACTION_BITS) + significand + u64::from(up);
    f64::from_bits(bits.min(f64::INFINITY.to_bits()))
}

impl Reduce for ExactSum {
    const COMMUTATIVE: bool = true;

    fn __rule() -> impl Rule<Self> {
        Known(by::Nested)
    }

    fn combine(&mut self, later: &Self) {
        self.carry();
        for (limb, later) in self
            .limbs
            .as_flattened_mut()
            .iter_mut()
            .zip(later.limbs.as_flattened())
        {
            *limb += later;
        }
        self.special |= later.special;
        self.carry();
    }
}

impl rule::Sum for ExactSum {
    const COMMUTATIVE: bool = true;

    fn __rule() -> impl Rule<Self> {
        Known(by::Sum)
    }

    fn sum(&mut self, later: &Self) {
        self.combine(later);
    }
}

impl AddAssign<f64> for ExactSum {
    #[inline]
    fn add_assign(&mut self, term: f64) {
        self.push(term);
    }
}

impl AddAssign for ExactSum {
    fn add_assign(&mut self, other: Self) {
        self.combine(&other);
    }
}

impl AddAssign<&Self> for ExactSum {
    fn add_assign(&mut self, other: &Self) {
        self.combine(other);
    }
}

impl Extend<f64> for ExactSum {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, terms: I) {
        let mut terms = terms.into_iter();
        if terms
            .by_ref()
            .take(MANY)
            .map(|term| self.push(term))
            .fold(0, |count, ()| count + 1)
            == MANY
        {
            self.add_many(terms);
        }
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        sum.extend(terms);
        sum
    }
}

impl iter::Sum<f64> for ExactSum {
    fn sum<I: Iterator<Item = f64>>(terms: I) -> Self {
        terms.collect()
    }
}

impl<'a> iter::Sum<&'a f64> for ExactSum {
    fn sum<I: Iterator<Item = &'a f64>>(terms: I) -> Self {
        terms.copied().collect()
    }
}

impl iter::Sum for ExactSum {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// Compares the exact sums, not the rounded ones.
impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.special == other.special && self.carried().limbs == other.carried().limbs
    }
}

impl Debug for ExactSum {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExactSum").field(&self.value()).finish()
    }
}
