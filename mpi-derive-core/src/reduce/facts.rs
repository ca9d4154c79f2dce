//! What is known at compile time of a rule on a type.

use crate::layout::fingerprint::{mix, mix_text};
use crate::layout::shape::{Kind, Member, Shape};
use std::any::TypeId;

/// The constants of a [`Rule`](super::by::Rule). A struct's facts follow from those of its fields.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Whether the operands may be swapped.
    pub commutative: bool,
    pub(crate) size: usize,
    /// The size of the reduced fields, one after another.
    pub(crate) packed: usize,
    /// No field is skipped, at any depth.
    pub(crate) complete: bool,
    /// Some leaf holds a skipped field, which travels with it and must be put back.
    pub(crate) skips_in_leaf: bool,
    pub(crate) plain: PlainParts,
    /// The most sequences, such as `Vec`s, that the rule goes through on its way to a leaf.
    pub(crate) depth: u8,
    /// Set if every reduced field is the same type of number, with the same rule.
    pub(crate) flat: Option<&'static Flat>,
    /// A field, at any depth, that has a rule although serde skips it.
    pub(crate) unserialized: Option<&'static str>,
    pub(crate) parts: Parts,
    /// A hash of each field's name and rule, at any depth. Ranks compare this hash to notice different builds.
    pub(crate) digest: u64,
    pub(super) contents: Contents,
}

/// The facts of what a leaf holds.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    None,
    /// The facts of a container's items.
    Items(&'static Facts),
    /// Gives the type of the rule, and the facts, of a field that holds its own struct. It is a function because no
    /// constant can read these facts, which depend on the struct's.
    Recursive(fn() -> (TypeId, &'static Facts)),
}

/// How much of a value is known to be plain data, which can travel as bytes.
#[derive(Clone, Copy)]
pub(crate) enum PlainParts {
    Unknown,
    /// Each of the value's leaves is plain.
    Leaves,
    /// The whole value is plain, skipped fields included.
    All,
}

impl PlainParts {
    const fn at_most(self, other: Self) -> Self {
        if (self as u8) < other as u8 {
            self
        } else {
            other
        }
    }
}

/// The parts of a value that lie within its own bytes, and have rules of their own.
#[derive(Clone, Copy)]
pub(crate) enum Parts {
    None,
    Elements(&'static Facts),
    Fields(&'static [Field]),
}

/// A field of a struct or a tuple, which has a rule.
#[derive(Clone, Copy)]
pub struct Field {
    /// The field's place among all the declared fields, skipped ones included.
    index: usize,
    name: &'static str,
    pub(crate) facts: Facts,
}

impl Field {
    /// The field `name`, which is declared at this `index`.
    pub const fn new(index: usize, name: &'static str, facts: Facts) -> Self {
        Self { index, name, facts }
    }

    /// The same field among the `members` of its struct's shape. That shape comes from another derive, which
    /// may have seen the fields in another order.
    pub(crate) const fn among<'a>(&self, members: &'a [Member]) -> &'a Member {
        assert!(
            is_same_text(members[self.index].name, self.name),
            "an attribute macro between `derive(Equivalence)` and `derive(Reduce)` has reordered \
             the fields; move that attribute above both derives"
        );
        &members[self.index]
    }
}

/// `==` on strings, which is not `const`.
const fn is_same_text(a: &str, b: &str) -> bool {
    let mut rests = (a.as_bytes(), b.as_bytes());
    while let ([x, xs @ ..], [y, ys @ ..]) = rests
        && *x == *y
    {
        rests = (xs, ys);
    }
    matches!(rests, ([], []))
}

/// A rule on a row of numbers, with their type erased. `flat.rs` has the loop.
pub(crate) struct Flat {
    /// A name for the rule and the type together.
    pub(super) name: &'static str,
    /// Set if it is a sum of floats, which `MPI_SUM` can do.
    pub(super) summed: Option<Float>,
    /// Combines two rows. Each address must have that many `bytes` of the numbers, aligned or not. The rows must
    /// not overlap, and it must be allowed to write the target's.
    pub(super) combine: unsafe fn(Target, earlier: *mut u8, later: *mut u8, bytes: usize),
}

/// A float type, by its size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Float {
    F32 = 4,
    F64 = 8,
}

/// The operand that gets the results.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Earlier,
    Later,
    Both,
}

impl Flat {
    /// The loop that `a` and `b` both have, if they have the same.
    const fn common(a: Option<&'static Self>, b: Option<&'static Self>) -> Option<&'static Self> {
        match (a, b) {
            (Some(a), Some(b)) if is_same_text(a.name, b.name) => Some(a),
            _ => None,
        }
    }
}

impl Facts {
    /// The facts of a function on whole values of `T`. `skips` says that `T` has a field that each rank keeps.
    pub const fn leaf<T>(commutative: bool, skips: bool) -> Self {
        Self {
            commutative,
            size: size_of::<T>(),
            packed: size_of::<T>(),
            complete: !skips,
            skips_in_leaf: skips,
            plain: PlainParts::Unknown,
            depth: 0,
            flat: None,
            unserialized: None,
            parts: Parts::None,
            digest: commutative as u64,
            contents: Contents::None,
        }
    }

    /// The facts of the struct or tuple `T`. `skips` says that some field of `T` is not in `fields`.
    pub const fn fields<T>(mut fields: &'static [Field], skips: bool) -> Self {
        let mut all = Self {
            packed: 0,
            complete: !skips,
            plain: if skips {
                PlainParts::Leaves
            } else {
                PlainParts::All
            },
            flat: match fields {
                [first, ..] => first.facts.flat,
                [] => None,
            },
            parts: Parts::Fields(fields),
            ..Self::leaf::<T>(true, false)
        };
        while let [next, later @ ..] = fields {
            let field = &next.facts;
            all.digest = mix(mix_text(all.digest, next.name), field.digest);
            all.commutative &= field.commutative;
            all.packed += field.packed;
            all.complete &= field.complete;
            all.skips_in_leaf |= field.skips_in_leaf;
            all.plain = all.plain.at_most(field.plain);
            all.flat = Flat::common(all.flat, field.flat);
            if all.depth < field.depth {
                all.depth = field.depth;
            }
            if all.unserialized.is_none() {
                all.unserialized = field.unserialized;
            }
            fields = later;
        }
        all
    }

    pub(super) const fn array(element: &'static Self, len: usize) -> Self {
        Self {
            size: len * element.size,
            packed: len * element.packed,
            parts: Parts::Elements(element),
            contents: Contents::None,
            ..*element
        }
    }

    /// The facts of the container `T`, which is combined whole.
    pub(super) const fn container<T>(item: &'static Self) -> Self {
        Self {
            unserialized: item.unserialized,
            digest: item.digest,
            contents: Contents::Items(item),
            ..Self::leaf::<T>(item.commutative, !item.complete)
        }
    }

    /// The facts of the [`Sequence`](super::by::Sequence) `T`.
    pub(super) const fn sequence<T>(element: &'static Self) -> Self {
        Self {
            plain: element.plain.at_most(PlainParts::Leaves),
            depth: (element.depth.checked_add(1)).expect("sequences nest at most 255 deep"),
            ..Self::container::<T>(element)
        }
    }

    /// Adds what is known of the type: `Some(depth)` says that it is plain data inside that many sequences. That is
    /// ignored unless the rule goes through as many. `concat` does not, as its leaf is the sequence itself.
    #[must_use]
    pub const fn knowing(mut self, plain_inside: Option<u8>) -> Self {
        match plain_inside {
            Some(depth) if depth != self.depth => {}
            Some(0) => self.plain = PlainParts::All,
            Some(_) => self.plain = PlainParts::Leaves,
            None => {}
        }
        self
    }

    /// Adds to the digest the `rule` as its attribute has it, such as `sum`.
    #[must_use]
    pub const fn named(mut self, rule: &str) -> Self {
        self.digest = mix_text(self.digest, rule);
        self
    }

    /// Notes that serde skips the field `name`, of this size, which loses whatever is reduced of it.
    #[must_use]
    pub const fn unserialized(mut self, name: &'static str, size: usize) -> Self {
        if size > 0 && self.packed > 0 {
            self.unserialized = Some(name);
        }
        self
    }

    /// These facts, with `digest` and `unserialized` covering what recursive fields hold too, such as the
    /// `Edge` of a `Vec<(Self, Edge)>`.
    #[must_use]
    pub fn through_recursive_fields(mut self) -> Self {
        let (mut unvisited, mut seen) = (Vec::new(), Vec::new());
        // The facts of a recursive field are never complete.
        unvisited.extend((!self.complete).then_some(self));
        while let Some(facts) = unvisited.pop() {
            match (facts.parts, facts.contents) {
                (Parts::Fields(fields), _) => {
                    let all = fields.iter().map(|field| field.facts);
                    unvisited.extend(all.filter(|field| !field.complete));
                }
                (Parts::Elements(item), _) | (_, Contents::Items(item)) => unvisited.push(*item),
                (_, Contents::Recursive(read)) => {
                    let (id, hidden) = read();
                    if !seen.contains(&id) {
                        seen.push(id);
                        unvisited.push(*hidden);
                        self.digest = mix(self.digest, hidden.digest);
                        self.unserialized = self.unserialized.or(hidden.unserialized);
                    }
                }
                (Parts::None, Contents::None) => {}
            }
        }
        self
    }

    pub(super) const fn is_leaf(&self) -> bool {
        matches!(self.parts, Parts::None)
    }

    /// Whether every byte is reduced, so that packing changes nothing.
    pub(crate) const fn is_dense(&self) -> bool {
        self.complete && self.packed == self.size
    }

    /// The loop for values as Rust lays them out, if they are nothing but a row of numbers.
    pub(super) const fn dense_flat(&self) -> Option<&'static Flat> {
        if self.is_dense() { self.flat } else { None }
    }

    /// The loop of [`Self::dense_flat`], if it is worth calling for one array. Floats vectorise without it, and a
    /// few integers are quicker without it.
    pub(super) const fn flat_of_array(&self) -> Option<&'static Flat> {
        match self.summed() {
            None if self.size >= 32 => self.dense_flat(),
            _ => None,
        }
    }

    /// Set if every reduced field is a `sum` of this one float type.
    pub(crate) const fn summed(&self) -> Option<Float> {
        match self.flat {
            Some(flat) => flat.summed,
            None => None,
        }
    }

    /// Fails to compile unless each leaf is plain data in a type of this `shape`. Unlike
    /// [`Self::plain`], that is also known of generic fields.
    pub(crate) const fn require_plain_in(&self, shape: &Shape) {
        match (self.parts, shape.kind) {
            (Parts::Elements(facts), Kind::Array { element, .. }) => {
                facts.require_plain_in(element)
            }
            (Parts::Fields(mut fields), Kind::Struct { members, .. }) => {
                while let [field, later @ ..] = fields {
                    field.facts.require_plain_in(&field.among(members).shape);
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
