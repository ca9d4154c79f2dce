//! *Batches*: the reductions that follow an envelope, with the values that don't fit in it.
//!
//! A batch is under way before the ranks know whether they agree, so it must be safe whatever the
//! others send. It consists of *blocks*, each of which is one element of MPI's: a header, which is
//! compared before anything is combined, and values.
//!
//! A long sum of floats goes to `MPI_SUM` without a header, as it can't make an invalid value. Where MPI
//! [overruns](Comm::overruns), it only does so in *slabs* of one size, so that none is too long for another's buffer.
//! Without slabs, a sum of 1e5 doubles takes two thirds longer on Open MPI.

use super::envelope::{self, IS_BATCH};
use super::shares::chunks;
use crate::check::error::Error;
use crate::check::header::{HEADER, Header};
use crate::layout::bytes::{Bytes, read, write};
use crate::layout::wire::Wire;
use crate::reduce::nested::Reduce;
use crate::reduce::packing;
use crate::reduce::reducer::{Facts, Reducer, Rules};
use crate::sys::abort::{Name, abort};
use crate::sys::comm::Comm;
use crate::sys::nonblocking::{Reduction, spare_buffer};
use crate::sys::site::Site;
use std::ops::Range;

/// [`Combiner::prepend`](packing::Combiner::prepend) for a derived type, which can outlive that type's borrows.
pub(super) type Prepend = unsafe fn(&Bytes, &mut Bytes);

/// The most bytes of values in one batch.
const LONGEST: usize = 1 << 30;
/// The bytes in a slab, which vectors of 3 floats also fill.
const SLAB: usize = 3 << 16;
/// MPI looks at every request whenever it makes progress, so the rest goes in blocks.
const MOST_SLABS: usize = 64;
/// From this many bytes, MPI gains by giving each rank a share.
const SHARED_OUT: usize = 64 << 10;

pub(super) struct Batch {
    pub(super) reduction: Reduction,
    blocks: Blocks,
    /// Where the values start in a block.
    offset: usize,
}

/// Values, cut into blocks of one length. The last ones overlap if that does not divide the whole.
#[derive(Clone)]
struct Blocks {
    all: Range<usize>,
    count: usize,
}

impl Blocks {
    fn values_in_each(&self) -> usize {
        self.all.len().div_ceil(self.count)
    }

    fn starts(&self) -> impl Iterator<Item = usize> {
        let each = self.values_in_each();
        (0..self.count).map(move |index| (self.all.start + index * each).min(self.all.end - each))
    }
}

/// The values of each batch, among `len` with these `facts`.
pub(super) fn cut(
    comm: &Comm,
    len: usize,
    facts: &Facts,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let size = facts.size.max(1);
    let slabs = match comm.overruns() && facts.summed.is_some() && SLAB.is_multiple_of(size) {
        true => (len * size / SLAB).min(MOST_SLABS),
        false => 0,
    };
    let (slab, done) = (SLAB / size, slabs * (SLAB / size));
    let rest =
        chunks(len - done, LONGEST / size).map(move |chunk| done + chunk.start..done + chunk.end);
    (0..slabs)
        .map(move |index| index * slab..(index + 1) * slab)
        .chain(rest)
}

impl Batch {
    /// Starts the reduction of `values[chunk]`, for the call with this `digest`.
    ///
    /// # Safety
    ///
    /// `prepend` must be that of `T`. If `may_write` is set, `values` must not be touched or freed
    /// until the reduction is complete.
    pub(super) unsafe fn start<T: Reduce + Wire>(
        comm: &Comm,
        digest: u64,
        prepend: Prepend,
        (values, chunk): (&mut [T], Range<usize>),
        may_write: bool,
    ) -> Self {
        let mut facts = <Rules as Reducer<T>>::FACTS;
        let bytes = chunk.len() * facts.size;
        facts.summed = facts.summed.filter(|_| {
            if comm.overruns() {
                bytes == SLAB
            } else {
                bytes >= SHARED_OUT
            }
        });
        let offset = if facts.summed.is_some() { 0 } else { HEADER };
        // With fewer elements than ranks, Open MPI would pass a commutative whole round a ring.
        facts.commutative &= offset > 0 && chunk.len() >= comm.len() && bytes >= SHARED_OUT;
        let blocks = Blocks {
            all: chunk.clone(),
            count: if facts.commutative { comm.len() } else { 1 },
        };
        let (each, type_name, site) = (blocks.values_in_each(), facts.type_name, comm.active.site);
        let size = offset + each * facts.size;
        let facts = Facts { size, ..facts };

        // No envelope has this header, not even that of an equal call.
        let mut header: Header = bytemuck::Zeroable::zeroed();
        (header.digest, header.notes) = (!digest, IS_BATCH);
        let mut sent = spare_buffer(blocks.count * size);
        for (block, start) in sent.get_mut().chunks_mut(size).zip(blocks.starts()) {
            write(block, &header);
            packing::pack::<Rules, T>(&values[start..][..each], &mut block[offset..]);
        }
        let fold = move |earlier: &Bytes, later: &mut Bytes| {
            for (earlier, later) in earlier.chunks(size).zip(later.chunks_mut(size)) {
                // SAFETY: every message starts with a header. If that is ours, so are all its blocks.
                unsafe {
                    if read::<Header>(earlier) != header || read::<Header>(later) != header {
                        cannot_recover(site, type_name, None);
                    }
                    prepend(&earlier[offset..], &mut later[offset..]);
                }
            }
        };

        let is_aligned = |float| align_of::<T>() >= float as usize;
        let reduction =
            if may_write && <Rules as Reducer<T>>::IS_DENSE && facts.summed.is_some_and(is_aligned)
            {
                // SAFETY: the caller's promise, and any floats are a `T`.
                unsafe {
                    Reduction::start_into(
                        comm,
                        &facts,
                        fold,
                        sent,
                        packing::native(&mut values[chunk]),
                    )
                }
            } else {
                Reduction::start(comm, &facts, fold, sent)
            };
        Self {
            reduction,
            blocks,
            offset,
        }
    }

    /// Each run of packed results that is not in place yet, with the index of its first. It must be complete.
    pub(super) fn results(&self) -> impl Iterator<Item = (usize, &Bytes)> {
        let all = self.reduction.result();
        let blocks = all.chunks((all.len() / self.blocks.count).max(1));
        self.blocks
            .starts()
            .zip(blocks.map(|block| &block[self.offset..]))
    }
}

/// A batch that other ranks did not start can be neither completed nor cancelled.
#[cold]
pub(super) fn cannot_recover(site: Site, type_name: Name, details: Option<Error>) -> ! {
    abort(format_args!(
        "started {site} on `{}`, but the ranks disagree on the type or the length, and MPI can't \
         take back more than {} bytes of that{}",
        type_name(),
        envelope::ROOM,
        details.map_or(String::new(), |error| format!("\n  {error}"))
    ))
}

#[cfg(test)]
mod tests {
    use super::Blocks;

    #[test]
    fn blocks_cover_their_values_and_no_others() {
        for count in 1..200 {
            for len in count..4 * count {
                let all = 7..7 + len;
                let blocks = Blocks { all, count };
                let mut covered = 7;
                for start in blocks.starts() {
                    assert!((7..=covered).contains(&start));
                    covered = start + blocks.values_in_each();
                }
                assert_eq!(covered, 7 + len);
            }
        }
    }
}
