//! `all_to_all`, and the step that other methods make of it. The ranks must agree on the type.

use super::parts::{Counted, collect, parts, parts_mut};
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::counts::{arrivals, counts_problem, swap_counts};
use crate::check::error::{Error, Problem};
use crate::layout::bytes::Bytes;
use crate::packed::bytes::bytes_of;
use crate::packed::proofs::Plain;

/// What becomes of the items that a rank has for itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Own {
    Copied,
    /// The items stay where they are, and are left out of the result and of its counts.
    Left,
}

pub(crate) fn all_to_all<T>(
    call: Call<T>,
    plain: Plain<T>,
    values: &[T],
    counts: &[usize],
) -> Result<Counted<T>, Error> {
    call.comm.active.count_bytes(size_of_val(values));
    call.comm
        .guard(|| Ok(send(call, plain, (values, counts), Own::Copied, None)?.1))
}

/// Checks the call, sends each rank its count of the values, and gives what arrives. It is an error
/// if a rank has a `problem`.
#[inline]
pub(crate) fn send<'a, T>(
    call: Call<'a, T>,
    plain: Plain<T>,
    (values, counts): (&[T], &[usize]),
    own: Own,
    problem: Option<Problem>,
) -> Result<(Agreed<'a, T>, Counted<T>), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let rank = call.comm.rank;
    let problem = problem.or_else(|| counts_problem(counts, call.comm.len(), values.len()));
    let (mut agreed, mut lens) = swap_counts(call.with_shape(plain.shape), counts, problem)?;
    if own == Own::Left {
        lens[rank as usize] = 0;
    }
    if size_of::<T>() == 0 {
        agreed.share(arrivals(&lens).err())?;
    }

    let matched = agreed.matched();
    let receive = |room: &mut Bytes| {
        let all = parts::<T>(bytes_of(values), counts, rank);
        let sent = all.skip(usize::from(own == Own::Left));
        // SAFETY: every rank has passed this function's check, and comes to this exchange (I9).
        let channel = unsafe { agreed.access.channel() };
        // SAFETY: each rank's room for another is the count that the other has sent for it.
        unsafe { channel.exchange(sent, parts_mut::<T>(room, &lens)) };
    };
    // SAFETY: the ranks agree on `T` (I10). Each sends as many items as its counts have said, so the exchange fills
    // the room.
    let items = unsafe { collect(plain, matched, lens.iter().sum(), receive) };
    Ok((agreed, (items, lens)))
}
