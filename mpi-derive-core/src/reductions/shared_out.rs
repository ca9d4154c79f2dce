//! `reduce_scatter`. The ranks must agree on the type, the length and the counts.

use super::reduce_scatter::reduce_shares;
use crate::check::call::Call;
use crate::check::counts::invalid_counts;
use crate::check::error::{Error, ErrorKind};
use crate::reduce::reducer::Reducer;

pub(crate) fn reduce_scatter<'a, T: Clone, R: Reducer<T>>(
    call: Call<'a, T>,
    reducer: &R,
    values: &[T],
    counts: &'a [usize],
) -> Result<Vec<T>, Error> {
    let (rank, problem) = (
        call.comm.index(),
        invalid_counts(counts, call.comm.len(), values.len()),
    );
    // `Clone` is the user's code, so it runs before the call takes the communicator.
    let mut result = match problem {
        None => call.guard(|| values[counts[..rank].iter().sum()..][..counts[rank]].to_vec()),
        Some(_) => Vec::new(),
    };
    let call = call
        .with_counts(counts)
        .with_len(values.len())
        .with_shape(R::FACTS.shape);
    let mut agreed = call.agree(None)?;
    // The ranks agree on the arguments, so they all fail alike.
    if let Some(problem) = problem {
        return Err(call.error(ErrorKind::InvalidCounts, problem));
    }
    call.guard(|| reduce_shares(&mut agreed, reducer, values, &mut result));
    Ok(result)
}
