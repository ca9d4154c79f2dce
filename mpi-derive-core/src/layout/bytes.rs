//! Bytes that may be uninitialised, and temporary room for them.

use bytemuck::Pod;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::slice;

/// Bytes of which any may be uninitialised, as padding is.
pub(crate) type Bytes = [MaybeUninit<u8>];

/// Temporaries of up to this many bytes are on the stack.
pub(crate) const ON_STACK: usize = 4096;

pub(crate) const WORD: usize = size_of::<u64>();

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;
/// By the time a loop has gone this far, a cache line that it has asked for has come.
pub(crate) const AHEAD: usize = 2 << 10;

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
/// They must hold values of `T` again by the time the borrow ends.
#[inline]
pub(crate) unsafe fn bytes_of_values<T>(values: &mut [T]) -> &mut Bytes {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and the caller answers for what is written.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// As `mem::swap`, which in a debug build puts a whole `T` on the stack.
#[inline]
pub fn swap<T>(a: &mut T, b: &mut T) {
    if const { size_of::<T>() <= ON_STACK } {
        mem::swap(a, b);
    } else {
        slice::from_mut(a).swap_with_slice(slice::from_mut(b));
    }
}

/// The bytes of room for values.
#[inline]
pub(crate) fn bytes_of_room<T>(room: &mut [MaybeUninit<T>]) -> &mut Bytes {
    // SAFETY: any bytes are a `MaybeUninit<T>`, and the result takes over the borrow.
    unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), size_of_val(room)) }
}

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

    /// Takes over the allocation of `values`, if it is made of words. They are never dropped.
    pub(crate) fn adopt<T>(values: &mut Vec<T>) -> Option<Self> {
        (align_of::<T>() == WORD && !mem::needs_drop::<T>() && size_of::<T>() > 0).then_some(())?;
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
    /// It must be [adopted](Self::adopt) from `T`s, never resized, and still hold such values.
    pub(crate) unsafe fn into_vec<T>(self) -> Vec<T> {
        let (mut all, words) = (ManuallyDrop::new(self.words), size_of::<T>() / WORD);
        // SAFETY: these are the parts of the `Vec<T>` that it was.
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

/// Lends aligned room for two values, which are never dropped. A value can be bigger than the stack.
#[inline(always)]
pub(crate) fn with_room_for_two<T>(work: impl FnOnce(*mut T, *mut T)) {
    #[inline(always)]
    fn on_stack<T>(work: impl FnOnce(*mut T, *mut T)) {
        let (mut first, mut second) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        work(first.as_mut_ptr(), second.as_mut_ptr());
    }

    // A debug build reserves the stack of both branches, so the large one is only reached by pointer.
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

/// # Safety
///
/// All of `bytes` must be initialised.
#[inline]
pub(crate) unsafe fn initialised(bytes: &Bytes) -> &[u8] {
    // SAFETY: the caller's promise, and the result takes over the borrow.
    unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) }
}

/// The `T` at the start of `bytes`.
///
/// # Safety
///
/// Its bytes must be initialised.
#[inline]
pub(crate) unsafe fn read<T: Pod>(bytes: &Bytes) -> T {
    // SAFETY: the slicing checks the bounds, and the caller the rest.
    bytemuck::pod_read_unaligned(unsafe { initialised(&bytes[..size_of::<T>()]) })
}

/// The `index`th word of `bytes`.
///
/// # Safety
///
/// It must be initialised.
#[inline]
pub(crate) unsafe fn read_word(bytes: &Bytes, index: usize) -> u64 {
    // SAFETY: the caller has promised that of this word.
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

/// Asks for the first cache lines of `bytes`, which together take about as long as one.
#[inline]
pub(crate) fn prefetch_start(bytes: &Bytes) {
    let lines = bytes[..bytes.len().min(AHEAD)].chunks(LINE);
    lines.for_each(|line| prefetch(line.as_ptr()));
}
