//! `scatter_from`, on `MPI_Scatterv`. The ranks must agree on the type and the root.

use crate::layout::plain::Plain;
use crate::protocol::call::Call;
use crate::protocol::error::Error;
use crate::protocol::moving;

pub(super) fn scatter<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Vec<T>, Error> {
    call.guard(|| moving::scatter(call, plain, values, counts))
}
