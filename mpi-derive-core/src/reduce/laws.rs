//! Checks, without MPI, that a [`Reduce`] gives one answer whatever the tree.
//!
//! MPI groups the ranks' values as it likes, and swaps them if the operation says that it may. So
//! an operation as harmless as `a + 2 * b` gives an answer that depends on the library and the
//! number of ranks:
//!
//! ```
//! use mpi_derive_core::prelude::*;
//!
//! #[derive(Clone, Debug, PartialEq, Reduce)]
//! struct Weighted(#[reduce(with = add_twice)] i32);
//!
//! fn add_twice(a: &mut i32, b: &i32) {
//!     *a += 2 * b;
//! }
//!
//! let counterexample = laws::check(&[Weighted(1)]).unwrap_err();
//! assert!(counterexample.to_string().ends_with("\
//!   (a . b) . c = Weighted(5)
//!   a . (b . c) = Weighted(7)"));
//! ```

use super::nested::{Reduce, take_result};
use std::any::type_name;
use std::fmt::{self, Debug, Display, Formatter};

/// Values for which a law fails. `Display` and `Debug` both show them, with the two results.
#[derive(Clone, PartialEq, Eq)]
pub struct Counterexample(String);

impl Display for Counterexample {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Debug for Counterexample {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Counterexample {}

/// [`check_by`] with `==`. Values that hold a NaN count as equal if they print the same.
///
/// # Errors
///
/// As for [`check_by`].
pub fn check<T: Reduce + Clone + Debug + PartialEq>(samples: &[T]) -> Result<(), Counterexample> {
    let holds_nan = |value: &T| !value.eq(value);
    check_by(samples, |a, b| {
        a == b || (holds_nan(a) && format!("{a:?}") == format!("{b:?}"))
    })
}

/// Tries every pair and triple of `samples`, repeats included, comparing results with `eq`.
///
/// Float sums are associative only up to rounding, so give them an `eq` with a tolerance. Skipped
/// fields play no part. The time grows with the cube of `samples.len()`.
///
/// # Errors
///
/// The first counterexample, if `combine` is not associative, or is declared commutative and is not.
pub fn check_by<T: Reduce + Clone + Debug>(
    samples: &[T],
    mut eq: impl FnMut(&T, &T) -> bool,
) -> Result<(), Counterexample> {
    let name = type_name::<T>();
    for a in samples {
        for b in samples {
            let ab = combined(a, b);
            for c in samples {
                let left = combined(&ab, c);
                let right = with_skipped_of(&left, combined(a, &combined(b, c)));
                if !eq(&left, &right) {
                    return Err(Counterexample(format!(
                        "`{name}` is not associative, so its result depends on MPI's tree:\n  \
                         a = {a:?}\n  b = {b:?}\n  c = {c:?}\n  \
                         (a . b) . c = {left:?}\n  a . (b . c) = {right:?}"
                    )));
                }
            }
            if T::COMMUTATIVE {
                let ba = with_skipped_of(&ab, combined(b, a));
                if !eq(&ab, &ba) {
                    return Err(Counterexample(format!(
                        "`{name}` is declared commutative and is not, so ranks may get different results:\n  \
                         a = {a:?}\n  b = {b:?}\n  a . b = {ab:?}\n  b . a = {ba:?}"
                    )));
                }
            }
        }
    }
    Ok(())
}

fn combined<T: Reduce + Clone>(earlier: &T, later: &T) -> T {
    let mut result = earlier.clone();
    result.combine(later);
    result
}

fn with_skipped_of<T: Reduce + Clone>(model: &T, mut value: T) -> T {
    let mut result = model.clone();
    take_result(&mut result, &mut value);
    result
}
