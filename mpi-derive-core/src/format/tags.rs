//! The byte that starts each value, and the one that ends each piece.
//!
//! Only the text of a string or of bytes goes on from one piece to the next. A *number* is a byte
//! below `UNSIGNED`, or `UNSIGNED + n` and then `n` bytes, the lowest first.

pub(super) const UNSIGNED: u8 = 0x80;
pub(super) const LAST_UNSIGNED: u8 = UNSIGNED + 8;
/// As for `UNSIGNED`, with the sign in the lowest bit.
pub(super) const SIGNED: u8 = 0x90;
pub(super) const LAST_SIGNED: u8 = SIGNED + 8;

pub(super) const U128: u8 = 0xa0;
pub(super) const I128: u8 = 0xa1;
pub(super) const F32: u8 = 0xa2;
pub(super) const F64: u8 = 0xa3;
pub(super) const FALSE: u8 = 0xa4;
pub(super) const TRUE: u8 = 0xa5;
pub(super) const CHAR: u8 = 0xa6;
/// Followed by a number, and that many bytes.
pub(super) const STRING: u8 = 0xa7;
pub(super) const BYTES: u8 = 0xa8;
pub(super) const NONE: u8 = 0xa9;
/// Followed by a value.
pub(super) const SOME: u8 = 0xaa;
pub(super) const UNIT: u8 = 0xab;
/// Followed in the same piece by a number: the length plus 1, or 0 if the length is not known. Values follow until
/// `END`.
pub(super) const SEQUENCE: u8 = 0xac;
/// As for `SEQUENCE`, with a key before each value.
pub(super) const MAP: u8 = 0xad;
/// As for `MAP`, with names for keys.
pub(super) const STRUCT: u8 = 0xae;
pub(super) const END: u8 = 0xaf;
/// Followed by the name of a field that `skip_serializing_if` left out.
pub(super) const SKIPPED: u8 = 0xb0;
/// Followed by a name.
pub(super) const UNIT_VARIANT: u8 = 0xb1;
/// As for `UNIT_VARIANT`, and then a value.
pub(super) const VARIANT: u8 = 0xb2;

/// A name is written as a `STRING`. With this tag in place of that one, the name also gets the next place in the
/// table of names.
pub(super) const NEW_NAME: u8 = 0xb3;
/// Followed by a sequence or a map, in the order of [`sweeps`](super::hash_order::sweeps).
pub(super) const SWEPT: u8 = 0xb4;
/// `KNOWN_NAME + n` is the name at place `n`.
pub(super) const KNOWN_NAME: u8 = 0xc0;
pub(super) const MOST_NAMES: usize = 64;

/// Another piece follows.
pub(super) const MORE: u8 = 0;
pub(super) const LAST: u8 = 1;
/// The sender has no value.
pub(super) const FAILED: u8 = 2;
