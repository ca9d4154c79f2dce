//! A value that holds `Vec`s, taken apart for `all_reduce_deep`.
//!
//! The leaves of one type and rule, wherever they are in the value, form a *group*, which is reduced
//! as one slice. The plan is interpreted, once for each of its nodes and not for each element.

use super::nested::Reduce;
use super::operand::{Erased, Operand, Store};
use super::packing::Combiner;
use super::plan::{Contents, Leaf, Listing, Node, Parts, Strip, Target};
use super::reducer::Facts;
use crate::layout::bytes::Bytes;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ptr;

/// The reduced leaves of a `T`, which stays borrowed.
pub(crate) struct Leaves<'a, T> {
    groups: Vec<Group>,
    /// As in [`Listing`], of all the sequences. Ranks on which these are equal have equal groups.
    pub(crate) shapes: Vec<usize>,
    /// Field names, each with the place in `shapes` where its sequences start.
    fields: Vec<(&'static str, usize)>,
    value: PhantomData<&'a mut T>,
}

/// The plan of `T`, once it is known to reduce nothing but plain data.
pub(crate) struct Root<T>(&'static Node, PhantomData<fn(T) -> T>);

/// All the values of one node of the plan.
struct Level {
    node: &'static Node,
    field: &'static str,
    /// What a node above this one knows, as in [`Node::plain_inside`].
    plain_inside: Option<u8>,
    strips: Vec<Strip>,
}

/// Fails to compile unless every leaf below `node` can travel as bytes.
const fn require_plain(node: &Node, known: Option<u8>) {
    let known = inherit(node, known);
    match node.parts {
        Parts::Elements { element, .. } => require_plain(element, known),
        Parts::Fields(mut fields) => {
            while let [field, later @ ..] = fields {
                require_plain(&field.node, known);
                fields = later;
            }
        }
        Parts::Leaf(_, Contents::Sequence { element, .. }) => require_plain(element, inside(known)),
        // The struct that it leads back to is the one being checked.
        Parts::Leaf(_, Contents::Recursive(_)) => {}
        Parts::Leaf(_, Contents::Hidden) => assert!(
            matches!(known, Some(0)),
            "`all_reduce_deep` reduces plain data inside `Vec`s, boxed slices and arrays; for a map, \
             a set, `concat`, or `with`, `first`, `last` or an `Option` around data that owns memory, \
             use `all_merge`. A plain type with its own rule must derive `Equivalence` and be a field \
             of a struct, and the arrays of ndarray and nalgebra need our features of those names"
        ),
    }
}

const fn inherit(node: &Node, known: Option<u8>) -> Option<u8> {
    if node.plain_inside.is_some() {
        node.plain_inside
    } else {
        known
    }
}

/// What is known of a sequence's elements.
const fn inside(known: Option<u8>) -> Option<u8> {
    match known {
        Some(depth) => depth.checked_sub(1),
        None => None,
    }
}

impl<'a, T: Reduce> Leaves<'a, T> {
    /// Fails to compile unless a `T` is plain data inside sequences.
    pub(crate) const ROOT: Root<T> = {
        require_plain(&T::__PLAN.node, None);
        Root(&T::__PLAN.node, PhantomData)
    };

    pub(crate) fn of(value: &'a mut T, root: Root<T>) -> Self {
        let mut leaves = Self {
            groups: Vec::new(),
            shapes: Vec::new(),
            fields: Vec::new(),
            value: PhantomData,
        };
        let whole = Strip {
            start: ptr::from_mut(value).cast(),
            len: 1,
            stride: size_of::<T>(),
        };
        let mut levels = VecDeque::from([Level {
            node: root.0,
            field: "",
            plain_inside: None,
            strips: vec![whole],
        }]);
        while let Some(level) = levels.pop_front() {
            leaves.open(level, &mut levels);
        }
        leaves
    }

    /// Adds a level's values to a group, or else their parts to `levels`.
    fn open(&mut self, mut level: Level, levels: &mut VecDeque<Level>) {
        level.strips.retain(|strip| strip.len > 0);
        if level.strips.is_empty() || level.node.packed == 0 {
            return;
        }
        let (known, name) = (inherit(level.node, level.plain_inside), level.field);
        let mut add = |node, field: &'static str, plain_inside, strips| {
            levels.push_back(Level {
                node,
                field: if field.is_empty() { name } else { field },
                plain_inside,
                strips,
            });
        };
        match level.node.parts {
            Parts::Fields(fields) => fields.iter().for_each(|field| {
                let strips = level.strips.iter().map(|strip| Strip {
                    start: strip.start.wrapping_add(field.offset),
                    ..*strip
                });
                add(&field.node, field.name, known, strips.collect());
            }),
            Parts::Elements { len, element } => add(
                element,
                "",
                known,
                elements(&level.strips, len, element.size),
            ),
            Parts::Leaf(_, Contents::Sequence { element, list }) => {
                self.fields.push((name, self.shapes.len()));
                let mut listing = Listing::default();
                for value in level.strips.iter().flat_map(Strip::addresses) {
                    // SAFETY: this is one of the borrowed value's sequences. It is aligned, as a
                    // plan only has unaligned fields that are `Copy`.
                    unsafe { list(value, &mut listing) };
                }
                self.shapes.append(&mut listing.shapes);
                add(element, "", inside(known), listing.strips);
            }
            Parts::Leaf(_, Contents::Recursive(node)) => add(node(), "", known, level.strips),
            Parts::Leaf(leaf, Contents::Hidden) => {
                // Only the spelling of a recursive field has been checked, and that can mislead.
                assert!(
                    known == Some(0),
                    "`{name}` is not plain data; use `all_merge`"
                );
                self.group_of(level.node, leaf).extend(level.strips);
            }
        }
    }

    fn group_of(&mut self, node: &'static Node, leaf: &'static Leaf) -> &mut Group {
        let same = |group: &Group| (group.leaf.id)() == (leaf.id)();
        let index = self.groups.iter().position(same).unwrap_or_else(|| {
            self.groups.push(Group {
                node,
                leaf,
                strips: Vec::new(),
            });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }

    /// The groups, in an order that follows from `T` and the shapes.
    pub(crate) fn groups(&mut self) -> impl Iterator<Item = Operand<'_, T>> {
        self.groups.iter_mut().map(|group| {
            Operand::of(Erased {
                combiner: group.node.flat.map_or(group.leaf, |flat| flat),
                facts: Facts {
                    size: group.leaf.size,
                    shape: group.leaf.size as u64,
                    commutative: group.node.commutative,
                    summed: group.node.summed(),
                    type_name: std::any::type_name::<T>,
                },
                len: group.len(),
                stride: group.leaf.size,
                combines_directly: group.node.complete,
                store: group,
            })
        })
    }

    /// The first sequence whose shape is not as in `other`, in words, and its two shapes.
    pub(crate) fn first_difference<'s>(
        &'s self,
        other: &'s [usize],
    ) -> Option<(String, &'s [usize], &'s [usize])> {
        let shape = |all: &'s [usize], at: usize| all.get(at + 1..)?.get(..all[at]);
        let (mut at, mut field, mut number) = (0, "", 0);
        let mut fields = self.fields.iter().peekable();
        loop {
            if let Some((name, _)) = fields.next_if(|(_, start)| *start == at) {
                (field, number) = (name, 0);
            }
            let (own, theirs) = (shape(&self.shapes, at)?, shape(other, at)?);
            if own != theirs {
                let place = match field {
                    "" => format!("sequence {number} at its depth in the value"),
                    _ => format!("`{field}` (number {number} of its kind)"),
                };
                return Some((place, own, theirs));
            }
            (at, number) = (at + 1 + own.len(), number + 1);
        }
    }
}

impl Strip {
    fn addresses(&self) -> impl Iterator<Item = *mut u8> + use<> {
        let Self { start, len, stride } = *self;
        (0..len).map(move |index| start.wrapping_add(index.wrapping_mul(stride)))
    }
}

/// The elements of the arrays in `strips`, each of which has `len` of this `size`.
fn elements(strips: &[Strip], len: usize, size: usize) -> Vec<Strip> {
    let mut all = Vec::new();
    for arrays in strips {
        let run = |start, len| Strip {
            start,
            len,
            stride: size,
        };
        if arrays.stride == len * size {
            all.push(run(arrays.start, arrays.len * len));
        } else {
            all.extend(arrays.addresses().map(|start| run(start, len)));
        }
    }
    all
}

/// Leaves of one type and rule, which are plain data.
struct Group {
    node: &'static Node,
    leaf: &'static Leaf,
    /// Each with the number of leaves up to its end.
    strips: Vec<(Strip, usize)>,
}

impl Group {
    fn len(&self) -> usize {
        self.strips.last().map_or(0, |(_, end)| *end)
    }

    fn extend(&mut self, strips: Vec<Strip>) {
        let mut end = self.len();
        self.strips.extend(strips.into_iter().map(|strip| {
            end += strip.len;
            (strip, end)
        }));
    }

    /// Calls `visit` on runs of leaves from `start` on, as many as fill `bytes` when packed, with
    /// each run's address, its offset when packed, and its number of leaves.
    #[inline]
    fn for_runs(&self, start: usize, bytes: usize, mut visit: impl FnMut(*mut u8, usize, usize)) {
        let size = self.leaf.size;
        let (mut next, stop) = (start, start + bytes / size);
        let first = self.strips.partition_point(|(_, end)| *end <= start);
        for (strip, end) in &self.strips[first..] {
            let step = if strip.stride == size && self.node.complete {
                strip.len
            } else {
                1
            };
            while next < stop.min(*end) {
                let len = step.min(stop.min(*end) - next);
                let address = strip
                    .start
                    .wrapping_add((next + strip.len - end).wrapping_mul(strip.stride));
                visit(address, (next - start) * size, len);
                next += len;
            }
            if next == stop {
                break;
            }
        }
    }
}

impl Store for Group {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        let (size, room) = (self.leaf.size, out.as_mut_ptr().cast::<u8>());
        // SAFETY: the leaves are borrowed, and `for_runs` stays within the room.
        self.for_runs(start, out.len(), |leaves, at, len| unsafe {
            ptr::copy_nonoverlapping(leaves, room.add(at), len * size)
        });
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        let (leaf, results) = (self.leaf, packed.as_ptr().cast::<u8>());
        // SAFETY: the caller's promise. Leaves with a skipped field come one at a time.
        self.for_runs(start, packed.len(), |leaves, at, len| unsafe {
            match len {
                1 => (leaf.take_result_bytes)(leaves, results.add(at)),
                _ => ptr::copy_nonoverlapping(results.add(at), leaves, len * leaf.size),
            }
        });
    }

    unsafe fn combine_with(&mut self, start: usize, other: &mut Bytes, own_first: bool) {
        let (leaf, bytes, others) = (self.leaf, other.len(), other.as_mut_ptr().cast::<u8>());
        // SAFETY: the caller's promise, and a result is a whole leaf.
        self.for_runs(start, bytes, |own, at, len| unsafe {
            let other = others.add(at);
            let (earlier, later) = if own_first {
                (own, other)
            } else {
                (other, own)
            };
            if let Some(flat) = self.node.flat {
                return (flat.combine)(Target::Both, earlier, later, len * leaf.size);
            }
            (leaf.combine_bytes)(own, earlier, later, len);
            ptr::copy_nonoverlapping(own, other, len * leaf.size);
        });
    }
}

impl Combiner for Leaf {
    unsafe fn prepend(&self, earlier: &Bytes, later: &mut Bytes) {
        let (len, later) = (later.len() / self.size, later.as_mut_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe { (self.combine_bytes)(later, earlier.as_ptr().cast(), later, len) }
    }

    unsafe fn append(&self, earlier: &mut Bytes, later: &Bytes) {
        let (len, earlier) = (earlier.len() / self.size, earlier.as_mut_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe { (self.combine_bytes)(earlier, earlier, later.as_ptr().cast(), len) }
    }
}
