//! `all_merge`, `merge_to` and `all_merge_with`, on point-to-point messages. The ranks must agree on
//! the type and the root.

use super::merge::{self, Merger};
use crate::check::call::{Call, Terms};
use crate::check::error::{Error, ErrorKind};
use crate::reduce::by::Nested;
use crate::reduce::nested::Reduce;
use crate::reduce::values::{combine_owned, take_result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The merged value on the root, or on every rank if there is none.
pub(crate) fn by_rules<T: Reduce + Serialize + DeserializeOwned>(
    call: Call<T>,
    value: T,
) -> Result<Option<T>, Error> {
    require_serialized::<T, _>(call)?;
    let merger = Merger {
        combine: |value: &mut T, mut later: T| combine_owned::<Nested, T>(value, &mut later),
        commutative: T::COMMUTATIVE,
        take_result: (!T::__PLAN.node.complete).then_some(take_result::<Nested, T>),
    };
    call.guard(|| merge::merge(&mut call.agree(None)?, value, merger))
}

pub(crate) fn by_closure<T: Serialize + DeserializeOwned>(
    call: Call<T>,
    value: T,
    combine: impl FnMut(&mut T, T),
) -> Result<Option<T>, Error> {
    let merger = Merger {
        combine,
        commutative: false,
        take_result: None,
    };
    call.guard(|| merge::merge(&mut call.agree(None)?, value, merger))
}

/// Refuses a `T` with a field that has a rule but would arrive as its default. The call is still
/// checked, as other ranks may be making another.
pub(crate) fn require_serialized<T: Reduce, C>(call: Call<C>) -> Result<(), Error> {
    let Some(field) = T::__PLAN.node.unserialized else {
        return Ok(());
    };
    call.agree(None)?;
    Err(unserialized(&call, field))
}

fn unserialized(call: &Terms, field: &str) -> Error {
    call.error(ErrorKind::Unsupported, format_args!(
        "serde skips the field `{field}`, which has a rule, so other ranks' values of it would be \
         lost; remove serde's `skip`, or add `#[reduce(skip)]`"
    ))
}
