//! Finding the site of a call, and comparing sites.

use crate::packed::digest::digest_of_text;
use crate::sys::site::Site;
use std::panic::Location;

impl Site {
    #[inline]
    #[track_caller]
    pub(crate) fn here(what: &'static str) -> Self {
        Self {
            what,
            location: Location::caller(),
        }
    }

    /// Tells sites apart within this process, in no time. One site may have several of these.
    #[inline]
    pub(crate) fn address(self) -> [usize; 2] {
        [
            self.what.as_ptr().addr(),
            std::ptr::from_ref(self.location).addr(),
        ]
    }

    /// Of the file, the line and the column. It is the same on every rank. A header only has room for
    /// the low 24 bits, so the place is added unmixed: the calls of one file then differ in those.
    #[inline]
    pub(crate) fn digest(self) -> u64 {
        let place = (u64::from(self.location.line()) << 8) + u64::from(self.location.column());
        digest_of_text(self.location.file()).wrapping_add(place)
    }
}
