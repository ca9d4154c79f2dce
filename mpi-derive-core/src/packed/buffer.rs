//! Room for the bytes of a message.

use super::bytes::{WORD, bytes_of, bytes_of_room};
use crate::layout::bytes::{Bytes, ON_STACK};
use std::mem::{self, ManuallyDrop, MaybeUninit};

/// Bytes on the heap, aligned for any float.
#[derive(Default)]
pub(crate) struct Buffer {
    words: Vec<MaybeUninit<u64>>,
    len: usize,
}

impl Buffer {
    pub(crate) fn new(len: usize) -> Self {
        let words = Box::new_uninit_slice(len.div_ceil(WORD)).into_vec();
        Self { words, len }
    }

    /// Takes over the allocation of `values`, if `T` is aligned as a word and needs no `Drop`. `values` is left
    /// empty.
    pub(crate) fn adopt<T>(values: &mut Vec<T>) -> Option<Self> {
        if align_of::<T>() != WORD || mem::needs_drop::<T>() || size_of::<T>() == 0 {
            return None;
        }
        let (mut values, words) = (ManuallyDrop::new(mem::take(values)), size_of::<T>() / WORD);
        let (start, len, capacity) = (
            values.as_mut_ptr(),
            values.len() * words,
            values.capacity() * words,
        );
        // SAFETY: the allocation has the same size and alignment as words, and is no longer the values'.
        let words = unsafe { Vec::from_raw_parts(start.cast(), len, capacity) };
        Some(Self {
            words,
            len: len * WORD,
        })
    }

    /// # Safety
    ///
    /// The buffer must have been [adopted](Self::adopt) from a `Vec<T>`, never have been resized, and still hold
    /// `T`s.
    pub(crate) unsafe fn into_vec<T>(self) -> Vec<T> {
        let (mut all, words) = (ManuallyDrop::new(self.words), size_of::<T>() / WORD);
        // SAFETY: the caller has promised that this allocation was a `Vec<T>` of this length and capacity, and
        // still holds `T`s.
        unsafe {
            Vec::from_raw_parts(
                all.as_mut_ptr().cast(),
                all.len() / words,
                all.capacity() / words,
            )
        }
    }

    /// Changes the length, and forgets the contents. It allocates only to grow past any earlier length.
    #[inline]
    pub(crate) fn reset(&mut self, len: usize) {
        if len > self.words.len() * WORD {
            *self = Self::new(len);
        }
        self.len = len;
    }

    /// Changes the length, and keeps the contents.
    #[inline]
    pub(crate) fn resize(&mut self, len: usize) {
        if len > self.words.len() * WORD {
            let mut longer = Self::new(len.max(2 * self.len));
            longer.get_mut()[..self.len].copy_from_slice(self.get());
            *self = longer;
        }
        self.len = len;
    }

    #[inline]
    pub(crate) fn extend(&mut self, bytes: &Bytes) {
        let end = self.len;
        self.resize(end + bytes.len());
        self.get_mut()[end..].copy_from_slice(bytes);
    }

    #[inline]
    pub(crate) fn get(&self) -> &Bytes {
        &bytes_of(&self.words)[..self.len]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut Bytes {
        &mut bytes_of_room(&mut self.words)[..self.len]
    }
}

/// Lends `len` uninitialised bytes, aligned for any float.
#[inline]
pub(crate) fn with_scratch<R>(len: usize, work: impl FnOnce(&mut Bytes) -> R) -> R {
    let mut stack = [MaybeUninit::<u64>::uninit(); ON_STACK / WORD];
    let mut heap;
    work(if len <= ON_STACK {
        &mut bytes_of_room(&mut stack)[..len]
    } else {
        heap = Buffer::new(len);
        heap.get_mut()
    })
}
