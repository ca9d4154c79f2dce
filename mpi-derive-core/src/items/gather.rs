//! `all_gather`, `gather_to`, `all_concat` and `concat_to`, on `MPI_Allgatherv` and `MPI_Gatherv`.
//! The ranks must agree on the type and the root.

use super::moving::{self, Counted};
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind};
use crate::interop::datatype::HasEquivalence;
use crate::layout::plain::Plain;
use crate::sys::handles::datatype::MOST_COUNTED;

/// Without items on a rank that gets no result.
pub(crate) fn gather<T>(call: Call<T>, plain: Plain<T>, values: &[T]) -> Result<Counted<T>, Error> {
    call.guard(|| moving::gather(call, plain, values, usize::MAX))
}

/// Empty on a rank that gets no result.
pub(crate) fn concat<T: HasEquivalence>(call: Call<T>, values: &[T]) -> Result<Vec<T>, Error> {
    call.guard(|| Ok(moving::gather(call, require_plain(call)?, values, MOST_COUNTED)?.0))
}

/// For a type that only has rsmpi's `Equivalence`. If it is refused, the call is still checked, as
/// other ranks may be making another.
#[inline]
pub(crate) fn require_plain<T: HasEquivalence>(call: Call<T>) -> Result<Plain<T>, Error> {
    if let Some(plain) = T::plain() {
        return Ok(plain);
    }
    call.agree(None)?;
    let problem = format!(
        "`{}` needs `Drop` and has bytes outside its datatype, so a copy of its bytes could share \
         what it owns; use this crate's derive on it, or `migrate` or `all_merge`",
        (call.type_name)()
    );
    Err(call.error(ErrorKind::Unsupported, problem))
}
