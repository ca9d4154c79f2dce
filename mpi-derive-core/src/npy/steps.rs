//! What it takes to turn an item into a file's record, or back: a step for each field, or for several that lie side by
//! side.

use super::record::{Discriminants, Valid};
use std::ops::Add;

/// A number of bytes in an item, and one in a record.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Pair {
    pub(super) item: usize,
    pub(super) record: usize,
}

impl Pair {
    pub(super) fn both(bytes: usize) -> Self {
        Self {
            item: bytes,
            record: bytes,
        }
    }
}

impl Add for Pair {
    type Output = Self;

    /// A damaged header can claim any offset in a record. The sum saturates, and the file is refused later.
    fn add(self, other: Self) -> Self {
        Self {
            item: self.item + other.item,
            record: self.record.saturating_add(other.record),
        }
    }
}

pub(super) struct Step {
    /// Where the step's field starts.
    pub(super) at: Pair,
    pub(super) action: Action,
}

/// A `path` names the field, and is empty for the item itself.
pub(super) enum Action {
    /// Copies this many bytes.
    Copy(usize),
    /// Copies this many bytes in reverse order.
    Reverse(usize),
    /// When reading, checks the `size` bytes that earlier steps have put into the item.
    Check {
        size: usize,
        valid: Valid,
        path: String,
    },
    /// Converts between an enum and its discriminant.
    Variant {
        discriminants: Discriminants,
        is_big_endian: bool,
        path: String,
    },
    /// Takes the `steps` for each of an array's `count` elements.
    Repeat {
        count: usize,
        strides: Pair,
        steps: Vec<Step>,
    },
}

impl Step {
    /// Whether the `steps` do nothing but copy all the bytes of an item and a record with these `sizes`.
    pub(super) fn only_copy(steps: &[Self], sizes: Pair) -> bool {
        matches!(steps, [Self { action: Action::Copy(len), .. }] if Pair::both(*len) == sizes)
    }
}
