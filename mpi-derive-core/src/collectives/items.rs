//! Where the values of an in-place reduction are.

use std::ops::Range;
use std::slice;

pub(super) trait Items<T> {
    fn len(&self) -> usize;

    /// All the values, if they are next to each other.
    fn as_slice(&mut self) -> Option<&mut [T]>;

    /// Calls `visit` on runs that make up `range`, in order, each with its place in the range.
    fn for_runs(&mut self, range: Range<usize>, visit: impl FnMut(usize, &mut [T]));
}

impl<T> Items<T> for [T] {
    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn as_slice(&mut self) -> Option<&mut [T]> {
        Some(self)
    }

    #[inline]
    fn for_runs(&mut self, range: Range<usize>, mut visit: impl FnMut(usize, &mut [T])) {
        visit(0, &mut self[range]);
    }
}

/// One field of each element of a slice.
pub(super) struct Column<'a, E, F> {
    pub(super) elements: &'a mut [E],
    pub(super) field: F,
}

impl<E, T, F: FnMut(&mut E) -> &mut T> Items<T> for Column<'_, E, F> {
    fn len(&self) -> usize {
        self.elements.len()
    }

    fn as_slice(&mut self) -> Option<&mut [T]> {
        None
    }

    #[inline]
    fn for_runs(&mut self, range: Range<usize>, mut visit: impl FnMut(usize, &mut [T])) {
        for (place, element) in self.elements[range].iter_mut().enumerate() {
            visit(place, slice::from_mut((self.field)(element)));
        }
    }
}
