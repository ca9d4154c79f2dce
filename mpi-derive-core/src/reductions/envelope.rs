//! The first message of a non-blocking reduction: a header, an [`Identity`], and room for a few values.
//!
//! The caller is the lowest rank so far. Once ranks disagree, the values give way to a second caller,
//! which differs from the first, so that every rank can name the same two sites.

use crate::check::call::Call;
use crate::check::error::Error;
use crate::check::header::{HEADER, Header};
use crate::check::identity::Identity;
use crate::check::mismatch;
use crate::layout::bytes::{Buffer, Bytes, read, write};

/// The most bytes of values.
pub(super) const ROOM: usize = 240;
/// Where they start.
pub(super) const VALUES: usize = HEADER + size_of::<Identity>();
pub(super) const SIZE: usize = VALUES + size_of::<Identity>();

/// The note of a rank that has started a batch.
pub(super) const HAS_BATCH: u8 = 16;
/// The note of a batch's own headers, after which there is no identity.
pub(super) const IS_BATCH: u8 = 32;

/// An envelope whose values are still to be written.
pub(super) fn new(call: &Call, header: Header) -> Buffer {
    let (mut envelope, identity) = (Buffer::new(SIZE), Identity::of(call));
    write(envelope.get_mut(), &header);
    write(&mut envelope.get_mut()[HEADER..], &[identity; 2]);
    envelope
}

/// Joins two messages into the later one, but for their values. Gives the header.
///
/// # Safety
///
/// Each must be an envelope, or the start of a batch.
pub(super) unsafe fn join(earlier: &Bytes, later: &mut Bytes) -> Header {
    // SAFETY: both start with a header, whose note tells whether an identity follows.
    unsafe {
        let (first, second) = (read::<Header>(earlier), read::<Header>(later));
        let joined = first.join(second);
        write(later, &joined);
        if joined.notes & IS_BATCH != 0 {
            return joined;
        }
        let [own, other] = [earlier, later].map(|bytes| read::<Identity>(&bytes[HEADER..]));
        if first.is_mismatch() {
            later[VALUES..].copy_from_slice(&earlier[VALUES..]);
        } else if joined.is_mismatch()
            && (!second.is_mismatch() || own.header.join(other.header).is_mismatch())
        {
            write(&mut later[VALUES..], &other);
        }
        write(&mut later[HEADER..], &own);
        joined
    }
}

/// The error of ranks that disagree.
///
/// # Safety
///
/// `envelope` must be the join of all ranks' envelopes, and its header a mismatch.
#[cold]
pub(super) unsafe fn explain(envelope: &Bytes) -> Error {
    // SAFETY: such a join has two identities.
    mismatch::explain(&unsafe { read::<[Identity; 2]>(&envelope[HEADER..]) })
}
