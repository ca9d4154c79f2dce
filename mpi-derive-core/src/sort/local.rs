//! Sorting and merging on one rank. Nothing here calls MPI.

use crate::packed::proofs::Plain;
use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;

/// Items that have only moved a little are first sorted in blocks of this many.
const BLOCK: usize = 256;
const SAMPLES: usize = 64;

/// A stable sort. If the items are nearly in order, it takes a fraction of the time of `std`'s, which
/// only gains from long runs.
pub(crate) fn sort<T>(
    plain: Plain<T>,
    items: &mut [T],
    compare: &mut impl FnMut(&T, &T) -> Ordering,
) {
    if sort_if_nearly_sorted(plain, items, compare) {
        return;
    }
    let step = items.len() / (SAMPLES + 1);
    let rises =
        |sample: &usize| compare(&items[sample * step], &items[(sample + 1) * step]).is_lt();
    if step > BLOCK / 4 && (0..SAMPLES).filter(rises).count() >= SAMPLES * 7 / 8 {
        for block in items.chunks_mut(BLOCK) {
            block.sort_by(&mut *compare);
        }
        if sort_if_nearly_sorted(plain, items, compare) {
            return;
        }
    }
    items.sort_by(compare);
}

/// Sorts the items by taking out those that are out of order, and merging them back in. If too many are out of
/// order, it changes nothing and gives `false`.
fn sort_if_nearly_sorted<T>(
    plain: Plain<T>,
    items: &mut [T],
    compare: &mut impl FnMut(&T, &T) -> Ordering,
) -> bool {
    let (mut kept, mut taken) = (Vec::<Range<usize>>::new(), Vec::<usize>::new());
    // With more items out of order than this, our lists would take more memory than the items do.
    let most = size_of_val(items) / (2 * size_of::<T>() + 48);
    for index in 0..items.len() {
        match kept.last_mut() {
            // Either of the two may be the one that is out of place.
            Some(run) if compare(&items[index], &items[run.end - 1]).is_lt() => {
                run.end -= 1;
                taken.extend([run.end, index]);
                kept.pop_if(|run| run.start == run.end);
                if taken.len() > most.min(items.len() / 16 + index / 4) {
                    return false;
                }
            }
            Some(run) if run.end == index => run.end += 1,
            _ => kept.push(index..index + 1),
        }
    }

    // The places are all found before anything moves, as `compare` may panic.
    let mut order = |a: usize, b: usize| compare(&items[a], &items[b]).then(a.cmp(&b));
    taken.sort_unstable_by(|a, b| order(*a, *b));
    let (mut rest, mut passed) = (kept.iter().cloned().flatten().peekable(), 0);
    let places = Vec::from_iter(taken.iter().map(|index| {
        while rest
            .next_if(|other| order(*other, *index).is_lt())
            .is_some()
        {
            passed += 1;
        }
        passed
    }));

    let taken = Vec::from_iter(taken.into_iter().map(|index| plain.copy(&items[index])));
    let len = kept
        .into_iter()
        .fold(0, |len, run| len + plain.copy_within(items, run, len));
    merge(plain, items, len, &taken, |(index, _), (own, _)| {
        places[index] > own
    });
    taken.into_iter().for_each(mem::forget);
    true
}

/// Merges `others` into the first `len` of the `items`, which must have room for them. `is_later` gets one of the
/// `others` and one of the `items`, each with its index, and says whether the first belongs after the second.
pub(crate) fn merge<T>(
    plain: Plain<T>,
    items: &mut [T],
    mut len: usize,
    others: &[T],
    mut is_later: impl FnMut((usize, &T), (usize, &T)) -> bool,
) {
    let mut left = others.len();
    while left > 0 && len > 0 {
        let (other, own) = (&others[left - 1], &items[len - 1]);
        let is_later = is_later((left - 1, other), (len - 1, own));
        let last = plain.copy(select_unpredictable(is_later, other, own));
        mem::forget(mem::replace(&mut items[len + left - 1], last));
        (left, len) = (left - usize::from(is_later), len - usize::from(!is_later));
    }
    for (item, other) in items.iter_mut().zip(&others[..left]) {
        mem::forget(mem::replace(item, plain.copy(other)));
    }
}
