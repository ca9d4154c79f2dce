//! The hashes by which ranks compare types, sites and arguments.

use crate::layout::fingerprint::{Digest, mix};
use crate::{Equivalence, Wire};
use std::collections::BTreeSet;
use std::hash::Hasher;
use std::num::Wrapping;

/// The digest of each of these types, which is declared in a block of its own under the name `Type`.
macro_rules! digests {
    ($($item:item)+) => {
        [$({
            #[derive(Equivalence)]
            $item
            Type::__SHAPE.digest()
        }),+]
    };
}

#[test]
#[expect(dead_code, reason = "no value of these types is made")]
fn the_digest_changes_with_all_that_gives_bytes_their_meaning() {
    #[derive(Equivalence)]
    enum Flag {
        Off,
        On,
    }
    #[derive(Equivalence)]
    enum Swapped {
        On,
        Off,
    }

    let all = digests! {
        enum Type { A, B }
        enum Type { B, A }
        enum Type { A = 1, B = 2 }
        enum Type { A = 2, B = 1 }
        enum Type { A = 2, B }
        enum Type { A, B = 2 }
        #[repr(u64)] enum Type { A = 1 << 40, B = !0 }
        #[repr(u64)] enum Type { A = 1 << 41, B = !0 }
        #[repr(i8)] enum Type { A(u8) = -1, B = 0 }
        #[repr(i64)] enum Type { A = -1 }
        #[repr(u64)] enum Type { A = !0 }
        #[repr(i8)] enum Type { A(u8) = 0, B = -1 }
        enum Type { A(u32), B(f32) }
        enum Type { A(f32), B(u32) }
        enum Type { A { x: u8, y: u8 } }
        enum Type { A { y: u8, x: u8 } }
        struct Type(Option<Flag>);
        struct Type(Option<Swapped>);
        struct Type([Wrapping<Flag>; 2]);
        struct Type([Wrapping<Swapped>; 2]);
        struct Type(u32);
        struct Type(i32);
        struct Type(f32);
        struct Type(u64);
        struct Type(u8);
        struct Type(bool);
        struct Type(#[mpi(skip)] u8);
        struct Type { x: u8, y: u8 }
        struct Type { y: u8, x: u8 }
        #[repr(C)] struct Type(u8, u16, u8);
        struct Type(u8, u16, u8);
    };
    assert_eq!(BTreeSet::from(all).len(), all.len(), "{all:x?}");

    let [first, again] = digests!(
        enum Type {
            A = 2,
            B,
        }
        enum Type {
            A = 1 + 1,
            B,
        }
    );
    assert_eq!(first, again);
}

/// A header only has room for the low bits of some hashes.
#[test]
fn each_bit_of_a_word_changes_about_half_of_the_low_bits() {
    for bit in 0..64 {
        let changed = |word: u64| (mix(7, word) ^ mix(7, word ^ 1 << bit)) as u16;
        let total: u32 = (0..1000).map(|word| changed(word).count_ones()).sum();
        assert!((6000..10_000).contains(&total), "bit {bit}: {total}");
    }
}

#[test]
fn lengths_and_the_high_bits_of_a_discriminant_count() {
    let of_len = |len: usize| {
        let mut digest = Digest::default();
        digest.write_usize(len);
        digest.finish()
    };
    assert_ne!(of_len(1), of_len(2));
    let of_variant = |value: u128| u8::__SHAPE.declaring("A=", &[value]).digest();
    assert_ne!(of_variant(1 << 64), of_variant(1 << 65));
}
