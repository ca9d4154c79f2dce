//! The fields of a shape as runs of bytes, and the views that select some.

use super::shape::{Kind, Shape};

/// A named view of the struct `T`, which `#[mpi(view(Name(field, ...)))]` declares.
///
/// Write this bound in generic code that takes a [view](crate::manual::datatypes), as `Halo::update_view` does.
///
/// ```
/// use mpi_derive_core::{Selection, prelude::*};
///
/// #[derive(Equivalence)]
/// #[mpi(view(Position(pos)))]
/// struct Atom { pos: [f64; 3], force: [f64; 3] }
///
/// fn takes_a_view_of<T: Wire>(_view: impl Selection<T>) {}
///
/// takes_a_view_of::<Atom>(Position);
/// ```
///
/// # Safety
///
/// Only `T`'s own derive may implement this, as a view writes private fields one by one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view of `{T}`",
    note = "declare one on the struct, with `#[mpi(view(Name(field, ...)))]`"
)]
pub unsafe trait Selection<T> {
    /// The fields' places in the declaration.
    #[doc(hidden)]
    const MEMBERS: &'static [usize];
}

/// Whether a value is copied in one piece. An array that skips nothing is, along with any padding in it.
pub(crate) const fn is_one_run(shape: &Shape) -> bool {
    match shape.kind {
        Kind::Skipped => false,
        Kind::Struct { .. } => shape.payload == shape.size,
        _ => !shape.holds.skipped,
    }
}

/// Calls `visit` with the offset and length of each run of the value at `offset`.
pub(crate) fn for_each_run(shape: &Shape, offset: usize, visit: &mut impl FnMut(usize, usize)) {
    match shape.kind {
        _ if shape.payload == 0 => {}
        _ if is_one_run(shape) => visit(offset, shape.size),
        Kind::Struct { members, .. } => members
            .iter()
            .for_each(|member| for_each_run(&member.shape, offset + member.offset, visit)),
        Kind::Array { len, element } => {
            (0..len).for_each(|index| for_each_run(element, offset + index * element.size, visit))
        }
        _ => {}
    }
}
