//! Values as bytes that may be uninitialised, and back.

use crate::layout::bytes::{AHEAD, Bytes, LINE, prefetch};
use bytemuck::Pod;
use std::mem::MaybeUninit;
use std::slice;

pub(crate) const WORD: usize = size_of::<u64>();

/// The bytes of `values`, padding included.
#[inline]
pub(crate) fn bytes_of<T>(values: &[T]) -> &Bytes {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and the result takes over the borrow.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// The bytes of `values`, padding included, to write.
///
/// # Safety
///
/// The bytes must hold values of `T` again by the time the borrow ends.
#[inline]
pub(crate) unsafe fn bytes_of_values<T>(values: &mut [T]) -> &mut Bytes {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and the caller has promised to leave values of `T` there.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// The bytes of room for values.
#[inline]
pub(crate) fn bytes_of_room<T>(room: &mut [MaybeUninit<T>]) -> &mut Bytes {
    // SAFETY: any bytes are a `MaybeUninit<T>`, and the result takes over the borrow.
    unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), size_of_val(room)) }
}

/// # Safety
///
/// All of `bytes` must be initialised.
#[inline]
pub(crate) unsafe fn initialised(bytes: &Bytes) -> &[u8] {
    // SAFETY: the caller has promised that the bytes are initialised, and the result takes over the borrow.
    unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) }
}

/// The `T` at the start of `bytes`.
///
/// # Safety
///
/// The bytes of that `T` must be initialised.
#[inline]
pub(crate) unsafe fn read<T: Pod>(bytes: &Bytes) -> T {
    // SAFETY: the slicing checks the bounds, and the caller has promised that these bytes are initialised.
    bytemuck::pod_read_unaligned(unsafe { initialised(&bytes[..size_of::<T>()]) })
}

/// The `index`th word of `bytes`.
///
/// # Safety
///
/// That word must be initialised.
#[inline]
pub(crate) unsafe fn read_word(bytes: &Bytes, index: usize) -> u64 {
    // SAFETY: the caller has promised that this word is initialised.
    unsafe { read(&bytes[index * WORD..]) }
}

#[inline]
pub(crate) fn write_word(bytes: &mut Bytes, index: usize, word: u64) {
    write(&mut bytes[index * WORD..], &word);
}

/// Puts `value` at the start of `bytes`.
#[inline]
pub(crate) fn write<T: Pod>(bytes: &mut Bytes, value: &T) {
    bytes[..size_of::<T>()].copy_from_slice(bytes_of(slice::from_ref(value)));
}

/// Prefetches the first cache lines of `bytes`. Fetching several at once takes about as long as fetching one.
#[inline]
pub(crate) fn prefetch_start(bytes: &Bytes) {
    let lines = bytes[..bytes.len().min(AHEAD)].chunks(LINE);
    lines.for_each(|line| prefetch(line.as_ptr()));
}
