//! Memory for the items that a rank reads.

use super::fault::Fault;
use crate::check::error::ErrorKind;
use std::mem::MaybeUninit;

/// Room for `len` items. A file may hold more than this rank has memory for, which is an error and not an abort.
pub(super) fn room_for<T>(len: usize) -> Result<Vec<MaybeUninit<T>>, Fault> {
    let mut room = Vec::new();
    room.try_reserve_exact(len).map_err(|_| {
        let cause = format!(
            "there is no memory for this rank's {len} items of {} bytes",
            size_of::<T>()
        );
        Fault::new(ErrorKind::TooManyItems, cause)
    })?;
    // SAFETY: the capacity has been reserved, and the items may be uninitialised.
    unsafe { room.set_len(len) };
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(&mut room);
    Ok(room)
}

/// With small pages, getting fresh memory from the system takes longer than reading a file that it has cached.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(room: &mut [MaybeUninit<T>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes = crate::packed::bytes::bytes_of_room(room);
    let before_first = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = bytes
        .get_mut(before_first..)
        .filter(|pages| pages.len() >= HUGE_PAGE)
    {
        let len = pages.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the pages are within the room, and this advice does not change what they hold.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}
