//! The records of a round's pieces, on their way between the ranks of a band.

use super::places::Places;
use crate::grid::region::Region;
use crate::grid::schedule::Tile;
use crate::packed::bytes::{bytes_of, bytes_of_values};
use crate::runtime::comm::Comm;
use std::ops::Range;

/// A buffer that holds the records of one region after another, each in the file's order.
pub(super) struct Records {
    bytes: Vec<u8>,
    record_size: usize,
}

impl Records {
    pub(super) fn new(record_size: usize) -> Self {
        let bytes = Vec::new();
        Self { bytes, record_size }
    }

    /// Room for the records of that many `cells`. The buffer keeps its contents unless it has to grow.
    pub(super) fn of_cells(&mut self, cells: usize) -> &mut [u8] {
        let len = cells * self.record_size;
        if len > self.bytes.len() {
            // The old buffer is freed first, so that the two are never held at once.
            self.bytes = Vec::new();
            self.bytes = vec![0; len];
        }
        &mut self.bytes[..len]
    }

    /// Each of the `pieces` with the room for its records.
    pub(super) fn of_pieces<'a, const D: usize>(
        &'a mut self,
        pieces: &'a [Tile<D>],
    ) -> impl Iterator<Item = (&'a Tile<D>, &'a mut [u8])> {
        let size = self.record_size;
        let mut rest = self.of_cells(pieces.iter().map(|(_, piece)| piece.len()).sum());
        pieces.iter().map(move |piece| {
            let room = rest.split_off_mut(..piece.1.len() * size);
            (piece, room.expect("there is room for all the pieces"))
        })
    }
}

/// Sends the records of the pieces in `sent`, and receives those of the pieces in `received`.
///
/// # Safety
///
/// As for [`Comm::exchange`]: the other end of each piece must take this step too, with records of the same size.
pub(super) unsafe fn exchange<const D: usize>(
    channel: &Comm,
    (outgoing, sent): (&mut Records, &[Tile<D>]),
    (incoming, received): (&mut Records, &[Tile<D>]),
) {
    let messages =
        (outgoing.of_pieces(sent)).map(|((rank, _), records)| (*rank, bytes_of(records)));
    // SAFETY: the other end sends `u8`s from this function, so what arrives is initialised.
    let rooms = (incoming.of_pieces(received))
        .map(|((rank, _), room)| (*rank, unsafe { bytes_of_values(room) }));
    // SAFETY: the caller has promised that the ranks are in step.
    unsafe { channel.exchange(messages, rooms) };
}

/// The bytes that each row of a `piece` has among the records of its `tile`. All rows are equally long.
pub(super) fn rows_in_tile<const D: usize>(
    piece: &Region<D>,
    tile: &Region<D>,
    record_size: usize,
) -> impl Iterator<Item = Range<usize>> + use<D> {
    let (places, len) = (Places::packed(tile), piece.lens()[D - 1] * record_size);
    let starts = (piece.clone().row_starts()).map(move |cell| places.index(cell) * record_size);
    starts.map(move |start| start..start + len)
}
