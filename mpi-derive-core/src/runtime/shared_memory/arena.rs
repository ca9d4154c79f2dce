//! The memory from which the ranks of a node take the buffers of their links.
//!
//! It is one mapping for a channel, with a range of addresses for each rank. Only the pages that buffers use take up
//! memory. A rank takes pages from its own range alone, so it needs no other rank to make a buffer.

use super::hand_over;
use super::mapping::Mapping;
use crate::sys::state::lock;
use mpi::Rank;
use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

pub(super) const PAGE: usize = 4096;
/// The most bytes that a process takes, in all its arenas together.
const LIMIT: usize = 64 << 20;
/// The bytes at the start of a rank's pages that stay reserved after their use. Getting a page from the system takes
/// far longer than sending its bytes, which a halo that is new in every step can't afford.
pub(crate) const SPARE: usize = 8 << 20;
/// A rank's range starts with a table. For each page it has the state of the buffer that starts there.
pub(super) const TABLE: usize = LIMIT / PAGE;
pub(super) const RANGE: usize = TABLE + LIMIT;

/// The arenas of this process. Whoever takes pages locks this list first.
static ALL: Mutex<Vec<Weak<Arena>>> = Mutex::new(Vec::new());

pub(crate) struct Arena {
    mapping: Mapping,
    /// The channel's number for each rank of the node, in ascending order.
    ranks: Vec<Rank>,
    /// This rank's place among the `ranks`.
    pub(super) own: usize,
    stock: Mutex<Stock>,
}

/// What has become of this rank's own pages. Ranges are in bytes, and start after the table.
struct Stock {
    /// The start and the end of each free range. No two touch.
    free: BTreeMap<usize, usize>,
    /// The buffers that this rank has left, and that their other ranks may still have.
    left: Vec<Range<usize>>,
    /// The end of the spare pages that have been reserved.
    spare_end: usize,
    /// The bytes that are taken beyond the spare pages.
    taken_beyond: usize,
}

/// The part of `bytes` that goes back to the system after its use.
fn beyond_spare(bytes: &Range<usize>) -> Range<usize> {
    bytes.start.max(SPARE)..bytes.end.max(SPARE)
}

impl Arena {
    /// The `mapping` must have a zeroed [`RANGE`] for each of the `ranks`, whose [`TABLE`] is reserved.
    pub(super) fn new(mapping: Mapping, ranks: Vec<Rank>, own: usize) -> Arc<Self> {
        assert!(mapping.memory.len() >= ranks.len() * RANGE);
        let stock = Mutex::new(Stock {
            free: BTreeMap::from([(0, LIMIT)]),
            left: Vec::new(),
            spare_end: 0,
            taken_beyond: 0,
        });
        let arena = Arc::new(Self {
            mapping,
            ranks,
            own,
            stock,
        });
        lock(&ALL).push(Arc::downgrade(&arena));
        arena
    }

    /// How many arenas this process has.
    pub(super) fn live() -> usize {
        let mut all = lock(&ALL);
        all.retain(|arena| arena.strong_count() > 0);
        all.len()
    }

    /// The place of the channel's `rank` on this node. `None` for a rank of another node, and for this rank.
    pub(crate) fn place_of(&self, rank: Rank) -> Option<usize> {
        (self.ranks.binary_search(&rank).ok()).filter(|place| *place != self.own)
    }

    /// Where the `bytes` of the rank at `place` are in the mapping.
    fn in_mapping(&self, place: usize, bytes: Range<usize>) -> Range<usize> {
        assert!(place < self.ranks.len() && bytes.end <= LIMIT);
        let pages = place * RANGE + TABLE;
        pages + bytes.start..pages + bytes.end
    }

    pub(super) fn address(&self, place: usize, bytes: Range<usize>) -> *mut u8 {
        (self.mapping.memory.as_mut_ptr()).wrapping_add(self.in_mapping(place, bytes).start)
    }

    /// The state of the buffer with these `bytes`, which the rank at `place` has made.
    pub(super) fn state(&self, place: usize, bytes: &Range<usize>) -> &AtomicU8 {
        assert!(place < self.ranks.len() && bytes.start < LIMIT);
        let offset = place * RANGE + bytes.start / PAGE;
        // SAFETY: the byte is in a table, which is reserved and is only ever used atomically.
        unsafe { AtomicU8::from_ptr(self.mapping.memory.as_mut_ptr().wrapping_add(offset)) }
    }

    /// Takes and reserves whole pages of this rank's, with at least `len` bytes. `None` past the [`LIMIT`], or if the
    /// system has no memory for them.
    pub(super) fn take(&self, len: usize) -> Option<Range<usize>> {
        let (len, all) = (len.checked_next_multiple_of(PAGE)?, lock(&ALL));
        let (start, spare_end) = {
            let stock = self.stock();
            let (start, _) = stock
                .free
                .iter()
                .find(|(start, end)| *end - *start >= len)?;
            (*start, stock.spare_end)
        };
        let bytes = start..start + len;
        let missing = start.max(spare_end)..bytes.end;
        if !missing.is_empty() {
            let reserved = all.iter().filter_map(Weak::upgrade).map(|arena| {
                let stock = arena.stock();
                stock.spare_end + stock.taken_beyond
            });
            if reserved.sum::<usize>() + missing.len() > LIMIT {
                return None;
            }
            self.mapping.reserve(self.in_mapping(self.own, missing))?;
        }
        lock(&self.stock).remove(&bytes);
        hand_over::note_maker(self.state(self.own, &bytes));
        Some(bytes)
    }

    /// This rank's stock, with all the buffers back in it that both their ranks have left.
    fn stock(&self) -> MutexGuard<'_, Stock> {
        let mut stock = lock(&self.stock);
        let mut left = mem::take(&mut stock.left);
        left.extract_if(.., |bytes| hand_over::is_free(self.state(self.own, bytes)))
            .for_each(|bytes| stock.add(bytes));
        stock.left = left;
        stock
    }

    /// Gives up the buffer with these `bytes`, which the rank at `place` has made.
    ///
    /// # Safety
    ///
    /// This rank must have that buffer, and must not touch it again.
    pub(super) unsafe fn leave(&self, place: usize, bytes: Range<usize>) {
        hand_over::leave(self.state(place, &bytes), || {
            let pages = self.in_mapping(place, beyond_spare(&bytes));
            // SAFETY: both ranks have left the buffer, and its maker reserves the pages anew before it uses them (I11).
            unsafe { self.mapping.release(pages) }
        });
        if place == self.own {
            lock(&self.stock).left.push(bytes);
        }
    }
}

impl Stock {
    /// Takes `bytes`, which must be free and reserved, out of the stock.
    fn remove(&mut self, bytes: &Range<usize>) {
        let around = self.free.range(..=bytes.start).next_back();
        let (&start, &end) = around.expect("the bytes are free");
        self.free.remove(&start);
        let rests = [(start, bytes.start), (bytes.end, end)];
        (self.free).extend(rests.into_iter().filter(|(start, end)| start < end));
        self.spare_end = self.spare_end.max(bytes.end.min(SPARE));
        self.taken_beyond += beyond_spare(bytes).len();
    }

    fn add(&mut self, bytes: Range<usize>) {
        self.taken_beyond -= beyond_spare(&bytes).len();
        let end = self.free.remove(&bytes.end).unwrap_or(bytes.end);
        let before = self.free.range(..bytes.start).next_back();
        let touching = before.filter(|(_, end)| **end == bytes.start);
        (self.free).insert(touching.map_or(bytes.start, |(start, _)| *start), end);
    }
}
