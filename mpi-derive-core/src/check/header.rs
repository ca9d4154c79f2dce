//! What a rank says of its call. Joining the headers of all ranks tells each whether they agree.

use super::call::Call;
use crate::layout::bytes::{Bytes, WORD, read_word, write_word};

/// The bytes of a header.
pub(crate) const HEADER: usize = 2 * WORD;

/// The note of a rank that has a [`Problem`](super::error::Problem).
pub(super) const PROBLEM: u8 = 1;
/// There is no payload, or it was too long and must go by another way.
pub(super) const NO_PAYLOAD: u8 = 4;
pub(super) const SITES_DIFFER: u8 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Header {
    /// Of the call's terms, or 0 once two differ.
    pub(crate) digest: u64,
    /// The bytes of the payload.
    pub(crate) len: usize,
    /// 24 bits of the site's digest, or 0 if sites are not compared.
    pub(crate) site: u32,
    /// Bits that any rank may set, for all to see.
    pub(crate) notes: u8,
}

impl Header {
    #[inline(always)]
    pub(crate) fn of<T>(terms: &Call<T>) -> Self {
        let active = terms.comm.active;
        let site = if terms.compares_site {
            (active.site.digest() as u32 & 0xff_ffff).max(1)
        } else {
            0
        };
        Self {
            digest: terms.digest(),
            len: 0,
            site,
            notes: 0,
        }
    }

    /// # Safety
    ///
    /// `bytes` must start with a header, of any call.
    #[inline]
    pub(crate) unsafe fn read(bytes: &Bytes) -> Self {
        // SAFETY: the caller's promise.
        let (digest, rest) = unsafe { (read_word(bytes, 0), read_word(bytes, 1)) };
        Self {
            digest,
            len: (rest >> 32) as usize,
            site: rest as u32 >> 8,
            notes: rest as u8,
        }
    }

    #[inline]
    pub(crate) fn write(self, bytes: &mut Bytes) {
        let len = u32::try_from(self.len).expect("a payload has a few words for each rank");
        write_word(bytes, 0, self.digest);
        write_word(
            bytes,
            1,
            u64::from(len) << 32 | u64::from(self.site << 8) | u64::from(self.notes),
        );
    }

    /// The result does not depend on the order of the ranks.
    #[inline]
    pub(crate) fn join(self, other: Self) -> Self {
        let sites_differ = self.site != other.site && self.site.min(other.site) != 0;
        Self {
            digest: if self.digest == other.digest {
                self.digest
            } else {
                0
            },
            len: 0,
            site: self.site.max(other.site),
            notes: self.notes | other.notes | if sites_differ { SITES_DIFFER } else { 0 },
        }
    }

    /// Whether some of the joined ranks are not making the same call.
    #[inline]
    pub(crate) fn is_mismatch(self) -> bool {
        self.digest == 0 || self.notes & SITES_DIFFER != 0
    }
}
