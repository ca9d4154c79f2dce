//! How a link's message is cut into MPI's messages. Both ends work the cuts out from the header and the room.
//!
//! Within a node, MPI has the kernel copy any message that is too long to be sent without a handshake. The kernel's
//! copy takes up to three times as long as sending the same bytes in a few *pieces* that need no handshake. Between
//! nodes each piece would cost a packet's overhead, so no message is cut into pieces there.
//!
//! Pieces must be few. UCX has one queue of 64 messages for all that a rank receives from its node. If that queue is
//! full, a neighbour can complete a long receive while its acknowledgement is still unsent, and the sender then waits
//! for the neighbour's next MPI call.

use crate::check::header::{Header, IN_PIECES};
use crate::runtime::active::Active;
use std::iter;
use std::ops::Range;

/// Just under the longest messages that Open MPI, and UCX under MPICH, send within a node without a handshake.
const OPEN_MPI_PIECE: usize = 4032;
const MPICH_PIECE: usize = 8240;
/// The most pieces that all the ranks of a node may send to one of them in an exchange. A sender can be one exchange
/// ahead, so twice as many must fit the queue. Only blocking calls send pieces, as any number of other exchanges can
/// be under way at once.
const MOST_PIECES: usize = 24;
/// On Open MPI, a message of such a length is quicker as one crossed [`block`](crate::runtime::arguments::block). As
/// that datatype is not contiguous, Open MPI sends it in one fragment, and does not call the kernel.
const QUICKER_AS_BLOCK: Range<usize> = 4 << 10..30 << 10;
/// Below this length, pieces are quicker than such a block.
const SHORTEST_PREFERRED_BLOCK: usize = 12 << 10;

/// Whether a blocking call sends a message of `len` bytes in pieces, to one of the `near_ranks` other ranks of its node.
#[inline]
pub(super) fn goes_in_pieces(active: &Active, len: usize, near_ranks: usize) -> bool {
    are_few_pieces(len, piece(active), near_ranks)
        && (len < SHORTEST_PREFERRED_BLOCK || !is_quicker_as_block(active, len))
}

/// Whether `len` bytes are several pieces, and so few that each of `senders` ranks may send as many.
#[inline]
fn are_few_pieces(len: usize, piece: usize, senders: usize) -> bool {
    len > piece && senders > 0 && len <= MOST_PIECES / senders * piece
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_exchanges_of_a_whole_node_fit_the_queue() {
        for piece in [OPEN_MPI_PIECE, MPICH_PIECE] {
            for senders in 0..300 {
                let lens = (0..100).flat_map(|pieces| [pieces * piece, pieces * piece + 1]);
                let longest = lens
                    .filter(|len| are_few_pieces(*len, piece, senders))
                    .max();
                assert_eq!(longest.is_some(), (1..=12).contains(&senders));
                assert!(longest.is_none_or(|len| 2 * senders * len.div_ceil(piece) < 64));
            }
        }
    }
}
