//! Bytes that may be uninitialised, and temporary room for them.

use std::mem::{self, MaybeUninit};
use std::slice;

/// Bytes of which any may be uninitialised, as padding is.
pub(crate) type Bytes = [MaybeUninit<u8>];

/// Temporaries of up to this many bytes are on the stack.
pub(crate) const ON_STACK: usize = 4096;

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;
/// How far ahead to prefetch. By the time a loop has gone this many bytes, a cache line that it has asked for has
/// come.
pub(crate) const AHEAD: usize = 2 << 10;

/// As `mem::swap`, which in a debug build puts a whole `T` on the stack.
#[inline]
pub fn swap<T>(a: &mut T, b: &mut T) {
    if const { size_of::<T>() <= ON_STACK } {
        mem::swap(a, b);
    } else {
        slice::from_mut(a).swap_with_slice(slice::from_mut(b));
    }
}

/// Lends aligned room for two values, which are never dropped. A value can be bigger than the stack.
#[inline(always)]
pub(crate) fn with_room_for_two<T>(work: impl FnOnce(*mut T, *mut T)) {
    #[inline(always)]
    fn on_stack<T>(work: impl FnOnce(*mut T, *mut T)) {
        let (mut first, mut second) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        work(first.as_mut_ptr(), second.as_mut_ptr());
    }

    // A debug build reserves stack for both branches of an `if`. So the function is chosen at compile time, and
    // called through a pointer.
    let lend: fn(_) = const {
        if size_of::<T>() <= ON_STACK {
            on_stack
        } else {
            on_heap
        }
    };
    lend(work);

    fn on_heap<T>(work: impl FnOnce(*mut T, *mut T)) {
        let (mut first, mut second) = (Box::new_uninit(), Box::new_uninit());
        work(first.as_mut_ptr(), second.as_mut_ptr());
    }
}

/// Hints that the cache line at `address` will be wanted soon. Any address will do.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    _ = address;
}
