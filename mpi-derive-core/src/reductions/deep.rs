//! `all_reduce_deep`, as one all-reduce for each group of parts. The ranks must agree on the type
//! and on the shape of every sequence.

use super::blocking::reduce;
use super::flow::Flow;
use crate::check::call::Call;
use crate::check::error::{Error, ErrorKind, Problem};
use crate::packed::deep::Parts;
use crate::packed::digest::digest;
use crate::reduce::nested::Reduce;

/// The most numbers in one broadcast.
const LONGEST: usize = 1 << 24;

pub(crate) fn all_reduce_deep<T: Reduce>(call: Call<T>, mut parts: Parts<T>) -> Result<(), Error> {
    // The shapes are compared by the first group's check, before any value changes.
    let shapes = [digest(parts.shapes().iter().map(|len| *len as u64)) as usize];
    let checked = call.with_counts(&shapes);
    let outcome = if parts.is_empty() {
        checked.agree(None).map(drop)
    } else {
        parts.try_for_each(|group| reduce(checked, Flow::All, group).map(drop))
    };
    match outcome {
        // If a sequence is empty on some ranks only, their first groups can have different types, so a
        // `TypeMismatch` may be a shape's fault too.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::CountsMismatch | ErrorKind::TypeMismatch
            ) =>
        {
            Err(explain(call, &parts).err().unwrap_or(error))
        }
        outcome => outcome,
    }
}

/// Collective. Names the first sequence of the lowest rank that differs from rank 0.
#[cold]
fn explain<T: Reduce>(call: Call<T>, parts: &Parts<T>) -> Result<(), Error> {
    let mut agreed = call.agree(None)?;
    let mut first = Vec::new();
    for start in (0..).step_by(LONGEST) {
        let mut part: Vec<usize> = parts
            .shapes()
            .iter()
            .skip(start)
            .take(LONGEST)
            .copied()
            .collect();
        call.comm.broadcast(0, &mut part);
        if part.is_empty() {
            break;
        }
        first.append(&mut part);
    }
    let first_rank = call.comm.world_rank(0).unwrap_or(0);
    let describe = |shape: &[usize]| match shape {
        [len] => format!("length {len}"),
        _ => format!("shape {shape:?}"),
    };
    agreed.share(parts.first_difference(&first).map(|(place, own, theirs)| {
        let (own, theirs) = (describe(own), describe(theirs));
        Problem::new(ErrorKind::LengthMismatch, format_args!(
            "has {own} in {place}, where rank {first_rank} has {theirs}; for data whose size differs, use `all_merge`"
        ))
    }))
}
