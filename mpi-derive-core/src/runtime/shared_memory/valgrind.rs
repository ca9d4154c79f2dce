//! Tells Valgrind about bytes that another process has written.
//!
//! Valgrind only sees this process's writes. Where this rank has once put a struct's padding, it would take the
//! neighbour's later values for uninitialised too, and report the user's code that reads them.

use crate::layout::bytes::Bytes;

/// Marks the `bytes` as initialised for Valgrind's Memcheck on x86-64. Without Valgrind it has no effect.
#[inline]
pub(super) fn note_written(bytes: &Bytes) {
    /// The number of Memcheck's client request `MAKE_MEM_DEFINED`.
    const REQUEST: usize = 0x4d43_0002;

    let words = [REQUEST, bytes.as_ptr().addr(), bytes.len(), 0, 0, 0];
    #[cfg(not(target_arch = "x86_64"))]
    let _ = words;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the rotations add up to two whole turns, so a processor only changes its flags. Valgrind takes this
    // sequence for a request, reads the words, and answers in `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3",
            "rol rdi, 13",
            "rol rdi, 61",
            "rol rdi, 51",
            "xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") 0_usize => _,
            options(nostack),
        );
    }
}
