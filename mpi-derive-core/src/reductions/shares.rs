//! How a slice is cut into chunks, and a chunk into the ranks' shares. Nothing here calls MPI.

use std::ops::Range;

/// The fewest chunks of at most `most` values that make up `len`. Their lengths differ by at most
/// one, as a short last chunk would get the algorithm for short slices.
#[inline]
pub(crate) fn chunks(
    len: usize,
    most: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    let count = if len <= most {
        len.min(1)
    } else {
        len.div_ceil(most.max(1))
    };
    let shares = Shares::of(&(0..len), count.max(1));
    (0..count).map(move |index| shares.of_rank(index))
}

/// A chunk, cut into one share per rank, in rank order.
#[derive(Clone, Copy)]
pub(crate) struct Shares {
    ranks: usize,
    least: usize,
    /// How many ranks get one more value, starting with `first_longer` and wrapping round. The next chunk goes on
    /// where this one ends, so that no rank gets more than one extra value in a whole slice.
    longer: usize,
    first_longer: usize,
}

impl Shares {
    #[inline]
    pub(crate) fn of(chunk: &Range<usize>, ranks: usize) -> Self {
        // A division would show in the time of a short call, which has only one chunk.
        let (least, longer, first_longer) = match ranks {
            1 => (chunk.len(), 0, 0),
            _ => (
                chunk.len() / ranks,
                chunk.len() % ranks,
                chunk.start % ranks,
            ),
        };
        Self {
            ranks,
            least,
            longer,
            first_longer,
        }
    }

    /// The share of `rank`, counted from the start of the chunk.
    #[inline]
    pub(crate) fn of_rank(&self, rank: usize) -> Range<usize> {
        self.start(rank)..self.start(rank + 1)
    }

    #[inline]
    fn start(&self, rank: usize) -> usize {
        let wrapped = (self.first_longer + self.longer).saturating_sub(self.ranks);
        let unwrapped = rank
            .saturating_sub(self.first_longer)
            .min(self.longer - wrapped);
        rank * self.least + rank.min(wrapped) + unwrapped
    }
}

/// The bytes of `values`, each of this `size`.
#[inline]
pub(crate) fn in_bytes(values: &Range<usize>, size: usize) -> Range<usize> {
    values.start * size..values.end * size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_slice_evenly() {
        for (len, most) in (0..300).flat_map(|len| (1..40).map(move |most| (len, most))) {
            let all = Vec::from_iter(chunks(len, most));
            assert_eq!(all.len(), len.div_ceil(most));
            assert!(all.iter().cloned().flatten().eq(0..len));
            assert!(
                all.iter()
                    .all(|chunk| chunk.len() <= most && chunk.len() + 1 >= all[0].len())
            );
        }
    }

    #[test]
    fn shares_cover_each_chunk_and_balance_over_the_slice() {
        for ranks in 1..=3000 {
            let (len, most) = if ranks % 2 == 0 {
                (2 * ranks + 5, ranks - 1)
            } else {
                (100_003, 40_000)
            };
            let mut totals = vec![0; ranks];
            for chunk in chunks(len, most) {
                let (shares, mut end) = (Shares::of(&chunk, ranks), 0);
                for (rank, total) in totals.iter_mut().enumerate() {
                    let share = shares.of_rank(rank);
                    assert_eq!(share.start, end);
                    (end, *total) = (share.end, *total + share.len());
                }
                assert_eq!(end, chunk.len());
            }
            assert!(
                totals.iter().all(|total| *total <= len.div_ceil(ranks)),
                "{ranks}"
            );
        }
    }
}
