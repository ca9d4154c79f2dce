//! The first message of a call between nodes, which is safe to reduce whatever other ranks send.

use crate::layout::bytes::{Bytes, WORD, read_word, write_word};
use crate::reduce::packing::Prepend;
use crate::reduce::reducer::Facts;
use crate::sys::lifecycle::abort::Name;
use std::mem::MaybeUninit;

/// The most that Open MPI's shared-memory transport sends inline. Beyond it, latency jumps by half.
pub(in crate::protocol) const SIZE: usize = 256;
pub(in crate::protocol) const HEADER: usize = 2 * WORD;
/// The bytes of values that can travel with the header.
pub(in crate::protocol) const ROOM: usize = SIZE - HEADER;

/// What a rank says of its call. Joining those of all ranks tells each whether they agree.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::protocol) struct Header {
    /// Of the call's terms, or 0 once two differ.
    pub(in crate::protocol) digest: u64,
    /// Bits that any rank may set, for all to see.
    pub(in crate::protocol) notes: u64,
}

impl Header {
    /// # Safety
    ///
    /// `bytes` must start with a header, of any call.
    #[inline]
    pub(in crate::protocol) unsafe fn read(bytes: &Bytes) -> Self {
        // SAFETY: the caller's promise.
        let [digest, notes] = [0, 1].map(|index| unsafe { read_word(bytes, index) });
        Self { digest, notes }
    }

    #[inline]
    pub(in crate::protocol) fn write(self, bytes: &mut Bytes) {
        write_word(bytes, 0, self.digest);
        write_word(bytes, 1, self.notes);
    }

    #[inline]
    pub(in crate::protocol) fn join(self, other: Self) -> Self {
        Self {
            digest: if self.digest == other.digest {
                self.digest
            } else {
                0
            },
            notes: self.notes | other.notes,
        }
    }
}

/// A header, and values if they fit. Ranks that disagree on a message's size or commutativity get
/// garbage or a hang from MPI, so these are the same for all calls.
#[repr(C, align(64))]
pub(in crate::protocol) struct Envelope(pub(in crate::protocol) [MaybeUninit<u8>; SIZE]);

impl Envelope {
    #[inline]
    pub(in crate::protocol) fn new() -> Self {
        Self([MaybeUninit::new(0); SIZE])
    }

    /// Room for `len` bytes of values.
    #[inline]
    pub(in crate::protocol) fn values(&mut self, len: usize) -> &mut Bytes {
        &mut self.0[HEADER..][..len]
    }

    pub(in crate::protocol) fn facts(type_name: Name) -> Facts {
        Facts {
            size: SIZE,
            commutative: false,
            summed: None,
            type_name,
        }
    }
}

/// How many bytes of values an envelope has, and how they combine.
pub(in crate::protocol) type Carried<'a> = (usize, &'a dyn Prepend);

/// Joins two envelopes into the later one. Their values are only read if both have this `digest`.
///
/// # Safety
///
/// Both must be envelopes, and any with this digest must hold what is `carried`.
#[inline]
pub(in crate::protocol) unsafe fn join(
    digest: u64,
    carried: Option<Carried>,
    earlier: &Bytes,
    later: &mut Bytes,
) {
    // SAFETY: the caller's promise. If the envelopes are another call's, some rank disagrees.
    unsafe {
        let mut header = Header::read(earlier).join(Header::read(later));
        if header.digest != digest {
            header.digest = 0;
        } else if let Some((len @ 1.., combiner)) = carried {
            combiner.prepend(&earlier[HEADER..][..len], &mut later[HEADER..][..len]);
        }
        header.write(later);
    }
}
