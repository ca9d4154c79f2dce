//! The one way in which a folder without `unsafe` can use a channel.

use crate::runtime::active::Active;
use crate::runtime::comm::Comm;
use crate::runtime::context::Access;
use crate::runtime::owned::Owned;
use mpi::{Rank, Tag};

/// Only pieces have this tag on a channel. It lies between the collectives' tags and the halos'.
const PIECES: Tag = 2;

/// Sends and receives the pieces of serde values, which are plain `u8`s.
///
/// The ranks need not be in step. A stray piece can only be taken for another piece, which safe code decodes.
#[derive(Clone, Copy)]
pub(crate) struct Pieces<'a>(Comm<'a>);

impl Access<'_> {
    #[inline]
    pub(crate) fn pieces(&mut self) -> Pieces<'_> {
        // SAFETY: `Pieces` never hands the channel out, and only uses a tag that nothing else receives on (I9).
        Pieces(unsafe { self.channel() })
    }
}

impl<'a> Pieces<'a> {
    #[inline]
    pub(crate) fn active(&self) -> &'a Active {
        self.0.active
    }

    #[inline]
    pub(crate) fn rank(&self) -> Rank {
        self.0.rank
    }

    /// The number of ranks.
    #[inline]
    pub(crate) fn size(&self) -> Rank {
        self.0.size
    }

    /// Starts to send a `piece`, which must not be empty.
    pub(crate) fn send(&self, to: Rank, piece: Vec<u8>) -> Owned<Vec<u8>> {
        Owned::sending(&self.0, to, PIECES, piece)
    }

    /// Replaces `piece` by the next one `from` that rank, if it has begun to arrive. Says whether it has.
    #[inline]
    pub(crate) fn try_receive(&self, from: Rank, piece: &mut Vec<u8>) -> bool {
        self.0.try_receive(from, PIECES, piece, 0).is_some()
    }
}
