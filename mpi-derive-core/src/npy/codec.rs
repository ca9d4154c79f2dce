//! The conversion of one type for one file, on slices.

use super::conversion::{Batch, Direction, convert};
use super::fault::{Fault, Invalid};
use super::header::Header;
use super::matching::{size_of_dtype, steps};
use super::places::Line;
use super::record::{Axis, Record};
use super::steps::{Pair, Step};
use crate::layout::wire::Wire;
use npyz::DType;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// The most bytes of padding in a file's record. A rank reads whole records, so this bounds its buffers.
const MOST_PADDING: usize = 1 << 20;

/// Converts between values of `T` and the records of a file.
///
/// If `T` is an array, its axes are the last of the file's. In Fortran's order those axes change slowest, so the file is a
/// series of *planes*, each with one element of every item. Any other file is one plane.
pub(super) struct Codec<T> {
    steps: Vec<Step>,
    sizes: Pair,
    /// The axes of `T` along which the planes differ, with the fastest first.
    plane_axes: Vec<Axis>,
    of: PhantomData<fn(T) -> T>,
}

impl<T: Wire> Codec<T> {
    /// The codec for a file with this `header`, and the lengths of the file's first `D` axes.
    pub(super) fn new<const D: usize>(header: &Header) -> Result<(Self, [usize; D]), Fault> {
        let record = Record::of(&T::__SHAPE);
        let (axes, element) = record.axes_and_element();
        let of_element = steps(element, &header.dtype)?;
        let own_lens = Vec::from_iter(axes.iter().map(|axis| axis.len));
        let Some((lens, _)) =
            (header.shape.split_first_chunk()).filter(|(_, last)| *last == own_lens)
        else {
            let axes = if D == 1 { "axis" } else { "axes" };
            let and_own = match own_lens[..] {
                [] => String::new(),
                _ => format!(", followed by an item's own shape {own_lens:?}"),
            };
            let shape = &header.shape;
            let cause = format!("it has the shape {shape:?}, but must have {D} {axes}{and_own}");
            return Err(Fault::mismatch(cause));
        };

        let (steps, record_size, plane_axes) = if header.is_fortran || axes.is_empty() {
            (of_element, size_of_dtype(&header.dtype), axes)
        } else {
            let in_array = |inner: DType, len: &usize| DType::Array(*len as u64, Box::new(inner));
            let dtype = own_lens.iter().rev().fold(header.dtype.clone(), in_array);
            (steps(&record, &dtype)?, size_of_dtype(&dtype), Vec::new())
        };
        if record_size.saturating_sub(size_of_dtype(&record.dtype())) > MOST_PADDING {
            let cause = format!(
                "an item has more than {MOST_PADDING} bytes of padding, which is the limit"
            );
            return Err(Fault::invalid(cause));
        }
        let sizes = Pair {
            item: size_of::<T>(),
            record: record_size,
        };
        let of = PhantomData;
        Ok((
            Self {
                steps,
                sizes,
                plane_axes,
                of,
            },
            *lens,
        ))
    }

    /// The bytes of an item in one plane of the file.
    pub(super) fn record_size(&self) -> usize {
        self.sizes.record
    }

    /// How many planes must be converted. If the type stores nothing, there are none.
    pub(super) fn planes(&self) -> usize {
        if self.steps.is_empty() {
            return 0;
        }
        self.plane_axes.iter().map(|axis| axis.len).product()
    }

    /// Whether a record is exactly the bytes of an item, and any such bytes are a valid item.
    pub(super) fn is_verbatim(&self) -> bool {
        Step::only_copy(&self.steps, self.sizes)
    }

    /// Writes the items on a line as the records on a line. The file must be one plane.
    pub(super) fn encode(&self, (items, from): (&[T], Line), (records, to): (&mut [u8], Line)) {
        assert!(self.planes() == 1 && self.plane_axes.is_empty());
        let batch = self.batch(
            (items.as_ptr().cast_mut(), items.len(), from),
            (records.as_mut_ptr(), records.len(), to),
        );
        // SAFETY: the steps are those of `T` and these records, and both lines fit their slices. The items are only read.
        let converted = unsafe { convert(&self.steps, self.sizes, batch, Direction::ToRecords) };
        assert!(converted.is_ok(), "only a file's values are checked");
    }

    /// Puts the records on a line of one `plane` into the room on a line. Once decoding has succeeded for every plane, the
    /// room has a valid value in each field that is not skipped (I15).
    pub(super) fn decode(
        &self,
        plane: usize,
        (records, from): (&[u8], Line),
        (room, to): (&mut [MaybeUninit<T>], Line),
    ) -> Result<(), Invalid> {
        assert!(plane < self.planes());
        let (mut offset, mut rest) = (0, plane);
        for axis in &self.plane_axes {
            offset += rest % axis.len * axis.stride;
            rest /= axis.len;
        }
        let first_item = room.as_mut_ptr().cast::<T>().wrapping_byte_add(offset);
        let batch = self.batch(
            (first_item, room.len(), to),
            (records.as_ptr().cast_mut(), records.len(), from),
        );
        // SAFETY: the steps are those of these records, and of what a `T` has at this offset. Both lines fit their
        // slices. The records are only read.
        unsafe { convert(&self.steps, self.sizes, batch, Direction::ToItems) }
    }

    /// The batch of two lines, each given with the start and the length of its slice. Panics unless both fit.
    fn batch(
        &self,
        (items, len, of_items): (*mut T, usize, Line),
        (records, bytes, of_records): (*mut u8, usize, Line),
    ) -> Batch {
        let size = self.sizes.record;
        assert!(
            of_items.len == of_records.len && of_items.fits(len) && of_records.fits(bytes / size)
        );
        Batch {
            items: items.wrapping_add(of_items.first).cast(),
            records: records.wrapping_add(of_records.first * size),
            strides: Pair {
                item: of_items.stride * size_of::<T>(),
                record: of_records.stride * size,
            },
            count: of_items.len,
        }
    }
}
