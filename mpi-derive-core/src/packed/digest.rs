//! The hashes of arguments and sites that headers carry.

use crate::layout::fingerprint::{Digest, ODD, mix};
use std::hash::Hasher;

/// A hash of `words`.
#[inline]
pub(crate) fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut digest = Digest::default();
    words.into_iter().for_each(|word| digest.write_u64(word));
    digest.finish()
}

/// A hash of `text`, which costs nothing for a constant. Every call hashes the name of its site's file, so for
/// speed the words are only mixed well at the end.
#[inline(always)]
pub(crate) fn digest_of_text(text: &str) -> u64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let last = match text.as_bytes().last_chunk() {
        Some(last) => u64::from_ne_bytes(*last),
        None => (rest.iter()).fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let mut hash = text.len() as u64;
    for word in words {
        hash = (hash ^ u64::from_ne_bytes(*word))
            .wrapping_mul(ODD)
            .rotate_left(32);
    }
    mix(hash, last)
}
