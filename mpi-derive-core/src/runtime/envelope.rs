//! The first message of every checked collective, which is safe to reduce whatever other ranks send.

use super::cache::fingerprint;
use super::comm::Comm;
use super::kernel::{Fixed, Format, Packings};
use super::reducing::Flow;
use super::scratch::{Bytes, get, set};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// The most that Open MPI's shared-memory transport sends inline. Beyond it, latency jumps by half.
const SIZE: usize = 256;
const HEADER: usize = size_of::<Header>();

// The low bits of a label. The others are from the fingerprint of its type.
/// The number of values in the envelope.
const CARRIED: u64 = 0xff;
/// Some rank has already started a second message.
const FOLLOWED: u64 = 1 << 8;
/// Cleared once two headers differ.
const AGREED: u64 = 1 << 9;

/// A label and a digest of the call, then the packings of `T` if they fit.
///
/// Ranks that disagree on a message's size or commutativity get garbage or a hang from MPI, so
/// these are the same for all types. If any two ranks' headers differ, all learn of it.
#[repr(C, align(64))]
pub(crate) struct Envelope<T> {
    bytes: [MaybeUninit<u8>; SIZE],
    pub(super) header: Header,
    of: PhantomData<T>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Header {
    label: u64,
    digest: u64,
}

impl Header {
    /// # Safety
    ///
    /// `bytes` must be an envelope, of any type.
    #[inline]
    pub(super) unsafe fn of(bytes: &Bytes) -> Self {
        // SAFETY: an envelope's header is initialised.
        unsafe {
            Self {
                label: u64::from_ne_bytes(get(bytes, 0)),
                digest: u64::from_ne_bytes(get(bytes, 8)),
            }
        }
    }

    #[inline]
    fn write(self, bytes: &mut Bytes) {
        set(bytes, 0, self.label.to_ne_bytes());
        set(bytes, 8, self.digest.to_ne_bytes());
    }

    pub(super) fn is_followed(self) -> bool {
        self.label & FOLLOWED != 0
    }
}

/// The packings in an envelope's bytes.
#[inline]
pub(super) fn contents(bytes: &Bytes) -> &Bytes {
    &bytes[HEADER..]
}

impl<T: Fixed> Envelope<T> {
    /// How many values fit.
    pub(crate) const ROOM: usize = (SIZE - HEADER) / if T::PACKED == 0 { 1 } else { T::PACKED };

    #[inline]
    fn label() -> u64 {
        fingerprint::<Self>() & !(CARRIED | FOLLOWED) | AGREED
    }

    /// An envelope without values.
    #[inline]
    pub(crate) fn new(digest: u64) -> Self {
        Self {
            bytes: [MaybeUninit::new(0); SIZE],
            header: Header {
                label: Self::label(),
                digest,
            },
            of: PhantomData,
        }
    }

    /// Adds `values`, for which there must be room.
    #[inline]
    pub(crate) fn add(&mut self, values: &[T]) {
        let carried = (self.header.label & CARRIED) as usize;
        assert!(carried + values.len() <= Self::ROOM);
        T::pack(values, &mut self.bytes[HEADER + carried * T::PACKED..]);
        self.header.label += values.len() as u64;
    }

    pub(super) fn mark_followed(&mut self) {
        self.header.label |= FOLLOWED;
    }

    #[inline]
    pub(super) fn sealed(&mut self) -> &mut Bytes {
        self.header.write(&mut self.bytes);
        &mut self.bytes
    }

    /// All-reduces the envelope. Gives the reduced packings if the ranks agree, and `None` on every
    /// rank if they don't.
    #[inline]
    pub(crate) fn exchange(&mut self, comm: &Comm) -> Option<&Bytes> {
        // SAFETY: all envelopes have one size, and `fold` only trusts those with our label.
        let header = unsafe {
            comm.reduce::<Self>(Flow::All, self.sealed());
            Header::of(&self.bytes)
        };
        (header == self.header).then(|| contents(&self.bytes))
    }
}

impl<T: Fixed> Format for Envelope<T> {
    type Value = T;
    const SIZE: usize = SIZE;
    const COMMUTATIVE: bool = false;

    #[inline(always)]
    unsafe fn fold(earlier: &Bytes, later: &mut Bytes) {
        // SAFETY: envelopes are sent one at a time, and one with our label holds as many packings
        // of `T` as it says.
        unsafe {
            let (header, other) = (Header::of(later), Header::of(earlier));
            if header == other && header.label & !(CARRIED | FOLLOWED) == Self::label() {
                let packings = HEADER..HEADER + (header.label & CARRIED) as usize * T::PACKED;
                Packings::<T>::fold(&earlier[packings.clone()], &mut later[packings]);
            } else {
                let label = (header.label | other.label) & FOLLOWED;
                Header { label, digest: 0 }.write(later);
            }
        }
    }
}
