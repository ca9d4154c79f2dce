//! The indices of a box within an array of several axes, in a few words however many they are.

use super::item_codec::Codec;
use smallvec::SmallVec;
use std::ops::Range;

/// `len` steps of `stride` items each.
#[derive(Clone, Copy, PartialEq)]
struct Steps {
    len: usize,
    stride: usize,
}

/// A box of items, which go in the array's order. It is a stack of *planes*, each of which has equally spaced *rows*
/// of consecutive items.
pub(crate) struct Subarray {
    /// The lowest index.
    pub(super) start: usize,
    row_len: usize,
    rows: Steps,
    /// The steps from plane to plane along each further axis, the innermost first.
    planes: SmallVec<[Steps; 1]>,
    /// The number of items.
    pub(super) len: usize,
    /// One past the highest index.
    pub(super) end: usize,
}

impl Subarray {
    /// The box with these `lens` whose first item is at `start`, in an array with these `strides`. Panics if the box
    /// is empty, or an index overflows.
    pub(crate) fn new(start: usize, lens: &[usize], strides: &[usize]) -> Self {
        let (mut len, mut end) = (Some(1_usize), start.checked_add(1));
        // The innermost axis is that of a row. An axis that just continues the one inside it is merged with it, so
        // that the loops are as long as they can be.
        let mut axes = SmallVec::<[Steps; 3]>::from_elem(Steps { len: 1, stride: 1 }, 1);
        for (&count, &stride) in lens.iter().zip(strides).rev() {
            len = len.and_then(|len| len.checked_mul(count));
            end = end.and_then(|end| end.checked_add(count.checked_sub(1)?.checked_mul(stride)?));
            match axes.last_mut() {
                _ if count == 1 => {}
                Some(inner) if inner.len.checked_mul(inner.stride) == Some(stride) => {
                    inner.len = inner.len.saturating_mul(count);
                }
                _ => axes.push(Steps { len: count, stride }),
            }
        }
        let (len, end) = len.zip(end).expect("a box has items, and fits its array");
        Self {
            start,
            row_len: axes[0].len,
            rows: *axes.get(1).unwrap_or(&Steps { len: 1, stride: 0 }),
            planes: axes.iter().skip(2).copied().collect(),
            len,
            end,
        }
    }

    /// The index at which each plane starts.
    #[inline]
    fn planes(&self) -> impl Iterator<Item = usize> {
        let count = self.planes.iter().map(|steps| steps.len).product();
        (0..count).map(|mut number: usize| {
            let mut start = self.start;
            for steps in &self.planes {
                start += number % steps.len * steps.stride;
                number /= steps.len;
            }
            start
        })
    }

    /// Whether `other` is the same box, but for where it starts.
    #[inline]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.row_len, self.rows, &self.planes) == (other.row_len, other.rows, &other.planes)
    }

    /// Calls `take` with an index, and the number of items to take from there. The number is 1 unless the codec is
    /// dense.
    #[inline(always)]
    pub(super) fn visit<C: Codec>(&self, mut take: impl FnMut(usize, usize)) {
        let Self { row_len, rows, .. } = *self;
        for plane in self.planes() {
            let starts = (0..rows.len).map(|row| plane + row * rows.stride);
            // On a face of the last axis, a row is as short as the ghosts are wide. If its length is a constant,
            // copying it takes a move or two, and no call.
            match row_len {
                1 => starts.for_each(|start| take(start, 1)),
                2 if C::IS_DENSE => starts.for_each(|start| take(start, 2)),
                3 if C::IS_DENSE => starts.for_each(|start| take(start, 3)),
                4 if C::IS_DENSE => starts.for_each(|start| take(start, 4)),
                _ if C::IS_DENSE => starts.for_each(|start| take(start, row_len)),
                _ => starts
                    .for_each(|start| (start..start + row_len).for_each(|index| take(index, 1))),
            }
        }
    }

    /// The indices of each row.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let rows =
            move |plane: usize| (0..self.rows.len).map(move |row| plane + row * self.rows.stride);
        (self.planes().flat_map(rows)).map(|start| start..start + self.row_len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_has_the_indices_of_nested_loops() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut lens, mut strides, mut stride) = (vec![], vec![], 1);
            let mut expected = vec![7];
            for _ in 0..rng.usize(1..6) {
                let len = rng.usize(1..4);
                let steps =
                    (0..len).flat_map(|step| expected.iter().map(move |at| at + step * stride));
                expected = steps.collect();
                lens.insert(0, len);
                strides.insert(0, stride);
                stride *= len + rng.usize(..2);
            }
            let subarray = Subarray::new(7, &lens, &strides);
            assert_eq!(Vec::from_iter(subarray.runs().flatten()), expected);
            assert_eq!(subarray.len, expected.len());
            assert_eq!(subarray.end, expected[expected.len() - 1] + 1);
        }
    }
}
