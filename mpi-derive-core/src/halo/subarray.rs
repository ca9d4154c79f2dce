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

impl Steps {
    #[inline(always)]
    fn starting_at(self, first: usize) -> impl Iterator<Item = usize> {
        (0..self.len).map(move |step| first + step * self.stride)
    }
}

/// A box of items, which go in the array's order. It is one or more *stacks* of equally spaced *planes*, each of which
/// has equally spaced *rows* of consecutive items.
pub(crate) struct Subarray {
    /// The lowest index.
    pub(super) start: usize,
    row_len: usize,
    rows: Steps,
    planes: Steps,
    /// The steps from stack to stack along each further axis, the innermost first. A box of up to three axes has none.
    stacks: Vec<Steps>,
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
        let mut axes = SmallVec::<[Steps; 4]>::from_elem(Steps { len: 1, stride: 1 }, 1);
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
        let [rows, planes] =
            [1, 2].map(|axis| *axes.get(axis).unwrap_or(&Steps { len: 1, stride: 0 }));
        Self {
            start,
            row_len: axes[0].len,
            rows,
            planes,
            stacks: axes.iter().skip(3).copied().collect(),
            len,
            end,
        }
    }

    /// The index at which each stack starts.
    #[inline]
    fn stacks(&self) -> impl Iterator<Item = usize> {
        let count = self.stacks.iter().map(|steps| steps.len).product();
        (0..count).map(|mut number: usize| {
            let mut start = self.start;
            for steps in &self.stacks {
                start += number % steps.len * steps.stride;
                number /= steps.len;
            }
            start
        })
    }

    /// The indices, if they are consecutive.
    pub(crate) fn as_run(&self) -> Option<Range<usize>> {
        (self.row_len == self.len).then_some(self.start..self.end)
    }

    /// Whether `other` is the same box, but for where it starts.
    #[inline]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.row_len, self.rows, self.planes) == (other.row_len, other.rows, other.planes)
            && self.stacks == other.stacks
    }

    /// Calls `take` with an index, and the number of items to take from there. The number is 1 unless the codec is
    /// dense.
    #[inline(always)]
    pub(super) fn visit<C: Codec>(&self, mut take: impl FnMut(usize, usize)) {
        // On a face of the last axis, a row is as short as the ghosts are wide. If its length is a constant, copying it
        // takes a move or two, and no call.
        match self.row_len {
            1 => self.for_each_row(|start| take(start, 1)),
            2 if C::IS_DENSE => self.for_each_row(|start| take(start, 2)),
            3 if C::IS_DENSE => self.for_each_row(|start| take(start, 3)),
            4 if C::IS_DENSE => self.for_each_row(|start| take(start, 4)),
            len if C::IS_DENSE => self.for_each_row(|start| take(start, len)),
            len => self.for_each_row(|start| (start..start + len).for_each(|index| take(index, 1))),
        }
    }

    /// Calls `each` with the index at which each row starts.
    #[inline(always)]
    fn for_each_row(&self, mut each: impl FnMut(usize)) {
        let (planes, rows) = (self.planes, self.rows);
        for stack in self.stacks() {
            for plane in planes.starting_at(stack) {
                for row in rows.starting_at(plane) {
                    each(row);
                }
            }
        }
    }

    /// The indices of each row.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let planes = self
            .stacks()
            .flat_map(|stack| self.planes.starting_at(stack));
        let rows = planes.flat_map(|plane| self.rows.starting_at(plane));
        rows.map(|start| start..start + self.row_len)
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
