//! Room for one message after another.

use crate::layout::bytes::{Buffer, Bytes};

/// Between the ranks of a node, MPI has the kernel look up every page of a long message, which takes
/// about as long as copying a small page. Without huge pages, a halo of 1e5 particles takes an eighth longer.
const HUGE_PAGE: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct MessageBuffer {
    buffer: Buffer,
    start: usize,
    len: usize,
}

impl MessageBuffer {
    /// Forgets the contents, and has `len` bytes. It allocates only if `most` is more than ever before.
    #[inline]
    pub(crate) fn reset(&mut self, len: usize, most: usize) {
        if self.start + most > self.buffer.get().len() {
            self.grow(most);
        }
        self.len = len;
    }

    /// Keeps the contents, and has `len` bytes, which must be within an earlier `most`.
    #[inline]
    pub(crate) fn extended(&mut self, len: usize) -> &mut Bytes {
        self.len = len;
        self.get_mut()
    }

    #[cold]
    fn grow(&mut self, most: usize) {
        *self = Self::default();
        if most < HUGE_PAGE / 2 || cfg!(not(target_os = "linux")) {
            self.buffer = Buffer::new(most);
            return;
        }
        let pages = most.next_multiple_of(HUGE_PAGE);
        self.buffer = Buffer::new(pages + HUGE_PAGE);
        self.start = self.buffer.get().as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are ours, and the advice changes no contents. It may be refused.
        unsafe {
            let start = self.buffer.get_mut()[self.start..].as_mut_ptr();
            libc::madvise(start.cast(), pages, libc::MADV_HUGEPAGE);
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> &Bytes {
        &self.buffer.get()[self.start..][..self.len]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut Bytes {
        &mut self.buffer.get_mut()[self.start..][..self.len]
    }
}
