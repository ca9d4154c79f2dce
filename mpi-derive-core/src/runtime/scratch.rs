//! Temporary bytes.

use std::mem::MaybeUninit;

/// Bytes of which any may be uninitialised, as padding is.
pub(crate) type Bytes = [MaybeUninit<u8>];

/// Up to this many bytes need no allocation.
pub(crate) const ON_STACK: usize = 4096;

/// Lends `size` uninitialised bytes.
#[inline]
pub(crate) fn with_scratch<R>(size: usize, work: impl FnOnce(&mut Bytes) -> R) -> R {
    #[repr(align(64))]
    struct Aligned([MaybeUninit<u8>; ON_STACK]);

    let mut stack = Aligned([MaybeUninit::uninit(); ON_STACK]);
    let mut heap;
    work(if size <= ON_STACK {
        &mut stack.0[..size]
    } else {
        heap = Box::new_uninit_slice(size);
        &mut heap
    })
}

pub(super) const WORD: usize = size_of::<u64>();

/// The word at `index`.
///
/// # Safety
///
/// The word must be initialised.
#[inline]
pub(super) unsafe fn word(bytes: &Bytes, index: usize) -> u64 {
    // SAFETY: the slicing checks the bounds, and the caller the rest.
    unsafe {
        bytes[index * WORD..][..WORD]
            .as_ptr()
            .cast::<u64>()
            .read_unaligned()
    }
}

#[inline]
pub(super) fn set_word(bytes: &mut Bytes, index: usize, word: u64) {
    bytes[index * WORD..][..WORD].copy_from_slice(&word.to_ne_bytes().map(MaybeUninit::new));
}
