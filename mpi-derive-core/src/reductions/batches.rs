//! *Batches*: the reductions that follow an envelope, with the values that don't fit in it.
//!
//! A batch is under way before the ranks know whether they agree, so it must be safe whatever the
//! others send. It consists of *blocks*, each of which is one element of MPI's: a header, which is
//! compared before anything is combined, and values.
//!
//! A long sum of floats goes to `MPI_SUM` without a header, as it can't make an invalid value. If the ranks'
//! lengths differ, Open MPI writes all of such a message to a buffer that is too short. So on Open MPI these sums
//! go in *slabs*, which have one size. Sending them in blocks instead would make a sum of 1e5 doubles take two
//! thirds longer.

use super::operator::OnBlocks;
use super::shares::chunks;
use crate::check::call::Call;
use crate::check::header::{HEADER, Header, IS_BATCH};
use crate::layout::bytes::Bytes;
use crate::layout::shape::Basic;
use crate::layout::wire::Wire;
use crate::packed::buffer::Buffer;
use crate::packed::bytes::write;
use crate::packed::reducer::Reducer;
use crate::reduce::nested::{self, Reduce};
use crate::runtime::arguments::{block, built_in_sum};
use crate::runtime::comm::Comm;
use crate::runtime::owned::Owned;
use crate::runtime::request::LONGEST_MESSAGE;
use crate::sys::handles::datatype::{DatatypeHandle, predefined};
use crate::sys::state::lock;
use std::ops::{Range, RangeInclusive};
use std::sync::Mutex;
use std::{mem, slice};

/// The most bytes of values in one batch, which leaves room for the headers.
const LONGEST: usize = LONGEST_MESSAGE / 2;
/// The bytes in a slab. It is a multiple of 3, so that vectors of three floats fill it too.
const SLAB: usize = 3 << 16;
/// The most slabs of one reduction, as MPI looks at every request whenever it makes progress. The rest goes in
/// blocks.
const MOST_SLABS: usize = 64;
/// From this many bytes on, a batch has a block for each rank, so that MPI can give each rank a share to combine.
const SHARED_OUT: usize = 64 << 10;

/// The last few buffers whose size is in `SPARED`, kept for later batches. If we freed them along with MPI's own,
/// `malloc` would return them all to the system, and fault them in again at every step. On MPICH, a reduction of
/// 1e5 doubles would then take four times as long.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
const SPARED: RangeInclusive<usize> = 32 << 10..=2 << 20;
const MOST_SPARED: usize = 4;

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
    /// Whether the results go to the allocation of the user's `Vec`.
    holds_values: bool,
}

impl Drop for Batch {
    fn drop(&mut self) {
        if self.reduction.is_free() && SPARED.contains(&self.reduction.get()[0].get().len()) {
            let mut spare = lock(&SPARE);
            spare.truncate(MOST_SPARED - 2);
            let buffers = mem::take(self.reduction.get_mut()).into_iter();
            spare.extend(buffers.take(if self.holds_values { 1 } else { 2 }).rev());
        }
    }
}

/// A range of values, cut into blocks of one length. If the length does not divide the range, the last blocks
/// overlap.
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

/// Starts the batches of `values`. If they are a `Vec` of doubles to sum, the last batch takes over its allocation
/// for the results, and [gives it back](Batch::take_values).
pub(super) fn start<T: Reduce + Wire>(call: Call<T>, mut values: Values<T>) -> Vec<Batch> {
    let (len, facts) = (values.get().len(), Reducer::<T>::OWN.facts());
    let summed = match (facts.summed, call.comm.active.library.is_mpich) {
        (Some(_), true) if len * facts.size >= SHARED_OUT => len.min(LONGEST / facts.size),
        (Some(_), false) if SLAB.is_multiple_of(facts.size) => {
            (len * facts.size / SLAB).min(MOST_SLABS) * (SLAB / facts.size)
        }
        _ => 0,
    };
    let rest = chunks(len - summed, LONGEST / facts.size.max(1));
    let mut batches = Vec::from_iter(rest.map(|chunk| {
        Batch::in_blocks(call, values.get(), summed + chunk.start..summed + chunk.end)
    }));
    if summed > 0
        && let Some(float) = facts.summed
    {
        batches.push(Batch::summed(
            &call.comm,
            float as usize,
            &mut values,
            summed,
        ));
    }
    batches
}

/// What a reduction starts from.
pub(super) enum Values<'a, T> {
    One(&'a T),
    Many(&'a mut Vec<T>),
}

impl<T> Values<'_, T> {
    pub(super) fn get(&self) -> &[T] {
        match self {
            Self::One(value) => slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

impl Batch {
    /// Starts the reduction of `values[chunk]` by our own operation.
    fn in_blocks<T: Reduce + Wire>(call: Call<T>, values: &[T], chunk: Range<usize>) -> Self {
        let (comm, facts) = (call.comm, Reducer::<T>::OWN.facts());
        // With fewer blocks than ranks, Open MPI would pass a commutative reduction round a ring, whole.
        let is_shared_out = facts.commutative
            && chunk.len() >= comm.len()
            && chunk.len() * facts.size >= SHARED_OUT;
        let blocks = Blocks {
            all: chunk,
            count: if is_shared_out { comm.len() } else { 1 },
        };
        let each = blocks.values_in_each();
        let place = HEADER..HEADER + each * facts.size;

        let mut header = Header::of(&call).with_len(place.len());
        header.digest = OnBlocks::<T>::digest_of_block(header.len);
        header.notes = IS_BATCH;
        let datatype @ (_, size) = block(comm.active, place.end);
        let mut buffers = [(); 2].map(|()| spare_buffer(blocks.count * size));
        for (block, start) in buffers[0].get_mut().chunks_mut(size).zip(blocks.starts()) {
            write(block, &header);
            Reducer::OWN.pack(&values[start..][..each], &mut block[place.clone()]);
        }
        let operation = OnBlocks::<T>::operation(comm.active.site, header, is_shared_out);
        // SAFETY: the datatype comes with its size, and the operation compares the headers before it combines
        // (I13).
        let reduction =
            unsafe { Owned::all_reduce(&comm, datatype, operation, buffers, usize::MAX) };
        Self {
            reduction,
            blocks,
            place,
            holds_values: false,
        }
    }

    /// Starts `MPI_SUM` on the first `len` of the `values`, which are all floats of this `size`.
    fn summed<T: Reduce + Wire>(
        comm: &Comm,
        size: usize,
        values: &mut Values<T>,
        len: usize,
    ) -> Self {
        let place = 0..len * Reducer::<T>::OWN.facts().size;
        let mut sent = spare_buffer(place.end);
        Reducer::OWN.pack(&values.get()[..len], sent.get_mut());
        let adopted = match values {
            Values::Many(values) if nested::facts::<T>().is_dense() => Buffer::adopt(values),
            _ => None,
        };
        let holds_values = adopted.is_some();
        let buffers = [sent, adopted.unwrap_or_else(|| spare_buffer(place.end))];
        let datatype = (DatatypeHandle(predefined(Basic::Float(size))), size);
        let part = if comm.active.library.is_mpich {
            place.end
        } else {
            SLAB
        };
        // SAFETY: the datatype is a float of this size, and any bytes can be summed (I13).
        let reduction = unsafe { Owned::all_reduce(comm, datatype, built_in_sum(), buffers, part) };
        Self {
            reduction,
            blocks: Blocks {
                all: 0..len,
                count: 1,
            },
            place,
            holds_values,
        }
    }

    /// The `Vec` that the batch has taken over, with its sums. The batch must be complete.
    pub(super) fn take_values(&mut self) -> Option<Buffer> {
        (self.holds_values).then(|| mem::take(&mut self.reduction.get_mut()[1]))
    }

    /// Each run of packed results with the index of its first value, unless the results are in the user's `Vec`
    /// already. The batch must be complete.
    pub(super) fn results(&self) -> impl Iterator<Item = (usize, &Bytes)> {
        let all = if self.holds_values {
            &[]
        } else {
            self.reduction.get()[1].get()
        };
        let blocks = all.chunks((all.len() / self.blocks.count).max(1));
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
