//! `broadcast_in_place` (`MPI_Bcast`). The ranks must agree on the type, the root and the length.
//!
//! A few values travel with the check. More follow it from where they lie, or packed in chunks if their
//! type skips a field.

use crate::check::call::Call;
use crate::check::error::Error;
use crate::check::payload::{LONGEST_LIST, Payload};
use crate::layout::bytes::Bytes;
use crate::layout::wire::Wire;
use crate::packed::buffer::{Buffer, with_scratch};
use crate::packed::bytes::bytes_of_values;
use crate::packed::copier::{AllFields, Copier};
use crate::packed::proofs::Matched;

/// The most bytes that are packed at once, unless one value has more.
const MOST_PACKED: usize = 256 << 10;

pub(crate) fn broadcast<T: Wire>(call: Call<T>, values: &mut [T]) -> Result<(), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    let shape = const { T::__SHAPE.digest() };
    let call = call.with_shape(shape).with_len(values.len());
    let (root, is_root) = (call.root.unwrap_or(0), call.gets_result());
    let size = Copier::<T, AllFields>::SIZE;
    let bytes = values.len() * size;
    call.comm.active.count_bytes(bytes);
    if bytes == 0 || call.comm.size == 1 {
        return call.agree(None).map(drop);
    }

    let mut agreed = if bytes <= LONGEST_LIST {
        with_scratch(if is_root { bytes } else { 0 }, |packed| {
            pack(values, packed);
            call.check(call.open()?, None, Payload::ForAll(&[packed]))
        })
    } else {
        call.agree(None)
    }?;
    let matched = agreed.matched();
    if let Some(packed) = agreed.payload() {
        if !is_root {
            // SAFETY: every rank has passed this function's check (I9), so only the root has added to the payload:
            // its packed values.
            unsafe { unpack(matched, packed, values) };
        }
        return Ok(());
    }

    // SAFETY: every rank has passed this function's check with one type, root and length, and so makes the same broadcasts (I9).
    let channel = unsafe { agreed.access.channel() };
    if const { !T::__SHAPE.holds.skipped } {
        // SAFETY: the root's bytes are as many `T`s (I10), which skip nothing. `Copier` refuses a `T` that owns
        // memory (I3).
        channel.broadcast_bytes(root, unsafe { bytes_of_values(values) });
        return Ok(());
    }
    let mut packed = Buffer::default();
    for chunk in values.chunks_mut((MOST_PACKED / size).max(1)) {
        packed.reset(chunk.len() * size);
        if is_root {
            pack(chunk, packed.get_mut());
        }
        channel.broadcast_bytes(root, packed.get_mut());
        if !is_root {
            // SAFETY: the root has cut its slice alike, and has packed this chunk of it.
            unsafe { unpack(matched, packed.get(), chunk) };
        }
    }
    Ok(())
}

/// Packs as many of the `values` as there is `room` for.
#[inline]
fn pack<T: Wire>(values: &[T], room: &mut Bytes) {
    let rooms = room.chunks_exact_mut(Copier::<T, AllFields>::SIZE);
    for (value, room) in values.iter().zip(rooms) {
        // SAFETY: the room has the size of a packed value, and is borrowed apart from the value.
        unsafe { Copier::<T, AllFields>::pack(value, room.as_mut_ptr().cast()) };
    }
}

/// # Safety
///
/// `packed` must be what [`pack`] wrote on some rank.
#[inline]
unsafe fn unpack<T: Wire>(_: Matched, packed: &Bytes, values: &mut [T]) {
    let all = packed.chunks_exact(Copier::<T, AllFields>::SIZE);
    for (value, packed) in values.iter_mut().zip(all) {
        // SAFETY: each chunk is one packed value, and `Matched` proves that it was a `T` (I10).
        unsafe { Copier::<T, AllFields>::unpack(packed.as_ptr().cast(), value) };
    }
}
