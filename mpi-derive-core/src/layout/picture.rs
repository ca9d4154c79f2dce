//! `layout`, and its drawing.

use super::shape::{Kind, Shape};
use super::wire::Wire;
use std::fmt::{self, Display, Formatter};

/// Where the bytes of `T` are, and which of them its datatype holds. Needs no MPI.
///
/// ```
/// use mpi_derive_core::prelude::*;
///
/// #[derive(Equivalence)]
/// #[repr(C)]
/// struct Cell {
///     count: i32,
///     mass: f64,
///     #[mpi(skip)]
///     scratch: [f64; 2],
/// }
///
/// let cell = layout::<Cell>();
/// assert_eq!((cell.extent(), cell.payload()), (32, 12));
/// assert_eq!(cell.to_string(), "\
/// Cell: extent 32, payload 12
/// offset  bytes
///      0      4  ####                              count: i32
///      4      4      ....                          (padding)
///      8      8          ########                  mass: f64
///     16     16                  xxxxxxxxxxxxxxxx  scratch: [f64; 2] (skipped)");
/// ```
#[must_use]
pub const fn layout<T: Wire>() -> Layout {
    Layout(const { &T::__SHAPE })
}

/// What [`layout`] returns. Its `Display` draws the fields, padding and skipped bytes.
#[derive(Clone, Copy)]
pub struct Layout(&'static Shape);

impl Layout {
    /// The distance in bytes from one value of a slice to the next: `size_of::<T>()`.
    #[must_use]
    pub const fn extent(&self) -> usize {
        self.0.size
    }

    /// The bytes of one value that are in the datatype. A field that only has rsmpi's
    /// `Equivalence` counts whole.
    #[must_use]
    pub const fn payload(&self) -> usize {
        self.0.payload
    }
}

impl std::fmt::Debug for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Layout")
            .field("extent", &self.extent())
            .field("payload", &self.payload())
            .finish()
    }
}

/// The characters that stand for one extent.
const WIDTH: usize = 32;

struct Row {
    offset: usize,
    size: usize,
    ink: &'static str,
    label: String,
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let extent = self.extent();
        writeln!(
            f,
            "{}: extent {extent}, payload {}",
            short_name(self.0),
            self.payload()
        )?;
        write!(f, "offset  bytes")?;
        let column =
            |offset: usize| (offset as u128 * WIDTH as u128 / extent.max(1) as u128) as usize;
        for Row {
            offset,
            size,
            ink,
            label,
        } in rows(self.0, 0, "")
        {
            let start = column(offset);
            let length = (column(offset + size) - start).max(size.min(1));
            let bar = " ".repeat(start) + &ink.repeat(length);
            write!(f, "\n{offset:>6} {size:>6}  {bar:WIDTH$}  {label}")?;
        }
        Ok(())
    }
}

/// The rows of the value at `offset`, in memory order. `path` leads to it from the outermost type.
fn rows(shape: &Shape, offset: usize, path: &str) -> Vec<Row> {
    let Kind::Struct { members, as_bytes } = shape.kind else {
        return vec![leaf_row(shape, offset, path)];
    };
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|member| (member.offset, member.shape.size));

    let (ink, label) = if as_bytes {
        ("#", "(padding, sent)")
    } else {
        (".", "(padding)")
    };
    let padding = |from: usize, to: usize| {
        (from < to).then(|| Row {
            offset: offset + from,
            size: to - from,
            ink,
            label: label.to_owned(),
        })
    };
    let mut all = Vec::new();
    let mut end = 0;
    for member in members {
        all.extend(padding(end, member.offset));
        let dot = if path.is_empty() { "" } else { "." };
        all.extend(rows(
            &member.shape,
            offset + member.offset,
            &format!("{path}{dot}{}", member.name),
        ));
        end = end.max(member.offset + member.shape.size);
    }
    all.extend(padding(end, shape.size));
    all
}

fn leaf_row(shape: &Shape, offset: usize, path: &str) -> Row {
    let (ink, note) = match shape.kind {
        Kind::Skipped => ("x", " (skipped)".to_owned()),
        Kind::Foreign(_) => ("#", " (its own datatype)".to_owned()),
        _ if shape.payload < shape.size => ("#", format!(" ({} bytes sent)", shape.payload)),
        _ => ("#", String::new()),
    };
    let colon = if path.is_empty() { "" } else { ": " };
    Row {
        offset,
        size: shape.size,
        ink,
        label: format!("{path}{colon}{}{note}", short_name(shape)),
    }
}

/// The type's name without module paths.
fn short_name(shape: &Shape) -> String {
    let mut name = String::new();
    for piece in (shape.name)().split("::") {
        let in_path = |c: char| c.is_alphanumeric() || "_{}".contains(c);
        name.truncate(name.trim_end_matches(in_path).len());
        name.push_str(piece);
    }
    name
}
