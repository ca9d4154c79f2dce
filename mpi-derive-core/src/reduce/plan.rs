//! The compile-time description of a reduction: a tree of functions, one node per field.
//!
//! `Reduce` is a safe trait, so nothing that a user can write in it may be trusted. A `Plan<T>` can
//! be: safe code can only get one whose functions are sound for `T`.

use crate::layout::shape::{Kind, Shape};
use std::marker::PhantomData;

/// What a node can do with two addresses, `to` and `from`.
///
/// A *value* is an initialised `T` that may be borrowed, aligned unless `T` is `Copy`. An *image*
/// is `size` bytes laid out as a `T`, and a *packing* is `packed` bytes with the reduced fields one
/// after another; both may be unaligned, and only their reduced fields need be initialised.
pub(crate) mod step {
    /// Values: `to` becomes `to` combined with the later `from`, which is only read.
    pub const COMBINE: usize = 0;
    /// As `COMBINE`, but may move parts out of `from`, leaving some other value there.
    pub const ABSORB: usize = 1;
    /// Values: `to` takes over the reduced fields of `from`, and keeps its own skipped ones.
    pub const ADOPT: usize = 2;
    /// Writes the packing `to` from the image `from`.
    pub const PACK: usize = 3;
    /// Writes the reduced fields of the image `to` from the packing `from`.
    pub const UNPACK: usize = 4;
    /// Images: `to` becomes the earlier `from` combined with `to`, which is MPI's order.
    pub const FOLD: usize = 5;
    /// As `FOLD`, on packings.
    pub const FOLD_PACKED: usize = 6;
}

pub(crate) type StepFn = unsafe fn(to: *mut u8, from: *mut u8);

/// How values of `T` combine.
pub struct Plan<T> {
    pub(crate) node: Node,
    of: PhantomData<fn(T) -> T>,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub(crate) commutative: bool,
    /// No field is skipped, at any depth.
    pub(crate) complete: bool,
    pub(crate) packed: usize,
    /// Set if every reduced field is a `sum` of this one float type, which `MPI_SUM` can do.
    pub(crate) summed: Option<Float>,
    pub(crate) parts: Parts,
    pub(crate) steps: [StepFn; 7],
}

/// A float type, by its size.
#[derive(Clone, Copy)]
pub(crate) enum Float {
    F32 = 4,
    F64 = 8,
}

#[derive(Clone, Copy)]
pub(crate) enum Parts {
    /// One function combines whole values.
    None,
    Elements(&'static Node),
    Fields(&'static [Field]),
}

/// A reduced field of a struct or a tuple.
#[derive(Clone, Copy)]
pub struct Field {
    /// Its place among all the declared fields, skipped ones included.
    index: usize,
    pub(crate) offset: usize,
    pub(crate) node: Node,
}

/// `Copy`, with advice for the fields of a packed struct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Copy` to be reduced inside a packed struct",
    label = "can't be borrowed where it is, as it may be unaligned",
    note = "derive `Clone` and `Copy` for it, or add `#[reduce(skip)]`"
)]
pub trait Unaligned: Copy {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Unaligned for T {}

impl Field {
    /// An aligned field of type `T`.
    pub const fn new<T>(index: usize, offset: usize, plan: Plan<T>) -> Self {
        Self {
            index,
            offset,
            node: plan.node,
        }
    }

    /// A field of a packed struct.
    pub const fn packed<T: Unaligned>(index: usize, offset: usize, plan: Plan<T>) -> Self {
        Self::new(index, offset, plan)
    }
}

/// A type to which the rule `R`, one of the markers in [`by`](super::by), applies.
#[diagnostic::on_unimplemented(
    message = "this rule can't combine values of `{Self}`",
    note = "use `#[reduce(with = path)]`, naming a `fn(&mut {Self}, &{Self})`"
)]
pub trait Ruled<R>: Sized {
    /// The rule, applied to `Self`.
    const PLAN: Plan<Self>;
}

/// The plan of the rule `R` for `T`.
pub const fn plan<T: Ruled<R>, R>() -> Plan<T> {
    T::PLAN
}

impl<T> Plan<T> {
    /// # Safety
    ///
    /// Each of `node.steps` must do for `T` what [`step`] says, within `node.packed` bytes for a
    /// packing. `node.complete` may be set only if every field is reduced, and `node.parts` must
    /// cover all the bytes that the steps touch.
    pub(crate) const unsafe fn new(node: Node) -> Self {
        Self {
            node,
            of: PhantomData,
        }
    }

    /// Whether the operands may be swapped.
    pub const fn is_commutative(&self) -> bool {
        self.node.commutative
    }
}

impl Node {
    /// Fails to compile unless the reduced bytes can travel on their own, which the steps on images
    /// and packings rely on: none is skipped in `shape`, and none belongs to a foreign owner.
    pub(crate) const fn require_fixed_size(&self, shape: &Shape) {
        match (self.parts, shape.kind) {
            (Parts::Elements(node), Kind::Array { element, .. }) => {
                node.require_fixed_size(element)
            }
            (Parts::Fields(mut fields), Kind::Struct { members, .. }) => {
                while let [field, later @ ..] = fields {
                    field.node.require_fixed_size(&members[field.index].shape);
                    fields = later;
                }
            }
            _ => {
                assert!(
                    !shape.holds.skipped,
                    "a hand-written `combine`, a `with` function, `first` and `last` need whole \
                     values, but this type has a `#[mpi(skip)]` field; derive `Reduce` with a rule \
                     on each of its fields, or use `all_merge`"
                );
                assert!(
                    !shape.holds.owner,
                    "a field that only has rsmpi's `Equivalence` and needs `Drop` can't be reduced \
                     as bytes; add `#[reduce(skip)]`, or use `all_merge`"
                );
            }
        }
    }
}
