//! How a link's message is cut into MPI's messages. Both ends work the cuts out from the header and the room.
//!
//! Within a node, MPI has the kernel copy any message that is too long to be sent without a handshake. Up to
//! [`MOST_IN_PIECES`], the kernel's copy takes up to three times as long as sending the same bytes in *pieces* that
//! need no handshake. Between nodes each piece would cost a packet's overhead, so no message is cut into pieces there.

use crate::check::header::{Header, IN_PIECES};
use crate::runtime::active::Active;
use crate::runtime::background::list::EXCHANGES;
use std::iter;
use std::ops::Range;

/// Just under the longest messages that Open MPI, and UCX under MPICH, send within a node without a handshake.
const OPEN_MPI_PIECE: usize = 4032;
const MPICH_PIECE: usize = 8240;
const MOST_IN_PIECES: usize = 160 << 10;
/// On Open MPI, a message of such a length is quicker still as one crossed [`block`](crate::runtime::arguments::block).
/// As that datatype is not contiguous, Open MPI sends it in one fragment, and does not call the kernel.
const QUICKER_AS_BLOCK: Range<usize> = 12 << 10..30 << 10;
/// At most this many live halos send in pieces. Open MPI delivers messages out of order if tens of thousands are in
/// flight.
const MOST_HALOS: usize = 256;

/// Whether a new halo may send in pieces to the neighbours on its node.
pub(super) fn may_use_pieces() -> bool {
    EXCHANGES.len() < MOST_HALOS
}

/// Whether a message of `len` bytes is quicker in pieces, if it stays within a node.
#[inline]
pub(super) fn is_quicker_in_pieces(active: &Active, len: usize) -> bool {
    (piece(active) + 1..=MOST_IN_PIECES).contains(&len) && !is_quicker_as_block(active, len)
}

/// Whether a message of `len` bytes is quicker as a crossed block, if it stays within a node.
#[inline]
pub(super) fn is_quicker_as_block(active: &Active, len: usize) -> bool {
    QUICKER_AS_BLOCK.contains(&len) && !active.library.is_mpich
}

#[inline]
fn piece(active: &Active) -> usize {
    if active.library.is_mpich {
        MPICH_PIECE
    } else {
        OPEN_MPI_PIECE
    }
}

/// The bytes of the first message, and of each message of the body, for a message of `len` bytes with this `header`.
#[inline]
pub(super) fn cut(
    active: &Active,
    header: Header,
    len: usize,
    room: usize,
) -> (usize, impl Iterator<Item = usize> + use<>) {
    let most = if header.notes & IN_PIECES != 0 {
        piece(active)
    } else {
        len
    };
    let first = len.min(room).min(most);
    let mut left = len - first;
    let body = iter::from_fn(move || {
        let next = left.min(most);
        left -= next;
        (next > 0).then_some(next)
    });
    (first, body)
}
