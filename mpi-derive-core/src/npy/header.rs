//! A file's header, which `npyz` writes and parses.

use super::fault::{Fault, printable};
use super::literal::harmless;
use super::record::Record;
use crate::check::error::ErrorKind;
use npyz::{DType, NpyHeader, Order, WriteOptions, WriterBuilder};
use std::io::Read;

/// A file starts with these bytes, two for the format's version, and the length of the header's text.
const MAGIC: &[u8] = b"\x93NUMPY";
/// The most bytes of a header's text, which is the limit of version 1 of the format.
const LONGEST_TEXT: usize = u16::MAX as usize;
/// The bytes of a header's text that are kept for all but the list of fields. They suffice even with the most axes.
const BESIDE_FIELDS: usize = 512;

pub(super) struct Header {
    /// All that the file has before its first record.
    pub(super) bytes: Vec<u8>,
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    /// Whether the first axis is the contiguous one.
    pub(super) is_fortran: bool,
}

impl Header {
    /// The header for an array of these `cells`, each with this `record`.
    pub(super) fn new(record: &Record, cells: &[usize]) -> Result<Self, Fault> {
        let unsupported = |cause: String| Fault::new(ErrorKind::Unsupported, cause);
        let (axes, element) = record.axes_and_element();
        let lens = cells
            .iter()
            .copied()
            .chain(axes.iter().map(|axis| axis.len));
        let (shape, dtype) = (Vec::from_iter(lens.map(|len| len as u64)), element.dtype());
        // `npyz` would panic on a header that is too long.
        let (needed, most) = (dtype.descr().len(), LONGEST_TEXT - BESIDE_FIELDS);
        if needed > most {
            return Err(unsupported(format!(
                "listing the type's fields takes {needed} bytes, and the limit is {most}"
            )));
        }
        let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
        // `npyz` would also panic on a shape whose product overflows.
        harmless(&format!("{{'shape': {shape:?}}}"))
            .map_err(|cause| unsupported(format!("its header {cause}")))?;
        let bytes = options.writer(Vec::new()).write_header_only()?;
        // The header passes the reader's checks here, so that no file is written that can't be read.
        Self::read(&bytes[..]).map_err(|fault| unsupported(fault.cause))
    }

    /// Reads the header from the start of a `file`.
    pub(super) fn read(mut file: impl Read) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        (file.by_ref().take(MAGIC.len() as u64)).read_to_end(&mut bytes)?;
        match &bytes[..] {
            MAGIC => {}
            [] => return Err(Fault::invalid("it is empty, and so is no `.npy` file")),
            [b'P', b'K', ..] => {
                let cause = "it is no `.npy` file, but a ZIP archive such as `np.savez` makes; save each array with `np.save`";
                return Err(Fault::invalid(cause));
            }
            start if MAGIC.starts_with(start) => return Err(cut_short()),
            _ => {
                return Err(Fault::invalid(
                    "it is no `.npy` file, as it does not start with \"\\x93NUMPY\"",
                ));
            }
        }
        let mut next = |len: usize| {
            let start = bytes.len();
            if (file.by_ref().take(len as u64)).read_to_end(&mut bytes)? < len {
                return Err(cut_short());
            }
            Ok(bytes[start..].to_vec())
        };
        let version = next(2)?;
        let size_of_len = match version[..] {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            _ => {
                let cause = format!(
                    "it has version {}.{} of the format, and only 1.0 to 3.0 are known",
                    version[0], version[1]
                );
                return Err(Fault::invalid(cause));
            }
        };
        let len =
            (next(size_of_len)?.iter().rev()).fold(0, |len, byte| len << 8 | usize::from(*byte));
        if len > LONGEST_TEXT {
            return Err(Fault::invalid(format_args!(
                "its header claims {len} bytes, and the limit is {LONGEST_TEXT}"
            )));
        }
        // Versions 1 and 2 have their text in Latin-1, whose bytes are the first 256 characters.
        let text = match version[0] {
            3 => String::from_utf8(next(len)?)
                .map_err(|error| Fault::invalid(format_args!("its header has {error}")))?,
            _ => next(len)?.into_iter().map(char::from).collect(),
        };
        let parsed =
            parse(&text).map_err(|cause| Fault::invalid(format_args!("its header {cause}")))?;
        Ok(Self {
            bytes,
            dtype: parsed.dtype(),
            shape: parsed.shape().iter().map(|len| *len as usize).collect(),
            is_fortran: parsed.order() == Order::Fortran,
        })
    }

    /// The length of a file with this header. `None` if no file can be that long.
    pub(super) fn file_len(&self) -> Option<u64> {
        let items = self.shape.iter().product::<usize>() as i64;
        let data = items.checked_mul(self.dtype.num_bytes()?.try_into().ok()?)?;
        Some(data.checked_add(self.bytes.len() as i64)? as u64)
    }
}

fn cut_short() -> Fault {
    Fault::invalid("it is cut short within its header")
}

/// `npyz` only takes UTF-8, so it gets the `text` as a header of version 3.
fn parse(text: &str) -> Result<NpyHeader, String> {
    let text = harmless(text)?;
    let header = [
        MAGIC,
        &[3, 0],
        &(text.len() as u32).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat();
    NpyHeader::from_reader(&header[..])
        .map_err(|error| format!("is not understood: {}", printable(&error.to_string())))
}
