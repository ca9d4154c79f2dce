//! Temporary bytes.

use std::mem::MaybeUninit;
use std::slice;

/// Bytes of which any may be uninitialised, as padding is.
pub(crate) type Bytes = [MaybeUninit<u8>];

/// Up to this many bytes need no allocation.
pub(crate) const ON_STACK: usize = 4096;

/// Lends `size` uninitialised bytes, aligned for any float.
#[inline]
pub(crate) fn with_scratch<R>(size: usize, work: impl FnOnce(&mut Bytes) -> R) -> R {
    let mut stack = [MaybeUninit::<u64>::uninit(); ON_STACK / WORD];
    let mut heap;
    let words: &mut [MaybeUninit<u64>] = if size <= ON_STACK {
        &mut stack
    } else {
        heap = Box::new_uninit_slice(size.div_ceil(WORD));
        &mut heap
    };
    // SAFETY: the words have at least `size` bytes, and need not be initialised either.
    work(unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size) })
}

const WORD: usize = size_of::<u64>();

/// The `N` bytes at `offset`.
///
/// # Safety
///
/// They must be initialised.
#[inline]
pub(super) unsafe fn get<const N: usize>(bytes: &Bytes, offset: usize) -> [u8; N] {
    // SAFETY: the slicing checks the bounds, and the caller the rest.
    unsafe { bytes[offset..][..N].as_ptr().cast::<[u8; N]>().read() }
}

#[inline]
pub(super) fn set<const N: usize>(bytes: &mut Bytes, offset: usize, value: [u8; N]) {
    bytes[offset..][..N].copy_from_slice(&value.map(MaybeUninit::new));
}
