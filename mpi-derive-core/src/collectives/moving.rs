//! `all_concat`, `concat_to` and `redistribute`, on `MPI_Allgatherv`, `MPI_Gatherv` and
//! `MPI_Alltoallv`. The ranks must agree on the type and the root.

use super::call::Call;
use super::error::{Error, ErrorKind};
use super::fixed::{reduce_items, share_problem};
use crate::Sum;
use crate::runtime::datatype::copies_as_bytes;
use crate::runtime::reducing::Flow;
use mpi::datatype::Equivalence;
use mpi::{Count, Rank};

const MOST: u64 = Count::MAX as u64;

/// All ranks' `values` on the root, or on every rank if there is none. Empty elsewhere.
pub(super) fn concat<T: Equivalence>(call: Call, values: &[T]) -> Result<Vec<T>, Error> {
    let mut lens = vec![0; call.comm.len()];
    lens[call.comm.rank as usize] = values.len() as u64;
    agree_and_sum::<T>(call, &mut lens)?;
    let total: u128 = lens.iter().map(|len| u128::from(*len)).sum();
    if total > u128::from(MOST) {
        return Err(too_many(&call, "the result would have", total));
    }
    // SAFETY: the ranks agree on `T` and the root, have shared their lengths, and `T` can be copied.
    Ok(unsafe {
        call.comm.concat(
            call.root,
            values,
            lens.iter().map(|len| *len as Count).collect(),
        )
    })
}

pub(super) fn redistribute<T: Equivalence>(
    call: Call,
    values: &[T],
    destination: impl FnMut(&T) -> Rank,
) -> Result<Vec<T>, Error> {
    let ranks = call.comm.len();
    let too_long = values.len() as u64 > MOST;
    // What each rank receives, then the items that have no rank, then the slices that are too long.
    let mut totals = vec![0; ranks + 2];
    let destinations = route(
        if too_long { &[] } else { values },
        destination,
        &mut totals[..=ranks],
    );
    totals[ranks + 1] = u64::from(too_long);
    let counts: Vec<Count> = totals[..ranks]
        .iter()
        .map(|count| *count as Count)
        .collect();
    agree_and_sum::<T>(call, &mut totals)?;

    if totals[ranks] > 0 {
        let stray = destinations
            .iter()
            .enumerate()
            .find(|(_, rank)| !(0..call.comm.size).contains(*rank));
        let problem = stray.map(|(item, rank)| {
            format!("sends item {item} to rank {rank}, which is out of range for {ranks} ranks")
        });
        share_problem(&call, ErrorKind::RankOutOfRange, problem.as_deref())?;
    }
    if totals[ranks + 1] > 0 {
        let problem =
            too_long.then(|| format!("would send {}", past_the_limit(values.len() as u128)));
        share_problem(&call, ErrorKind::TooManyItems, problem.as_deref())?;
    }
    if let Some(rank) = totals.iter().position(|total| *total > MOST) {
        return Err(too_many(
            &call,
            &format!("rank {rank} would receive"),
            totals[rank].into(),
        ));
    }
    // SAFETY: the ranks agree on `T`, which can be copied, and `counts` tallies the destinations.
    Ok(unsafe { call.comm.exchange(values, &destinations, counts) })
}

/// Each value's destination, tallied in `counts`, whose last entry stands for all ranks out of range.
/// The closure is asked once per value, as it need not give the same answer twice.
#[inline(never)]
fn route<T>(
    values: &[T],
    mut destination: impl FnMut(&T) -> Rank,
    counts: &mut [u64],
) -> Vec<Rank> {
    let mut destinations = vec![0; values.len()];
    for (value, rank) in values.iter().zip(&mut destinations) {
        *rank = destination(value);
        match counts.get_mut(*rank as u32 as usize) {
            Some(count) => *count += 1,
            None => counts[counts.len() - 1] += 1,
        }
    }
    destinations
}

/// Checks the call, and sums `numbers` over the ranks in the same message if they fit.
fn agree_and_sum<T: Equivalence>(call: Call, numbers: &mut [u64]) -> Result<(), Error> {
    reduce_items(call, Flow::All, Sum::from_mut_slice(numbers))?;
    if copies_as_bytes::<T>() {
        return Ok(());
    }
    let problem = format!(
        "`{}` needs `Drop` and has bytes outside its datatype, so a copy of its bytes could share \
         what it owns; use this crate's derive on it, or `all_merge`",
        call.type_name
    );
    Err(call.error(ErrorKind::Unsupported, problem))
}

fn too_many(call: &Call, subject: &str, items: u128) -> Error {
    call.error(
        ErrorKind::TooManyItems,
        format_args!("{subject} {}", past_the_limit(items)),
    )
}

fn past_the_limit(items: u128) -> String {
    format!("{items} items, but MPI's counts stop at {MOST}; move them in several calls")
}
