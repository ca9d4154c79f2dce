//! Reading each rank's block of a file into room of its own.

use super::band::{Band, Exchange, in_order};
use super::codec::Codec;
use super::fault::Fault;
use super::pieces::{Records, exchange, rows_in_tile};
use super::places::{Places, lines};
use super::room::room_for;
use super::source::{Source, not_shared};
use super::together::Together;
use crate::check::error::Error;
use crate::grid::region::Region;
use crate::layout::wire::Wire;
use crate::packed::bytes::{bytes_of_room, bytes_of_values};
use crate::runtime::file::{Mode, MpiFile};
use std::io;
use std::mem::MaybeUninit;

/// Gives this rank's block, with the user's last axis contiguous. Each field that is not skipped has a valid value.
///
/// `band_for` gets the lengths of the file's axes, and whether the first of those is the contiguous one.
///
/// # Safety
///
/// Every rank must call this as the next step of `together`. The ranks' bands must be those of one way to cut an array
/// with these lengths into blocks (I14).
pub(super) unsafe fn read<T: Wire, const D: usize>(
    together: &mut Together<T>,
    band_for: impl FnOnce([usize; D], bool) -> Result<Band<D>, Fault>,
) -> Result<Vec<MaybeUninit<T>>, Error> {
    let source = together.all_ok(Source::open(together.path, together.is_first_rank()))?;
    let is_same_file = together.of_first_rank(&[source.digest()]) == [source.digest()];
    let active = together.comm.active;
    let prepare = || {
        if !is_same_file {
            return Err(not_shared(
                "it sees a file whose header, length or time of change is not that of the first rank's",
            ));
        }
        let (codec, lens) = Codec::new(&source.header)?;
        source.check_len()?;
        let band = band_for(lens, source.header.is_fortran)?;
        Ok(Reader {
            room: room_for(band.own().len())?,
            file: MpiFile::open(active, &source.file, Mode::Read)?,
            source: &source,
            codec,
            band,
            read: Ok(()),
            decoded: Ok(()),
        })
    };
    let mut reader = together.all_ok(prepare())?;
    active.count_bytes(reader.room.len() * reader.codec.record_size() * reader.codec.planes());

    for plane in 0..reader.codec.planes() {
        // SAFETY: no rank has left, as all have had the same results. All have the same header (I10), and so as many
        // planes and records of one size.
        unsafe { reader.read_plane(together, plane) };
    }
    // A rank that failed to read has sent garbage, so its error comes before any error about a value.
    together.all_ok(reader.read.and_then(|()| source.check_unchanged()))?;
    together.all_ok(reader.decoded)?;
    Ok(reader.room)
}

struct Reader<'a, T, const D: usize> {
    source: &'a Source,
    file: MpiFile<'a>,
    codec: Codec<T>,
    band: Band<D>,
    room: Vec<MaybeUninit<T>>,
    /// The first error in reading. From then on this rank reads no more, but still takes part in each exchange.
    read: io::Result<()>,
    /// The first invalid value.
    decoded: Result<(), Fault>,
}

impl<T: Wire, const D: usize> Reader<'_, T, D> {
    /// Reads this rank's tiles of one `plane`, and fills the room with its block's pieces from all the band's tiles.
    ///
    /// # Safety
    ///
    /// Every rank must call this at the same step, each with its own block of one array, and with records of one size.
    unsafe fn read_plane(&mut self, together: &mut Together<T>, plane: usize) {
        let Self {
            source,
            file,
            codec,
            band,
            room,
            read,
            decoded,
        } = self;
        let (channel, size, is_fortran) = (
            together.channel(),
            codec.record_size(),
            source.header.is_fortran,
        );
        let users_block = Region(in_order(band.own().0.clone(), is_fortran));
        let places = Places {
            strides: in_order(Places::packed(&users_block).strides, is_fortran),
            ..Places::packed(band.own())
        };
        // Decodes a `piece` of the block from among the records of a `region` that holds the piece.
        let mut decode =
            |piece: &Region<D>, region: &Region<D>, records: &[u8], room: &mut [MaybeUninit<T>]| {
                let (axis, lines) = lines(piece, [Places::packed(region), places]);
                for (mut cell, [from, to]) in lines {
                    if decoded.is_ok()
                        && let Err(invalid) = codec.decode(plane, (records, from), (room, to))
                    {
                        cell[axis] += invalid.index;
                        *decoded = Err(invalid.at(&in_order(cell, is_fortran)));
                    }
                }
            };
        let [mut buffer, mut outgoing, mut incoming] = [size; 3].map(Records::new);
        for round in band.rounds(size) {
            let tile = &round.tile;
            // A tile that needs no exchange and no conversion is read straight into the room.
            let in_place = round.tile_as_run(&places).filter(|_| codec.is_verbatim());
            let records = buffer.of_cells(if in_place.is_some() { 0 } else { tile.len() });
            let target = match in_place.clone() {
                Some(run) => bytes_of_room(&mut room[run]),
                // SAFETY: MPI only puts a file's bytes there, which are initialised.
                None => unsafe { bytes_of_values(records) },
            };
            if read.is_ok() {
                let before = (plane as u64 * band.total() as u64 + band.cells_before(tile) as u64)
                    * size as u64;
                *read = file.read_at(source.header.bytes.len() as u64 + before, target);
            }
            for Exchange { of_block, of_tile } in &round.exchanges {
                for ((_, piece), mut to_send) in outgoing.of_pieces(of_tile) {
                    for row in rows_in_tile(piece, tile, size) {
                        let to = to_send.split_off_mut(..row.len());
                        to.expect("a piece is its rows")
                            .copy_from_slice(&records[row]);
                    }
                }
                // SAFETY: the ranks of a band work out the same pieces in the same order (I14), and take them all.
                unsafe {
                    exchange(
                        &channel,
                        (&mut outgoing, of_tile),
                        (&mut incoming, of_block),
                    )
                };
                for ((_, piece), received) in incoming.of_pieces(of_block) {
                    decode(piece, piece, received, room);
                }
            }
            if let (Some(kept), None) = (&round.kept, in_place) {
                decode(kept, tile, records, room);
            }
        }
    }
}
