//! `Moments`: count, mean, variance and range in one reduction.

use crate::reduce::by::{self, Rule};
use crate::reduce::nested::Reduce;
use crate::reduce::rule;
use crate::reduce::whole::Known;
use mpi_derive_macros::Equivalence;

/// The count, mean, population variance and range of the values pushed on all ranks.
///
/// The variance is that of the population: the squares are divided by `count`, not `count - 1`. It is
/// at least as accurate as Welford's update, also when the mean is far larger than the spread, and a
/// rank may push nothing. Every rank gets the same bits, but the last bits of the mean and the
/// variance depend on the number of ranks and on how the values are spread over them.
///
/// Fill one with `collect`, `extend` or `push`, and reduce it alone or as a field.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Clone, Equivalence, Reduce)]
/// struct Survey { heights: Moments }
///
/// let heights = [1e9 + 1.0, 1e9 + 2.0];
/// let mut own = Survey { heights: heights.into_iter().collect() };
/// own.heights.push(1e9 + 3.0);
///
/// // `world.all_reduce(&own)` does this with the value of each other rank.
/// own.combine(&Survey { heights: [1e9 + 4.0].into_iter().collect() });
/// let all = own.heights;
/// assert_eq!((all.count(), all.mean(), all.variance()), (4, 1e9 + 2.5, 1.25));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Equivalence)]
#[cfg_attr(feature = "merge", derive(serde::Serialize, serde::Deserialize))]
#[must_use = "a reduction returns its result, and leaves its argument as it was"]
pub struct Moments {
    // Users' `.npy` files have these fields, so their names, types and meanings may never change.
    count: u64,
    /// The mean, rounded. The next field holds what the rounding left out, so that an update rounds
    /// at the scale of the spread rather than of the values.
    origin: f64,
    mean_from_origin: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
    min: f64,
    max: f64,
}

impl Moments {
    /// Adds one value.
    #[inline]
    pub fn push(&mut self, value: f64) {
        self.add(&Self {
            count: 1,
            origin: value,
            mean_from_origin: 0.0,
            squares: 0.0,
            min: value,
            max: value,
        });
    }

    /// The number of values.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean, or NaN if there is no value.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.or_nan(if self.is_finite() {
            self.origin + self.mean_from_origin
        } else {
            self.min + self.max
        })
    }

    /// The population variance (divided by `count`), or NaN if there is no value or one is not finite.
    #[must_use]
    pub fn variance(&self) -> f64 {
        self.or_nan(if self.is_finite() {
            self.squares / self.count as f64
        } else {
            f64::NAN
        })
    }

    /// The smallest value, or NaN if there is none or one is NaN.
    #[must_use]
    pub fn min(&self) -> f64 {
        self.or_nan(self.min)
    }

    /// The largest value, or NaN if there is none or one is NaN.
    #[must_use]
    pub fn max(&self) -> f64 {
        self.or_nan(self.max)
    }

    fn is_finite(&self) -> bool {
        self.min.is_finite() && self.max.is_finite()
    }

    fn or_nan(&self, statistic: f64) -> f64 {
        if self.count == 0 { f64::NAN } else { statistic }
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    #[inline]
    fn add(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            let distance =
                (other.origin - self.origin) + (other.mean_from_origin - self.mean_from_origin);
            let count = self
                .count
                .checked_add(other.count)
                .expect("overflow in the `u64` count of a `Moments`");
            let shift = distance * (other.count as f64 / count as f64);
            self.squares += other.squares + distance * shift * self.count as f64;
            (self.origin, self.mean_from_origin) =
                two_sum(self.origin, self.mean_from_origin + shift);
            self.count = count;
            rule::Min::min(&mut self.min, &other.min);
            rule::Max::max(&mut self.max, &other.max);
        }
    }
}

/// The rounded sum, and its exact error (Knuth).
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_in_sum = sum - a;
    (sum, (a - (sum - b_in_sum)) + (b - b_in_sum))
}

impl Reduce for Moments {
    const COMMUTATIVE: bool = true;

    fn __rule() -> impl Rule<Self> {
        Known(by::Nested)
    }

    fn combine(&mut self, later: &Self) {
        // The update rounds differently in the two orders, so the values choose the order.
        let key = |m: &Self| {
            (
                m.count,
                [m.origin, m.mean_from_origin, m.squares].map(f64::to_bits),
            )
        };
        let mut other = *later;
        if key(self) < key(&other) {
            std::mem::swap(self, &mut other);
        }
        self.add(&other);
    }
}

impl Extend<f64> for Moments {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        moments.extend(values);
        moments
    }
}
