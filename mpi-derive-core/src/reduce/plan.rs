//! The compile-time description of a reduction: a tree with a node per field and a rule per leaf.
//!
//! `Reduce` is a safe trait, so nothing that a user can write in it may be trusted. A `Plan<T>` can
//! be: safe code can only get one that describes `T`.

use crate::layout::plain::PlainInside;
use crate::layout::runs::spanning;
use crate::layout::shape::{Kind, Shape};
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Range;

/// How values of `T` combine.
pub struct Plan<T> {
    pub(crate) node: Node,
    of: PhantomData<fn(T) -> T>,
}

/// A value, or one of its parts.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub(crate) size: usize,
    /// The size of the reduced fields, one after another.
    pub(crate) packed: usize,
    pub(crate) commutative: bool,
    /// No field is skipped, at any depth.
    pub(crate) complete: bool,
    /// Some leaf holds a skipped field, which travels with it and must be put back.
    pub(crate) skips_in_leaf: bool,
    /// Set if every reduced field is the same type of number, with the same rule.
    pub(crate) flat: Option<&'static Flat>,
    /// As in [`PlainInside`].
    pub(crate) plain_inside: Option<u8>,
    /// A field, at any depth, that has a rule although serde skips it.
    pub(crate) unserialized: Option<&'static str>,
    pub(crate) parts: Parts,
}

/// A float type, by its size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Float {
    F32 = 4,
    F64 = 8,
}

/// A rule on a row of numbers, with their type erased. `flat.rs` has the loop.
pub(crate) struct Flat {
    /// Of the rule and the type together.
    pub(super) name: &'static str,
    /// Set if it is a sum of floats, which `MPI_SUM` can do.
    pub(super) summed: Option<Float>,
    /// Each address must have that many `bytes` of the numbers, aligned or not. They must not overlap,
    /// and it must be allowed to write the target's.
    pub(super) combine: unsafe fn(Target, earlier: *mut u8, later: *mut u8, bytes: usize),
}

/// The operand that gets the results.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Earlier,
    Later,
    Both,
}

impl Flat {
    /// The loop that both have, if any.
    const fn common(a: Option<&'static Self>, b: Option<&'static Self>) -> Option<&'static Self> {
        let (Some(a), Some(b)) = (a, b) else {
            return None;
        };
        // `==` on strings is not `const`.
        let mut names = (a.name.as_bytes(), b.name.as_bytes());
        while let ([x, xs @ ..], [y, ys @ ..]) = names
            && *x == *y
        {
            names = (xs, ys);
        }
        if let ([], []) = names { Some(a) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Parts {
    /// One rule combines whole values.
    Leaf(&'static Leaf, Contents),
    Elements {
        len: usize,
        element: &'static Node,
    },
    Fields(&'static [Field]),
}

/// A rule on whole values, with their type erased. `leaf.rs` has the functions and their contracts.
pub(crate) struct Leaf {
    /// Of the rule and the type together.
    pub(crate) id: fn() -> TypeId,
    pub(crate) size: usize,
    pub(crate) combine: unsafe fn(value: *mut u8, later: *const u8),
    pub(crate) combine_owned: unsafe fn(value: *mut u8, later: *mut u8),
    pub(crate) take_result: unsafe fn(value: *mut u8, result: *mut u8),
    pub(crate) combine_bytes:
        unsafe fn(out: *mut u8, earlier: *const u8, later: *const u8, len: usize),
    pub(crate) take_result_bytes: unsafe fn(value: *mut u8, result: *const u8),
}

/// What `all_reduce_deep` finds inside a leaf.
#[derive(Clone, Copy)]
pub(crate) enum Contents {
    Hidden,
    /// Elements that combine one by one, and whose number is known at run time.
    Sequence {
        element: &'static Node,
        /// Takes an aligned value that may be written.
        list: unsafe fn(value: *mut u8, out: &mut Listing),
    },
    /// The field holds its own struct, and this gives its real node.
    Recursive(fn() -> &'static Node),
}

/// Values that lie at equal distances.
#[derive(Clone, Copy)]
pub(crate) struct Strip {
    pub(crate) start: *mut u8,
    pub(crate) len: usize,
    /// In bytes. A negative distance wraps around.
    pub(crate) stride: usize,
}

/// The elements of sequences, in an order that does not depend on where they are in memory.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) strips: Vec<Strip>,
    /// For each sequence, the number of its dimensions and then their lengths.
    pub(crate) shapes: Vec<usize>,
}

/// A reduced field of a struct or a tuple.
#[derive(Clone, Copy)]
pub struct Field {
    /// With its struct's, as in `Cluster::sum`. Empty in a tuple.
    pub(crate) name: &'static str,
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
    pub const fn new<T>(name: &'static str, index: usize, offset: usize, plan: Plan<T>) -> Self {
        Self {
            name,
            index,
            offset,
            node: plan.node,
        }
    }

    /// A field of a packed struct.
    pub const fn packed<T: Unaligned>(
        name: &'static str,
        index: usize,
        offset: usize,
        plan: Plan<T>,
    ) -> Self {
        Self::new(name, index, offset, plan)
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
    /// Every fact in `node` must be true of `T`, and its leaves be for the types at their places.
    pub(super) const unsafe fn new(node: Node) -> Self {
        Self {
            node,
            of: PhantomData,
        }
    }

    /// The plan of a struct or a tuple. `skips` says that some field is not in `fields`.
    ///
    /// # Safety
    ///
    /// Each of `fields` must have the index, offset and type of a different field of `T`, and come
    /// from [`Field::packed`] unless the compiler lets that field be borrowed.
    pub const unsafe fn fields(fields: &'static [Field], skips: bool) -> Self {
        let mut node = Node {
            size: size_of::<T>(),
            packed: 0,
            commutative: true,
            complete: !skips,
            skips_in_leaf: false,
            flat: match fields {
                [first, ..] => first.node.flat,
                [] => None,
            },
            plain_inside: if skips { None } else { Some(0) },
            unserialized: None,
            parts: Parts::Fields(fields),
        };
        let mut rest = fields;
        while let [Field { node: field, .. }, later @ ..] = rest {
            node.packed += field.packed;
            node.commutative &= field.commutative;
            node.complete &= field.complete;
            node.skips_in_leaf |= field.skips_in_leaf;
            node.flat = Flat::common(node.flat, field.flat);
            if !field.is_plain() {
                node.plain_inside = None;
            }
            if node.unserialized.is_none() {
                node.unserialized = field.unserialized;
            }
            rest = later;
        }
        // SAFETY: the facts are those of the fields, for which the caller vouches.
        unsafe { Self::new(node) }
    }

    /// Adds what the field's type is known to hold.
    #[must_use]
    pub const fn knowing(mut self, plain: PlainInside<T>) -> Self {
        if plain.0.is_some() {
            self.node.plain_inside = plain.0;
        }
        self
    }

    /// Notes that serde skips the field `name`, of this size, which loses whatever is reduced of it.
    #[must_use]
    pub const fn unserialized(mut self, name: &'static str, size: usize) -> Self {
        if size > 0 && self.node.packed > 0 {
            self.node.unserialized = Some(name);
        }
        self
    }

    /// Whether the operands may be swapped.
    pub const fn is_commutative(&self) -> bool {
        self.node.commutative
    }
}

impl<T, const N: usize> Plan<[T; N]> {
    pub(crate) const fn elements<R>() -> Self
    where
        T: Ruled<R>,
    {
        let element = const { &T::PLAN.node };
        let node = Node {
            size: size_of::<[T; N]>(),
            packed: N * element.packed,
            parts: Parts::Elements { len: N, element },
            ..*element
        };
        // SAFETY: an array is `N` of its element and nothing else.
        unsafe { Self::new(node) }
    }
}

impl Node {
    /// From the start of the first reduced field to the end of the last.
    pub(crate) const fn span(&self) -> Range<usize> {
        let Parts::Fields(mut fields @ [first, ..]) = self.parts else {
            return 0..self.size;
        };
        let mut span = first.offset..0;
        while let [field, later @ ..] = fields {
            span = spanning(span, field.offset..field.offset + field.node.size);
            fields = later;
        }
        span
    }

    pub(crate) const fn is_plain(&self) -> bool {
        matches!(self.plain_inside, Some(0))
    }

    /// Whether every byte is reduced, so that packing would change nothing.
    pub(crate) const fn is_dense(&self) -> bool {
        self.complete && self.packed == self.size
    }

    /// The loop for values as Rust lays them out, if they are nothing but a row of numbers.
    pub(super) const fn dense_flat(&self) -> Option<&'static Flat> {
        if self.is_dense() { self.flat } else { None }
    }

    /// Set if every reduced field is a `sum` of this one float type.
    pub(super) const fn summed(&self) -> Option<Float> {
        match self.flat {
            Some(flat) => flat.summed,
            None => None,
        }
    }

    /// The size of a packed value. Fails to compile unless the reduced bytes can travel on their
    /// own: none is skipped in `shape`, and none belongs to a foreign owner.
    pub(super) const fn fixed_size(&self, shape: &Shape) -> usize {
        match (self.parts, shape.kind) {
            (Parts::Elements { element: node, .. }, Kind::Array { element, .. }) => {
                node.fixed_size(element);
            }
            (Parts::Fields(mut fields), Kind::Struct { members, .. }) => {
                while let [field, later @ ..] = fields {
                    field.node.fixed_size(&members[field.index].shape);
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
        self.packed
    }
}
