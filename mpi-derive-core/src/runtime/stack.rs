//! A stack for calls on large values. In a debug build every move of a value is a copy on the stack, and a
//! sort makes dozens.

/// Values of more bytes than this get a stack of their own, for [`COPIES`] values and [`SPARE`] bytes.
const LARGEST_ON_USERS_STACK: usize = 16 << 10;
const COPIES: usize = 64;
const SPARE: usize = 8 << 20;

/// Runs `work`, which may move values of `T`.
#[inline]
pub(crate) fn with_room_for<T, R>(work: impl FnOnce() -> R) -> R {
    match size_of::<T>() {
        ..=LARGEST_ON_USERS_STACK => work(),
        // Only the pages that are used cost memory, but Linux refuses a mapping that is larger than the machine's
        // memory.
        size => stacker::grow(SPARE + size.saturating_mul(COPIES).min(memory() / 2), work),
    }
}

/// The bytes of the machine's memory, or `usize::MAX` if they are not known.
fn memory() -> usize {
    #[cfg(target_os = "linux")]
    return [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE]
        // SAFETY: the call takes no pointer.
        .map(|name| usize::try_from(unsafe { libc::sysconf(name) }).unwrap_or(usize::MAX))
        .into_iter()
        .fold(1, usize::saturating_mul);
    #[cfg(not(target_os = "linux"))]
    usize::MAX
}
