//! Writing all ranks' blocks as one file.

use super::band::{Band, Exchange};
use super::codec::Codec;
use super::fault::Fault;
use super::header::Header;
use super::pieces::{Records, exchange, rows_in_tile};
use super::places::{Places, lines};
use super::record::Record;
use super::replacement::Replacement;
use super::source::not_shared;
use super::together::Together;
use crate::check::error::{Error, ErrorKind};
use crate::grid::region::Region;
use crate::layout::wire::Wire;
use crate::packed::bytes::bytes_of;
use crate::runtime::file::{Mode, MpiFile};
use std::fs::File;
use std::io;
use std::path::Path;

/// This rank's block of an array.
pub(super) struct Block<'a, T, const D: usize> {
    pub(super) band: Band<D>,
    pub(super) items: &'a [T],
    /// Where the block's cells are among the `items`.
    pub(super) places: Places<D>,
}

/// Replaces the file at the path by one that has all ranks' blocks.
///
/// # Safety
///
/// Every rank must call this as the next step of `together`, each with its own block of one array (I14).
pub(super) unsafe fn write<T: Wire, const D: usize>(
    together: &mut Together<T>,
    block: &Block<T, D>,
) -> Result<(), Error> {
    let prepare = || {
        let header = Header::new(&Record::of(&T::__SHAPE), &block.band.cells)?;
        let too_long = || {
            Fault::new(
                ErrorKind::TooManyItems,
                "the items are more than any file holds",
            )
        };
        header.file_len().ok_or_else(too_long)?;
        let (codec, _) = Codec::new::<D>(&header)?;
        let replacement = (together.is_first_rank()).then(|| Replacement::begin(together.path));
        Ok::<_, Fault>((header, codec, replacement.transpose()?))
    };
    let (header, codec, replacement) = together.all_ok(prepare())?;
    (together.comm.active).count_bytes(block.band.own().len() * codec.record_size());
    let new_path = together.path_of_first_rank(
        replacement
            .as_ref()
            .map_or(Path::new(""), Replacement::path),
    );

    let mut fill = || {
        let opened = File::options().write(true).open(&new_path);
        let file = together.all_ok(opened.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                not_shared("it does not find the new file that the first rank has made")
            }
            _ => error.into(),
        }))?;
        let file = together.all_ok(MpiFile::open(together.comm.active, &file, Mode::Write))?;
        // SAFETY: no rank has left, as all have had the same results. Equal types have records of one size.
        let written = unsafe { write_tiles(together, block, &codec, &header, &file) };
        together.all_ok(written.and_then(|()| file.close_and_sync()))
    };
    let filled = fill();
    // After a failure too, no rank returns before the new file is gone.
    let committed = (replacement.filter(|_| filled.is_ok())).map_or(Ok(()), Replacement::commit);
    let committed = together.all_ok(committed);
    filled.and(committed)
}

/// Writes the header and this rank's tiles. After an error this rank writes no more, but still takes part in each
/// exchange.
///
/// # Safety
///
/// Every rank must call this at the same step, each with its own block of one array, and with records of one size.
unsafe fn write_tiles<T: Wire, const D: usize>(
    together: &mut Together<T>,
    block: &Block<T, D>,
    codec: &Codec<T>,
    header: &Header,
    file: &MpiFile,
) -> io::Result<()> {
    let mut result = Ok(());
    if together.is_first_rank() {
        result = file.write_at(0, bytes_of(&header.bytes));
    }
    if codec.planes() == 0 {
        return result;
    }
    let (channel, size) = (together.channel(), codec.record_size());
    // Puts the records of a `piece` of the block among those of a `region` that holds the piece.
    let encode = |piece: &Region<D>, region: &Region<D>, records: &mut [u8]| {
        for (_, [from, to]) in lines(piece, [block.places, Places::packed(region)]).1 {
            codec.encode((block.items, from), (records, to));
        }
    };
    let [mut buffer, mut outgoing, mut incoming] = [size; 3].map(Records::new);
    for round in block.band.rounds(size) {
        let tile = &round.tile;
        // A tile that needs no exchange and no conversion is written straight from the user's items.
        let in_place = round
            .tile_as_run(&block.places)
            .filter(|_| codec.is_verbatim());
        let records = buffer.of_cells(if in_place.is_some() { 0 } else { tile.len() });
        for Exchange { of_block, of_tile } in &round.exchanges {
            for ((_, piece), room) in outgoing.of_pieces(of_block) {
                encode(piece, piece, room);
            }
            // SAFETY: the ranks of a band work out the same pieces in the same order (I14), and take them all.
            unsafe {
                exchange(
                    &channel,
                    (&mut outgoing, of_block),
                    (&mut incoming, of_tile),
                )
            };
            for ((_, piece), mut received) in incoming.of_pieces(of_tile) {
                for row in rows_in_tile(piece, tile, size) {
                    let from = received.split_off_mut(..row.len());
                    records[row].copy_from_slice(from.expect("a piece is its rows"));
                }
            }
        }
        let bytes = if let Some(run) = in_place {
            bytes_of(&block.items[run])
        } else {
            round.kept.inspect(|kept| encode(kept, tile, records));
            bytes_of(records)
        };
        let offset = header.bytes.len() as u64 + block.band.cells_before(tile) as u64 * size as u64;
        result = result.and_then(|()| file.write_at(offset, bytes));
    }
    result
}
