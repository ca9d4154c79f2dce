//! `sort_by` and `sort_by_key`, on all-reduces and point-to-point messages. The ranks must agree on the type.

use super::cuts::{self, Sorted};
use super::local::{merge, sort};
use crate::check::call::Call;
use crate::check::counts::{gather_lens, total};
use crate::check::error::Error;
use crate::items::all_to_all::{Own, send};
use crate::layout::wire::Whole;
use crate::packed::proofs::Plain;
use std::cmp::Ordering;
use std::mem;
use std::ops::Range;

pub(crate) fn sort_by<T: Whole>(
    call: Call<T>,
    items: &mut Vec<T>,
    mut compare: impl FnMut(&T, &T) -> Ordering,
) -> Result<(), Error> {
    let (plain, rank) = (Plain::<T>::WHOLE, call.comm.index());
    let call = call.with_shape(plain.shape);
    call.comm.active.count_bytes(size_of_val(&items[..]));
    call.guard(|| {
        let lens = gather_lens(call, items.len(), None)?.lens;

        // The ranks are in step from here on, so nothing fails.
        sort(plain, items, &mut compare);
        if call.comm.size == 1 {
            return Ok(());
        }
        let mut list = Items {
            items,
            rank,
            compare: &mut compare,
        };
        let cuts = cuts::find(call, &mut list, total(&lens))?;
        let counts = Vec::from_iter(cuts.windows(2).map(|ends| ends[1] - ends[0]));
        let (mut arrivals, from_each) = send(call, plain, (items, &counts), Own::Left, None)?.1;

        let len = counts[rank] + arrivals.len();
        let (earlier, later) = arrivals.split_at_mut(from_each[..rank].iter().sum());
        sort(plain, earlier, &mut compare);
        sort(plain, later, &mut compare);
        // The merge needs room for the arrivals, and any values will do to fill it.
        let missing = len.saturating_sub(items.len());
        items.reserve_exact(missing);
        items.extend(
            earlier
                .iter()
                .chain(&*later)
                .take(missing)
                .map(|item| plain.copy(item)),
        );

        let kept = plain.copy_within(items, cuts[rank]..cuts[rank + 1], 0);
        merge(plain, items, kept, earlier, |(_, other), (_, own)| {
            compare(own, other).is_lt()
        });
        let kept = kept + earlier.len();
        merge(plain, items, kept, later, |(_, other), (_, own)| {
            compare(other, own).is_ge()
        });
        // These values have been copied to their new places or ranks, and are dropped there.
        items.drain(len..).chain(arrivals).for_each(mem::forget);
        if items.capacity() / 2 > len {
            items.shrink_to_fit();
        }
        Ok(())
    })
}

/// One rank's sorted items. Equal items are ordered by their ranks and indices, so a cut can fall among them.
struct Items<'a, T, F> {
    items: &'a [T],
    rank: usize,
    compare: F,
}

impl<T: Whole, F: FnMut(&T, &T) -> Ordering> Sorted for Items<'_, T, F> {
    type Entry = T;

    fn entries(&self) -> &[T] {
        self.items
    }

    fn weight_before(&self, index: usize) -> u128 {
        index as u128
    }

    fn find(&mut self, entry: &T, rank: usize, index: usize) -> Range<usize> {
        if rank == self.rank {
            return index..index + 1;
        }
        let on_a_tie = self.rank.cmp(&rank);
        let place = self
            .items
            .partition_point(|item| (self.compare)(item, entry).then(on_a_tie).is_lt());
        place..place
    }
}
