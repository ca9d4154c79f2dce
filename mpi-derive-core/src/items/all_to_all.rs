//! `all_to_all`, `all_to_all_by` and `redistribute`. The ranks must agree on the type.

use super::gather::require_plain;
use super::grouped;
use super::moving::{self, Counted};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::interop::datatype::HasEquivalence;
use crate::layout::plain::Plain;
use crate::sys::handles::datatype::MOST_COUNTED;
use mpi::Rank;

pub(crate) fn all_to_all<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Counted<T>, Error> {
    call.guard(|| {
        Ok(moving::all_to_all(&call.with_shape(plain.shape), plain, values, counts, None)?.1)
    })
}

pub(crate) fn all_to_all_by<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
) -> Result<Counted<T>, Error> {
    call.guard(|| grouped::all_to_all_by(call, plain, values, destination, usize::MAX))
}

pub(crate) fn redistribute<T: HasEquivalence>(
    call: Call<T>,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
) -> Result<Vec<T>, Error> {
    call.guard(|| {
        Ok(grouped::all_to_all_by(
            call,
            require_plain(call)?,
            values,
            destination,
            MOST_COUNTED,
        )?
        .0)
    })
}
