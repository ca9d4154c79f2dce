//! The header that starts each message of ours. Joining the headers of some ranks tells whether they agree.

use super::call::Call;
use bytemuck::{Pod, Zeroable};

/// The bytes of a header.
pub(crate) const HEADER: usize = size_of::<Header>();

// The bits of a header's notes. Joining ors them together, so a note that one rank sets reaches all.

/// A rank has a [`Problem`](super::error::Problem).
pub(crate) const PROBLEM: u8 = 1;
const SITES_DIFFER: u8 = 2;
/// There is no payload, or the payload was too long and must go by another way.
pub(crate) const NO_PAYLOAD: u8 = 4;
/// A rank is in a non-blocking reduction.
pub(crate) const IS_IMMEDIATE: u8 = 8;
/// A rank in a non-blocking reduction has started a batch of values after its envelope.
pub(crate) const HAS_BATCH: u8 = 16;
/// The message is a block of such a batch, and not an envelope.
pub(crate) const IS_BATCH: u8 = 32;
/// A halo's message is a notice of where the real one is. No message of a halo meets a batch.
pub(crate) const IS_NOTICE: u8 = IS_BATCH;
/// A halo's message has a preamble.
pub(crate) const HAS_PREAMBLE: u8 = 64;
/// A halo's message lists the lengths of runs, which follow as messages of their own.
pub(crate) const LISTS_RUNS: u8 = 128;

/// Stands in place of the site, on a rank that does not compare sites.
pub(super) const ANY_SITE: [u8; 3] = [0; 3];

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    /// A digest of the call's method, type and arguments. It becomes 0 when two different digests are joined.
    pub(crate) digest: u64,
    /// The bytes of the payload.
    pub(crate) len: u32,
    /// 24 bits of a digest of the site, and of the call's closure if it has one.
    pub(crate) site: [u8; 3],
    pub(crate) notes: u8,
}

impl Header {
    #[inline(always)]
    pub(crate) fn of<T>(call: &Call<T>) -> Self {
        let site = (call.comm.active.site.digest() ^ call.closure) as u32 & 0xff_ffff;
        let [site @ .., _] = site.max(1).to_le_bytes();
        Self {
            digest: call.digest(),
            len: 0,
            site: if call.compares_site { site } else { ANY_SITE },
            notes: 0,
        }
    }

    #[inline]
    pub(crate) fn with_len(self, len: usize) -> Self {
        let len = u32::try_from(len).expect("a payload is far below 4 GiB");
        Self { len, ..self }
    }

    /// Joins two headers. The digest and the notes of the result don't depend on the order of the ranks.
    #[inline]
    pub(crate) fn join(self, other: Self) -> Self {
        let site = if self.site == ANY_SITE {
            other.site
        } else {
            self.site
        };
        let sites_differ = site != other.site && other.site != ANY_SITE;
        Self {
            digest: if self.digest == other.digest {
                self.digest
            } else {
                0
            },
            len: self.len,
            site,
            notes: self.notes | other.notes | if sites_differ { SITES_DIFFER } else { 0 },
        }
    }

    /// Whether some of the joined ranks are not making the same call.
    #[inline]
    pub(crate) fn is_mismatch(self) -> bool {
        self.digest == 0 || self.notes & SITES_DIFFER != 0
    }
}
