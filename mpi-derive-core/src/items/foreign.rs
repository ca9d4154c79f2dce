//! `all_concat`, `concat_to` and `redistribute`: their twins, for a type that only has rsmpi's `Equivalence`.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind};
use crate::interop::datatype::HasEquivalence;
use crate::layout::plain::Plain;

/// If the type is refused, the call is still checked, as other ranks may be making another.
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
