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

    /// Two addresses that tell sites apart within this process, with no hashing. One site may have several such
    /// pairs.
    #[inline]
    pub(crate) fn address(self) -> [usize; 2] {
        [
            self.what.as_ptr().addr(),
            std::ptr::from_ref(self.location).addr(),
        ]
    }

    /// A digest of the file, the line and the column, which is the same on every rank. A header only has room for
    /// its low 24 bits. So the line and the column are added without mixing, and two calls in one file always
    /// differ in those bits.
    #[inline]
    pub(crate) fn digest(self) -> u64 {
        let place = (u64::from(self.location.line()) << 8) + u64::from(self.location.column());
        digest_of_text(self.location.file()).wrapping_add(place)
    }
}
