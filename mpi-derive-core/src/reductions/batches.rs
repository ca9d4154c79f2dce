//! *Batches*: the reductions that follow an envelope, with the values that don't fit in it.
//!
//! A batch is under way before the ranks know whether they agree, so it must be safe whatever the
//! others send. It consists of *blocks*, each of which is one element of MPI's: a header, which is
//! compared before anything is combined, and values.
//!
//! A long sum of floats goes to `MPI_SUM` without a header, as it can't make an invalid value. Open MPI
//! writes all of such a message to a buffer that is too short, so there it only does so in *slabs* of one
//! size. Without slabs, a sum of 1e5 doubles takes two thirds longer on Open MPI.

use super::operator::OnBlocks;
use super::shares::chunks;
use crate::check::call::Call;
use crate::check::header::{HEADER, Header, IS_BATCH};
use crate::layout::bytes::{Buffer, Bytes, write};
use crate::layout::shape::Basic;
use crate::layout::wire::Wire;
use crate::reduce::nested::Reduce;
use crate::reduce::packing;
use crate::reduce::reducer::{Facts, Reducer, Rules};
use crate::sys::comm::Comm;
use crate::sys::handles::callback::built_in_sum;
use crate::sys::handles::datatype::{DatatypeHandle, block, predefined};
use crate::sys::owned::Owned;
use crate::sys::request::LONGEST_MESSAGE;
use crate::sys::state::lock;
use std::mem;
use std::ops::{Range, RangeInclusive};
use std::sync::Mutex;

/// The most bytes of values in one batch, which leaves room for the headers.
const LONGEST: usize = LONGEST_MESSAGE / 2;
/// The bytes in a slab, which vectors of 3 floats also fill.
const SLAB: usize = 3 << 16;
/// MPI looks at every request whenever it makes progress, so the rest goes in blocks.
const MOST_SLABS: usize = 64;
/// From this many bytes, MPI gains by giving each rank a share.
const SHARED_OUT: usize = 64 << 10;

/// The last few buffers of about this many bytes. Freeing them along with MPI's own would have
/// `malloc` return all to the system, and fault them in again at every step: on MPICH, a reduction of
/// 1e5 doubles takes four times as long without these.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
const SPARED: RangeInclusive<usize> = 32 << 10..=1 << 20;
const MOST_SPARED: usize = 8;

fn spare_buffer(len: usize) -> Buffer {
    let spare = SPARED.contains(&len).then(|| lock(&SPARE).pop());
    let mut buffer = spare.flatten().unwrap_or_default();
    buffer.reset(len);
    buffer
}

pub(super) struct Batch {
    pub(super) reduction: Owned<[Buffer; 2]>,
    blocks: Blocks,
    /// Where the values are in a block.
    place: Range<usize>,
}

impl Drop for Batch {
    fn drop(&mut self) {
        if self.reduction.is_free() && SPARED.contains(&self.reduction.get()[0].get().len()) {
            let mut spare = lock(&SPARE);
            spare.truncate(MOST_SPARED - 2);
            spare.extend(mem::take(self.reduction.get_mut()).into_iter().rev());
        }
    }
}

/// Values, cut into blocks of one length. The last ones overlap if that does not divide the whole.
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
    let slabs = match !comm.active.library.is_mpich
        && facts.summed.is_some()
        && SLAB.is_multiple_of(size)
    {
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
    /// Starts the reduction of `values[chunk]`.
    pub(super) fn start<T: Reduce + Wire>(
        call: Call<T>,
        values: &[T],
        chunk: Range<usize>,
    ) -> Self {
        let (comm, facts) = (call.comm, <Rules as Reducer<T>>::FACTS);
        let bytes = chunk.len() * facts.size;
        let summed = facts.summed.filter(|_| match comm.active.library.is_mpich {
            true => bytes >= SHARED_OUT,
            false => bytes == SLAB,
        });
        // With fewer elements than ranks, Open MPI would pass a commutative whole round a ring.
        let is_shared_out = summed.is_none()
            && facts.commutative
            && chunk.len() >= comm.len()
            && bytes >= SHARED_OUT;
        let blocks = Blocks {
            all: chunk,
            count: if is_shared_out { comm.len() } else { 1 },
        };
        let each = blocks.values_in_each();
        let offset = if summed.is_some() { 0 } else { HEADER };
        let place = offset..offset + each * facts.size;

        let mut header = Header::of(&call).with_len(place.len());
        header.digest = OnBlocks::<T>::digest_of_block(header.len);
        header.notes = IS_BATCH;
        let (datatype, operation) = match summed.map(|float| float as usize) {
            Some(size) => (
                (DatatypeHandle(predefined(Basic::Float(size))), size),
                built_in_sum(),
            ),
            None => (
                block(comm.active, place.end),
                OnBlocks::<T>::operation(comm.active.site, header, is_shared_out),
            ),
        };
        let size = place.end.next_multiple_of(datatype.1);
        let mut buffers = [(); 2].map(|()| spare_buffer(blocks.count * size));
        for (block, start) in buffers[0].get_mut().chunks_mut(size).zip(blocks.starts()) {
            write(block, &header);
            packing::pack::<Rules, T>(&values[start..][..each], &mut block[place.clone()]);
        }
        // SAFETY: each datatype comes with its size. Any floats can be summed, and our own operation
        // compares the headers first.
        let reduction = unsafe { Owned::all_reduce(&comm, datatype, operation, buffers) };
        Self {
            reduction,
            blocks,
            place,
        }
    }

    /// Each run of packed results, with the index of its first. The batch must be complete.
    pub(super) fn results(&self) -> impl Iterator<Item = (usize, &Bytes)> {
        let all = self.reduction.get()[1].get();
        let blocks = all.chunks(all.len() / self.blocks.count);
        (self.blocks.starts()).zip(blocks.map(|block| &block[self.place.clone()]))
    }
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
