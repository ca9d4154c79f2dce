//! The hashes in headers.

use crate::layout::fingerprint::{Digest, fingerprint};
use crate::packed::digest::{digest, digest_of_text};
use std::collections::BTreeSet;
use std::hash::Hasher;

#[test]
fn inputs_that_differ_a_little_have_different_hashes() {
    let of_bytes = |text: &str| {
        let mut digest = Digest::default();
        digest.write(text.as_bytes());
        digest.finish()
    };
    // Texts of each length around a word's, with one letter changed.
    let texts = (1..26)
        .flat_map(|len| (0..len).map(move |at| "a".repeat(at) + "b" + &"a".repeat(len - at - 1)));
    let texts = BTreeSet::from_iter(texts);
    for hash in [digest_of_text, of_bytes] {
        assert_eq!(
            BTreeSet::from_iter(texts.iter().map(|text| hash(text))).len(),
            texts.len()
        );
    }

    let pairs = (0..64).flat_map(|a| (0..64).map(move |b| digest([a, b])));
    assert_eq!(BTreeSet::from_iter(pairs).len(), 64 * 64);
    let types = [
        fingerprint::<u8>(),
        fingerprint::<i8>(),
        fingerprint::<[u8; 1]>(),
    ];
    assert_eq!(BTreeSet::from(types).len(), 3);
}
