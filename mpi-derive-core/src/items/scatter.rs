//! `scatter_from`, on `MPI_Scatterv`. The ranks must agree on the type and the root.

use super::moving;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::plain::Plain;

pub(crate) fn scatter<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Vec<T>, Error> {
    call.guard(|| moving::scatter(call, plain, values, counts))
}
