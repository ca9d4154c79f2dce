//! The in-place reductions and scans. The ranks must agree on the type, the root and the length.

use super::blocking::{Extent, reduce};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::reduce::operand::Slice;
use crate::reduce::reducer::Reducer;

/// Says whether this rank got a result. If not, its `values` stay as they are.
#[inline]
pub(crate) fn reduce_slice<T>(
    call: Call<T>,
    extent: Extent,
    reducer: &impl Reducer<T>,
    values: &mut [T],
) -> Result<bool, Error> {
    reduce(call, extent, Slice { values, reducer }.operand())
}
