//! Moving every cell from its block in one grid to its block in another.
//!
//! What one rank has for another is a box, which both ranks cut into the same *tiles*. A rank packs a few tiles, exchanges
//! them, unpacks what has come, and goes on. So its two buffers are small, and stay in the cache.

use super::agreement::checked;
use super::blocks::Grid;
use super::region::Region;
use super::schedule::{Tile, exchanges};
use crate::check::agreement::Agreed;
use crate::check::call::Call;
use crate::check::error::{Error, Problem};
use crate::halo::indices::Indices;
use crate::halo::item_codec::{Codec, Copies, Fields, Read, Write};
use crate::halo::subarray::Subarray;
use crate::layout::bytes::Bytes;
use crate::layout::wire::{Whole, Wire};
use crate::packed::buffer::Buffer;
use crate::packed::bytes::{bytes_of, bytes_of_values};
use crate::packed::copier::AllFields;
use std::ops::Range;

/// The most bytes that a rank sends, or receives, in one exchange, unless a cell has more. With half or
/// twice as many, a transpose of 128³ doubles takes up to a fifth longer.
const MOST_BYTES: usize = 512 << 10;
/// The cells that stay on a rank are copied row by row, if a row has this many bytes. Shorter rows are quicker to pack.
const SHORTEST_COPIED_ROW: usize = 128;

/// Copies the own cells of a field of one grid to a field of another, unless a rank has a `problem`.
pub(super) fn copy<T: Wire, const D: usize>(
    call: Call<T>,
    (source, items): (&Grid<D>, &[T]),
    (target, changed): (&Grid<D>, &mut [T]),
    problem: Option<Problem>,
) -> Result<(), Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    checked(call, [source, target], problem, |agreed| {
        let codec = Fields::<T, AllFields>::NEW;
        // SAFETY: every rank has passed this function's check, on these grids.
        unsafe { transfer(agreed, (source, items), (target, changed), codec) };
        Ok(())
    })
}

/// As [`copy`], into a new field of a `target` that has no ghosts.
pub(super) fn gather<T: Whole, const D: usize>(
    call: Call<T>,
    (source, items): (&Grid<D>, &[T]),
    target: &Grid<D>,
    problem: Option<Problem>,
) -> Result<Vec<T>, Error> {
    struct Steps;
    let call = call.with_steps::<Steps>();
    checked(call, [source, target], problem, |agreed| {
        assert_eq!(target.field_len(), target.own.len());
        let mut room = Box::new_uninit_slice(target.field_len());
        // SAFETY: every rank has passed this function's check, on these grids.
        unsafe { transfer(agreed, (source, items), (target, &mut room), Copies::NEW) };
        // SAFETY: the room has only own cells, and each has come from the one block of `source` that has it (I14).
        Ok(unsafe { room.assume_init() }.into_vec())
    })
}

/// # Safety
///
/// Every rank must call this after the same check, with the same codec, and with equal grids. Those must have the
/// same cells, and one block for each rank of the check's communicator.
unsafe fn transfer<T, U, C: Write<T> + Read<U>, const D: usize>(
    mut agreed: Agreed<T>,
    (source, items): (&Grid<D>, &[T]),
    (target, changed): (&Grid<D>, &mut [U]),
    mut codec: C,
) {
    let (comm, matched) = (agreed.call.comm, agreed.matched());
    comm.active.count_bytes(source.own.len() * C::SIZE);
    // `most` is the most cells in one direction of an exchange. Neither buffer is longer than a block, even on a root.
    let Some(most) = MOST_BYTES.checked_div(C::SIZE) else {
        return;
    };
    let largest_block = source.largest_block().min(target.largest_block());
    let most = most.min(largest_block).max(1);
    let kept = source.own.overlap(&target.own);
    let mut outgoing = Buffer::new(most.min(source.own.len()) * C::SIZE);
    let mut incoming = Buffer::new(most.min(target.own.len() - kept.len()) * C::SIZE);

    let bytes = |tile: &Region<D>| tile.len() * C::SIZE;
    for [sent, received] in exchanges(source, target, most) {
        let mut packed = pack((source, items), &sent, &mut codec, outgoing.get_mut());
        let in_place = as_one_run::<C, D>(target, &received);
        let mut room = match in_place.clone() {
            // SAFETY: the run is overwritten with the bytes of whole cells (I14), which a dense codec reads by copying.
            Some(run) => unsafe { bytes_of_values(&mut changed[run]) },
            None => incoming.get_mut(),
        };
        let messages = sent.iter().map(|(rank, tile)| {
            let message = packed.split_off(..bytes(tile));
            (*rank, message.expect("the tiles fit"))
        });
        let rooms = received.iter().map(|(rank, tile)| {
            let room = room.split_off_mut(..bytes(tile));
            (*rank, room.expect("the tiles fit"))
        });
        // SAFETY: the caller has promised that every rank is in this function (I9).
        let channel = unsafe { agreed.access.channel() };
        // SAFETY: the two ends of a pair of ranks list the same tiles in the same order (I14), and take them all.
        unsafe { channel.exchange(messages, rooms) };

        if in_place.is_none() {
            let mut rest = incoming.get();
            for (_, tile) in &received {
                // SAFETY: the sender has this codec (I10), and has written each cell of this tile (I14).
                unsafe { indices(target, tile).read(matched, rest, &mut codec, changed) };
                rest = &rest[bytes(tile)..];
            }
        }
    }

    // What is left are the cells that stay on this rank.
    let row_len = kept.lens()[D - 1];
    if C::IS_DENSE && row_len * C::SIZE >= SHORTEST_COPIED_ROW {
        let (from, to) = (source.index_of_own(), target.index_of_own());
        for first in kept.row_starts() {
            // SAFETY: the row is overwritten with the bytes of whole items, and a dense codec reads those by copying.
            let row = unsafe { bytes_of_values(&mut changed[to(first)..][..row_len]) };
            row.copy_from_slice(bytes_of(&items[from(first)..][..row_len]));
        }
    } else {
        for tile in kept.tiles(most) {
            indices(source, &tile).write(items, &mut codec, outgoing.get_mut());
            // SAFETY: the codec has just written each cell of the tile there.
            unsafe { indices(target, &tile).read(matched, outgoing.get(), &mut codec, changed) };
        }
    }
}

/// Gives bytes that start with the cells of the `tiles`, one tile after another. They are written to `room`, unless the
/// field `items` has them in that form already.
fn pack<'a, T, C: Write<T>, const D: usize>(
    (grid, items): (&Grid<D>, &'a [T]),
    tiles: &[Tile<D>],
    codec: &mut C,
    room: &'a mut Bytes,
) -> &'a Bytes {
    if let Some(run) = as_one_run::<C, D>(grid, tiles) {
        return bytes_of(&items[run]);
    }
    let mut start = 0;
    for (_, tile) in tiles {
        indices(grid, tile).write(items, codec, &mut room[start..]);
        start += tile.len() * C::SIZE;
    }
    room
}

/// The indices of the `tiles` in a field, if they need no buffer. That takes a dense codec, and one tile whose cells
/// are consecutive. In a long transfer, an exchange has only one tile each way.
fn as_one_run<C: Codec, const D: usize>(grid: &Grid<D>, tiles: &[Tile<D>]) -> Option<Range<usize>> {
    match tiles {
        [(_, tile)] if C::IS_DENSE => subarray(grid, tile).as_run(),
        _ => None,
    }
}

/// Where a `tile` of this rank's block is in a field of the `grid`.
fn subarray<const D: usize>(grid: &Grid<D>, tile: &Region<D>) -> Subarray {
    Subarray::new(
        grid.index_of_own()(tile.start()),
        &tile.lens(),
        &grid.strides(),
    )
}

fn indices<const D: usize>(grid: &Grid<D>, tile: &Region<D>) -> Indices {
    Indices::of_subarrays(vec![subarray(grid, tile)])
}
