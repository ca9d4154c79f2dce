//! Where a type's bytes are. Nothing here calls MPI.

mod draw;
pub(crate) mod probe;
pub(crate) mod shape;
pub(crate) mod wire;

use shape::Shape;
use wire::Wire;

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
