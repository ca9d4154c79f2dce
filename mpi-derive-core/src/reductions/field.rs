//! `all_reduce_field`. The ranks must agree on the field's type and the length.

use super::blocking::{Extent, reduce};
use crate::check::call::Call;
use crate::check::error::Error;
use crate::reduce::operand::Column;
use crate::reduce::reducer::Reducer;

pub(crate) fn all_reduce_field<E, T>(
    call: Call<T>,
    reducer: &impl Reducer<T>,
    elements: &mut [E],
    field: impl FnMut(&mut E) -> &mut T,
) -> Result<(), Error> {
    let mut column = Column {
        elements,
        field,
        reducer,
    };
    reduce(call, Extent::All, column.operand()).map(drop)
}
