//! What `all_concat`, `concat_to` and `redistribute` need of a type that only has rsmpi's `Equivalence`. In all
//! else they are `all_gather`, `gather_to` and `all_to_all_by`.

use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind};
use crate::interop::datatype::WITHOUT_OWNER;
use crate::packed::proofs::Plain;
use crate::runtime::arguments::payload;
use mpi::datatype::Equivalence;
use mpi::raw::AsRaw;

/// Any type with rsmpi's [`Equivalence`], whether from our derive, from rsmpi's or by hand.
///
/// *Needs the feature `collectives`.*
///
/// It is the bound of [`all_concat`](crate::Collectives::all_concat), `concat_to` and `redistribute`, and only exists to
/// give a better error. In generic code, `T: Equivalence` implies it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` lacks `Equivalence`; if it is your own type, add `#[derive(Equivalence)]` to it",
    label = "can't be moved by this method",
    note = "for arrays, tuples, `Option`s and other `Whole` items, use `all_to_all_by` in place of `redistribute`, `all_gather` of `all_concat`, and `gather_to` of `concat_to`",
    note = "for items that own memory (`String`, `Vec`) or skip a field, derive serde's traits and use `migrate`, or `all_merge` of `Concat(items)`"
)]
pub trait HasEquivalence: Sized {
    /// `Some` if a copy of the bytes of a `Self` is a value of its own, like one that rsmpi receives.
    /// It may not be if it has a destructor, and bytes outside its datatype that could be pointers.
    #[doc(hidden)]
    fn plain() -> Option<Plain<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: Equivalence> HasEquivalence for T {
    #[inline]
    fn plain() -> Option<Plain<T>> {
        let owns_nothing = !std::mem::needs_drop::<T>() || {
            let datatype = T::equivalent_datatype();
            // SAFETY: `datatype` keeps its handle live.
            let covers_all = unsafe { payload(datatype.as_raw()) } == size_of::<T>();
            covers_all || WITHOUT_OWNER.slot::<T>().get().is_some()
        };
        // SAFETY: `Equivalence` promises that the datatype alone makes a value, and this type can own nothing
        // outside its datatype (I3).
        owns_nothing.then_some(unsafe { Plain::assume() })
    }
}

/// The proof that `T` can travel as bytes, or else an error. A rank that refuses the type still makes the check, as
/// other ranks may be making another call.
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
