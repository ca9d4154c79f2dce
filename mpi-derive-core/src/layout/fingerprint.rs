//! Numbers by which ranks compare their types and arguments.

use std::hash::{Hash, Hasher};

pub(crate) const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// A number for `T` that is the same in every process of one build. Type names are not unique, and a `TypeId` stays
/// the same when the type is edited. So it hashes the `TypeId` with the size and the alignment.
#[inline]
pub(crate) fn fingerprint<T>() -> u64 {
    digest_of((typeid::of::<T>(), size_of::<T>(), align_of::<T>()))
}

/// A hash of `value`, by its `Hash`.
#[inline]
pub(crate) fn digest_of(value: impl Hash) -> u64 {
    let mut digest = Digest::default();
    value.hash(&mut digest);
    digest.finish()
}

/// One step of a hash.
#[inline]
pub(crate) const fn mix(hash: u64, word: u64) -> u64 {
    let mixed = (hash ^ word).wrapping_add(ODD).wrapping_mul(ODD);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(ODD);
    mixed ^ mixed >> 29
}

/// Adds a name or another short `text` to a hash, at compile time.
pub(crate) const fn mix_text(mut hash: u64, text: &str) -> u64 {
    let mut rest = text.as_bytes();
    while let [letter, later @ ..] = rest {
        (hash, rest) = ((hash ^ *letter as u64).wrapping_mul(ODD), later);
    }
    mix(hash, text.len() as u64)
}

/// A hash of words that costs a few cycles each, and nothing for constants. Each step is a
/// bijection, so inputs that differ in one word never collide.
#[derive(Default)]
pub(crate) struct Digest(u64);

impl Hasher for Digest {
    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for word in words {
            self.write_u64(u64::from_ne_bytes(*word));
        }
        if !rest.is_empty() {
            self.write_u64(
                rest.iter()
                    .fold(0, |word, byte| word << 8 | u64::from(*byte)),
            );
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
