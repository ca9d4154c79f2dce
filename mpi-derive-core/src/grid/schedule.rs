//! Which tiles a rank sends and receives in each exchange of a transfer.
//!
//! All ranks take their tiles in one order: by the *shift* from the sender's rank to the receiver's, and then by the
//! tile's number. A rank sends and receives the tiles of one shift and number in the same exchange. So the earliest
//! tile that has not arrived is always under way at both its ends, and no ranks can wait for each other in a circle.

use super::blocks::Grid;
use super::region::Region;
use mpi::Rank;
use std::iter;

/// A tile, with the rank that it goes to or comes from.
pub(crate) type Tile<const D: usize> = (Rank, Region<D>);

/// The tiles that this rank sends to other ranks in each exchange, and those that it receives. Each of the two lists
/// has at most `most` cells.
pub(super) fn exchanges<const D: usize>(
    source: &Grid<D>,
    target: &Grid<D>,
    most: usize,
) -> impl Iterator<Item = [Vec<Tile<D>>; 2]> {
    let (rank, size) = (source.rank() as usize, source.size());
    let tiles = move |own: &Region<D>, other: &Grid<D>, peer: usize| {
        let peer = (peer % size) as Rank;
        let shared = own.overlap(&Region(other.block(peer)));
        shared.tiles(most).map(move |tile| (peer, tile))
    };
    let pairs = (1..size).flat_map(move |shift| {
        let mut sent = tiles(&source.own, target, rank + shift);
        let mut received = tiles(&target.own, source, rank + size - shift);
        iter::repeat_with(move || [sent.next(), received.next()])
            .take_while(|pair| *pair != [None, None])
    });
    batches(pairs, most)
}

/// Joins consecutive `pairs` of tiles into pairs of lists, each of which has at most `most` cells. No tile may have more.
pub(crate) fn batches<const D: usize>(
    pairs: impl Iterator<Item = [Option<Tile<D>>; 2]>,
    most: usize,
) -> impl Iterator<Item = [Vec<Tile<D>>; 2]> {
    let mut pairs = pairs.peekable();
    iter::from_fn(move || {
        pairs.peek()?;
        let (mut lists, mut cells) = ([Vec::new(), Vec::new()], [0, 0]);
        let mut fits = |pair: &[Option<Tile<D>>; 2]| {
            for (cells, tile) in cells.iter_mut().zip(pair) {
                *cells += tile.as_ref().map_or(0, |(_, tile)| tile.len());
            }
            cells[0].max(cells[1]) <= most
        };
        while let Some([sent, received]) = pairs.next_if(&mut fits) {
            lists[0].extend(sent);
            lists[1].extend(received);
        }
        Some(lists)
    })
}
