//! `all_reduce_field`. The ranks must agree on the field's type and the length.

use crate::protocol::check::call::Call;
use crate::protocol::check::error::Error;
use crate::protocol::reduction::blocking::{Extent, reduce};
use crate::reduce::operand::Column;
use crate::reduce::reducer::Reducer;

pub(super) fn all_reduce_field<E, T>(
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
