//! Taking the steps that turn items into a file's records, and back.
//!
//! Each step is taken for a whole batch of items before the next step is, so that the inner loops are short and know
//! their sizes.

use super::fault::Invalid;
use super::record::{Discriminants, Valid};
use super::steps::{Action, Pair, Step};
use npyz::TypeChar;
use std::{array, slice};

/// A batch has about this many bytes of items and records, which stay in the fastest cache from step to step.
const BATCH_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToRecords,
    ToItems,
}

/// `count` items and as many records, each `strides` after the one before.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) items: *mut u8,
    pub(super) records: *mut u8,
    pub(super) strides: Pair,
    pub(super) count: usize,
}

impl Batch {
    /// The same fields of the same items, `offsets` further on.
    fn moved(self, offsets: Pair) -> Self {
        Self {
            items: self.items.wrapping_add(offsets.item),
            records: self.records.wrapping_add(offsets.record),
            ..self
        }
    }

    /// The batch without its first `skipped` items.
    fn after(self, skipped: usize) -> Self {
        let offsets = Pair {
            item: skipped * self.strides.item,
            record: skipped * self.strides.record,
        };
        Self {
            count: self.count - skipped,
            ..self.moved(offsets)
        }
    }

    /// The addresses of each item and its record.
    #[inline(always)]
    fn pairs(self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        (0..self.count).map(move |index| {
            let Self { items, records, .. } = self.after(index);
            (items, records)
        })
    }

    /// The addresses that each field is copied from and to.
    #[inline(always)]
    fn sources_and_targets(self, direction: Direction) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        self.pairs().map(move |(item, record)| match direction {
            Direction::ToRecords => (item, record),
            Direction::ToItems => (record, item),
        })
    }
}

/// Converts `all` the items or records. `sizes` are the bytes of one item and one record.
///
/// # Safety
///
/// The `steps` must come from matching the items' type with the records' type (I15). The sources must be valid
/// items or initialised records, and the targets must be valid to write and separate from the sources.
pub(super) unsafe fn convert(
    steps: &[Step],
    sizes: Pair,
    all: Batch,
    direction: Direction,
) -> Result<(), Invalid> {
    let most = if Step::only_copy(steps, all.strides) {
        all.count
    } else {
        BATCH_BYTES / (sizes.item + sizes.record).max(1)
    };
    for first in (0..all.count).step_by(most.max(1)) {
        let count = most.clamp(1, all.count - first);
        let batch = Batch {
            count,
            ..all.after(first)
        };
        // SAFETY: the batch is a part of what the caller has vouched for.
        unsafe { take(steps, batch, direction) }.map_err(|invalid| {
            let index = first + invalid.index;
            invalid.with_index(index)
        })?;
    }
    Ok(())
}

/// # Safety
///
/// As for [`convert`].
unsafe fn take(steps: &[Step], items: Batch, direction: Direction) -> Result<(), Invalid> {
    for Step { at, action } in steps {
        let fields = items.moved(*at);
        match action {
            // SAFETY: the fields have `len` bytes in both places, and no padding (I15).
            Action::Copy(len) => unsafe { copy(fields, *len, direction) },
            Action::Reverse(len) => {
                // SAFETY: likewise.
                unsafe { copy(fields, *len, direction) };
                for (_, target) in fields.sources_and_targets(direction) {
                    // SAFETY: the copy has just written these bytes.
                    unsafe { slice::from_raw_parts_mut(target, *len) }.reverse();
                }
            }
            Action::Check { .. } if direction == Direction::ToRecords => {}
            Action::Check { size, valid, path } => {
                // SAFETY: earlier steps have written all the bytes of these fields (I15).
                let refused = unsafe { check(fields, *size, *valid) };
                refused.map_err(|invalid| invalid.of_field(path))?;
            }
            Action::Variant {
                discriminants,
                is_big_endian,
                path,
            } => {
                let convert = match discriminants.integer.size {
                    1 => convert_variants::<1>,
                    2 => convert_variants::<2>,
                    4 => convert_variants::<4>,
                    _ => convert_variants::<8>,
                };
                // SAFETY: the fields are of this enum in the items, and of its integer in the records (I15).
                let converted =
                    unsafe { convert(fields, discriminants, *is_big_endian, direction) };
                converted.map_err(|invalid| invalid.of_field(path))?;
            }
            // The longer of the two loops goes inside.
            Action::Repeat {
                count,
                strides,
                steps,
            } => {
                let elements = |first: Batch| Batch {
                    count: *count,
                    strides: *strides,
                    ..first
                };
                if *count > items.count {
                    for index in 0..items.count {
                        // SAFETY: these are the elements of one item's array, which the inner steps are for.
                        unsafe { take(steps, elements(fields.after(index)), direction) }
                            .map_err(|invalid| invalid.with_index(index))?;
                    }
                } else {
                    for (items, records) in elements(fields).pairs() {
                        let of_each_item = Batch {
                            items,
                            records,
                            ..fields
                        };
                        // SAFETY: this is one element of each item's array, which the inner steps are for.
                        unsafe { take(steps, of_each_item, direction) }?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// # Safety
///
/// Each of the `fields` must have `len` bytes in the item and in the record, which must be separate.
unsafe fn copy(fields: Batch, len: usize, direction: Direction) {
    let each = |fields: Batch, len: usize| {
        for (source, target) in fields.sources_and_targets(direction) {
            // SAFETY: the caller has promised these bytes. If the fields are side by side, so are their bytes.
            unsafe { target.copy_from_nonoverlapping(source, len) };
        }
    };
    if fields.strides == Pair::both(len) {
        return each(Batch { count: 1, ..fields }, fields.count * len);
    }
    // A loop that knows its length needs no call of `memcpy`.
    macro_rules! by_length {
        ($($known:literal)+) => {
            match len {
                $($known => each(fields, $known),)+
                _ => each(fields, len),
            }
        };
    }
    by_length!(1 2 4 8 12 16 20 24 28 32 48);
}

/// # Safety
///
/// The `fields` must be of the enum that has these `discriminants`, and of its integer of `SIZE` bytes in the records.
unsafe fn convert_variants<const SIZE: usize>(
    fields: Batch,
    discriminants: &Discriminants,
    is_big_endian: bool,
    direction: Direction,
) -> Result<(), Invalid> {
    let Discriminants {
        variants,
        values,
        integer,
    } = discriminants;
    // From little-endian to the file's order, or back.
    let reordered = |mut bytes: [u8; SIZE]| {
        if is_big_endian {
            bytes.reverse();
        }
        bytes
    };
    if direction == Direction::ToRecords {
        for (field, record) in fields.pairs() {
            // SAFETY: the caller has promised that the field holds the enum.
            let value = values[unsafe { (variants.read)(field) }].to_le_bytes();
            let bytes = reordered(array::from_fn(|byte| value[byte]));
            // SAFETY: the caller has promised that the record has room for the integer.
            unsafe { record.cast::<[u8; SIZE]>().write(bytes) };
        }
        return Ok(());
    }
    for (index, (field, record)) in fields.pairs().enumerate() {
        // SAFETY: the caller has promised that the record has the integer.
        let bytes = reordered(unsafe { record.cast::<[u8; SIZE]>().read() });
        let is_negative = integer.kind == TypeChar::Int && bytes[SIZE - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..SIZE].copy_from_slice(&bytes);
        let value = i128::from_le_bytes(wide);
        let Some(place) = discriminants.place_of(value) else {
            return Err(Invalid::new(
                index,
                value,
                "the discriminant of one of the enum's variants",
            ));
        };
        // SAFETY: the caller has promised that the field is room for the enum.
        unsafe { (variants.write)(place, field) };
    }
    Ok(())
}

/// # Safety
///
/// Each of the `fields` must have `size` initialised bytes in the item.
unsafe fn check(fields: Batch, size: usize, valid: Valid) -> Result<(), Invalid> {
    // SAFETY: the caller has promised these bytes.
    let all = (fields.pairs()).map(|(field, _)| unsafe { slice::from_raw_parts(field, size) });
    let refused = match valid {
        Valid::Bool => (all.map(|bytes| bytes[0]).enumerate())
            .find(|(_, byte)| *byte > 1)
            .map(|(index, byte)| Invalid::new(index, byte.into(), "0 or 1, as it is a `bool`")),
        Valid::Char => (all.map(bytemuck::pod_read_unaligned::<u32>).enumerate())
            .find(|(_, code)| char::from_u32(*code).is_none())
            .map(|(index, code)| Invalid::new(index, code.into(), "the code of a `char`")),
        Valid::NonZero => (all.enumerate())
            .find(|(_, bytes)| bytes.iter().all(|byte| *byte == 0))
            .map(|(index, _)| Invalid::new(index, 0, "another number, as it is a `NonZero`")),
    };
    refused.map_or(Ok(()), Err)
}
