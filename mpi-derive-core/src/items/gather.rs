//! `all_gather` and `gather_to`. The ranks must agree on the type and the root.

use super::parts::{Counted, collect, in_bytes, parts_mut};
use crate::check::call::Call;
use crate::check::counts::{Gathered, gather_lens, total};
use crate::check::error::{Error, ErrorKind};
use crate::layout::bytes::Bytes;
use crate::packed::bytes::bytes_of;
use crate::packed::proofs::Plain;
use crate::runtime::request::LONGEST_MESSAGE;

/// All ranks' `values` and their lengths. A rank that is not the root gets no items.
pub(crate) fn gather<T>(call: Call<T>, plain: Plain<T>, values: &[T]) -> Result<Counted<T>, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let (call, own) = (call.with_shape(plain.shape), bytes_of(values));
    call.comm.active.count_bytes(own.len());
    let Gathered {
        mut agreed,
        lens,
        starts,
    } = gather_lens(call, values.len(), Some(values))?;
    let Ok(len) = usize::try_from(total(&lens)) else {
        let problem = format!(
            "the result would have {} items, more than a `Vec` holds",
            total(&lens)
        );
        return Err(call.error(ErrorKind::TooManyItems, problem));
    };

    let matched = agreed.matched();
    let receive = |all: &mut Bytes| {
        if !starts.is_empty()
            && let Some(carried) = agreed.payload()
        {
            for ((_, part), start) in parts_mut::<T>(all, &lens).zip(starts) {
                part.copy_from_slice(&carried[start..][..part.len()]);
            }
            return;
        }
        // SAFETY: every rank has passed this function's check, and picks the same way by the same lengths (I9).
        let channel = unsafe { agreed.access.channel() };
        if call.root.is_none() && channel.size > 1 && all.len() <= LONGEST_MESSAGE {
            return channel.all_gather_bytes(own, all, in_bytes::<T>(&lens));
        }
        let takers = channel
            .in_turn()
            .filter(|rank| call.root.is_none_or(|root| root == *rank));
        // SAFETY: each rank that gets the result has room for the length that each sender has given.
        unsafe { channel.exchange(takers.map(|rank| (rank, own)), parts_mut::<T>(all, &lens)) };
    };
    let len = if call.gets_result() { len } else { 0 };
    // SAFETY: the ranks agree on `T` and the root (I10). Each sends as many items as it has said, so `receive`
    // fills the room.
    let items = call
        .comm
        .guard(|| unsafe { collect(plain, matched, len, receive) });
    Ok((items, lens))
}
