//! `scatter_from`, on `MPI_Scatterv`. The ranks must agree on the type and the root.

use crate::layout::plain::Plain;
use crate::protocol::check::call::Call;
use crate::protocol::check::error::Error;
use crate::protocol::plain::items;

pub(super) fn scatter<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Vec<T>, Error> {
    call.guard(|| items::scatter(call, plain, values, counts))
}
