//! Combining one serde value from each rank, in logarithmic depth.

use super::outbox::Outbox;
use super::schedules::{Step, butterfly, downward, tree};
use super::stream::ValueSoFar;
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind};
use crate::reduce::by::Rule;
use crate::reduce::nested::{Own, Reduce, facts, take_result};
use mpi::Rank;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The merged value on the root, or on every rank if there is none.
pub(crate) fn by_rules<T: Reduce + Serialize + DeserializeOwned>(
    call: Call<T>,
    value: T,
) -> Result<Option<T>, Error> {
    let call = with_rules_of::<T, _>(call)?;
    let merger = Merger {
        combine: |value: &mut T, mut later: T| Own.combine_owned(value, &mut later),
        commutative: T::COMMUTATIVE,
        take_result: (!facts::<T>().complete).then_some(take_result),
    };
    call.guard(|| merge(&mut call.agree(None)?, value, merger))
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
    call.guard(|| merge(&mut call.agree(None)?, value, merger))
}

/// Adds the rules of `T` to what the call compares. It is an error if `T` has a field with a rule that serde skips,
/// as that field would arrive as its default. The check is made even then, as other ranks may be making another
/// call.
pub(crate) fn with_rules_of<T: Reduce, C>(call: Call<C>) -> Result<Call<C>, Error> {
    let facts = facts::<T>().through_recursive_fields();
    let call = call.with_shape(facts.digest);
    let Some(field) = facts.unserialized else {
        return Ok(call);
    };
    call.agree(None)?;
    Err(unserialized(&call.erase(), field))
}

fn unserialized(call: &Call, field: &str) -> Error {
    call.error(ErrorKind::Unsupported, format_args!(
        "serde skips the field `{field}`, which has a rule, so other ranks' values of it would be \
         lost; remove serde's `skip`, or add `#[reduce(skip)]`"
    ))
}

/// A way to combine values that own memory.
struct Merger<T, F> {
    /// Folds its second argument, from later ranks, into its first.
    combine: F,
    commutative: bool,
    /// Moves a result into a rank's own value, which keeps its skipped fields. `None` if the type skips none.
    take_result: Option<fn(&mut T, &mut T)>,
}

/// The merged value on the call's root, or on every rank if there is none.
fn merge<T: Serialize + DeserializeOwned>(
    agreed: &mut Agreed<T>,
    value: T,
    merger: Merger<T, impl FnMut(&mut T, T)>,
) -> Result<Option<T>, Error> {
    let (call, own) = (agreed.call, ValueSoFar::new(Some(value)));
    let own = Outbox::with(agreed.access.pieces(), |outbox| {
        take_steps(outbox, call.root, own, merger)
    });
    own.conclude(agreed, call.gets_result())
}

/// Takes this rank's steps in a merge, and gives the value that it holds after them.
fn take_steps<T: Serialize + DeserializeOwned>(
    outbox: &mut Outbox,
    root: Option<Rank>,
    mut own: ValueSoFar<T>,
    mut merger: Merger<T, impl FnMut(&mut T, T)>,
) -> ValueSoFar<T> {
    let (own_rank, size) = (outbox.channel.rank(), outbox.channel.size());
    // Computing the result everywhere saves decoding it at the end. Only a commutative operation
    // promises that ranks which apply it on their own agree.
    let is_everywhere = root.is_none() && merger.commutative && merger.take_result.is_none();
    let mut steps = if is_everywhere { butterfly } else { tree }(own_rank, size);
    match root {
        Some(root @ 1..) if own_rank == 0 => steps.push(Step::Send(root)),
        Some(root @ 1..) if own_rank == root => steps.push(Step::Take(0)),
        _ => {}
    }
    if let None | Some(Step::Combine(_)) = steps.first() {
        own = own.checked_by_round_trip(outbox);
    }
    for step in steps {
        match step {
            Step::Send(rank) => own.send(outbox, &[rank]),
            Step::Combine(rank) => {
                own = own.join(ValueSoFar::receive(outbox, rank, &[]), &mut merger.combine)
            }
            Step::Take(rank) => own = merger.take(own, || ValueSoFar::receive(outbox, rank, &[])),
            Step::Swap(rank) => {
                let other = own.swap(outbox, rank);
                let (earlier, later) = if own_rank < rank {
                    (own, other)
                } else {
                    (other, own)
                };
                own = earlier.join(later, &mut merger.combine);
            }
        }
    }
    if root.is_none() && !is_everywhere && size > 1 {
        let (parent, children) = downward(own_rank, size, 0);
        match own_rank {
            0 => own.send(outbox, &children),
            _ => own = merger.take(own, || ValueSoFar::receive(outbox, parent, &children)),
        }
    }
    own
}

impl<T: Serialize + DeserializeOwned, F> Merger<T, F> {
    /// Receives the finished result.
    fn take(
        &self,
        mut own: ValueSoFar<T>,
        receive: impl FnOnce() -> ValueSoFar<T>,
    ) -> ValueSoFar<T> {
        match self.take_result {
            Some(take) => own.join(receive(), |own, mut result| take(own, &mut result)),
            None => {
                // Nothing of this rank's value is kept, so its memory goes before the result comes.
                own.discard();
                own.replace(receive())
            }
        }
    }
}
