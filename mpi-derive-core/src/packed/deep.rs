//! A value that holds `Vec`s, taken apart for `all_reduce_deep`.
//!
//! The walk stops at each part that holds no sequence. Those of one type and rule, wherever they are in
//! the value, form a *group*, which is reduced as one slice. A field is visited once for all the
//! elements that have it.

use super::operand::{Erased, Operand, Store};
use super::reducer::Reducer;
use crate::layout::bytes::Bytes;
use crate::layout::fingerprint::mix;
use crate::reduce::by::{Listing, Rule, Sequence, Visitor};
use crate::reduce::facts::PlainParts;
use crate::reduce::nested::{Own, Reduce, facts};
use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::ops::Range;
use std::{mem, slice};

/// The reduced parts of a `T`, which stays borrowed.
pub(crate) struct Parts<'a, T> {
    found: Found,
    value: PhantomData<&'a mut T>,
}

#[derive(Default)]
struct Found {
    groups: Vec<Group>,
    /// The shapes of all the sequences, as [`Rows`] lists them. Ranks whose shapes are equal have equal groups.
    shapes: Vec<usize>,
    /// Field names, each with the place in `shapes` where its sequences start.
    fields: Vec<(&'static str, usize)>,
}

/// Values that lie at equal distances.
#[derive(Clone, Copy)]
struct Strip {
    start: *mut u8,
    len: usize,
    /// In bytes. A negative distance wraps around.
    stride: usize,
}

impl Strip {
    fn of<T>(values: &mut [T]) -> Self {
        Self {
            start: values.as_mut_ptr().cast(),
            len: values.len(),
            stride: size_of::<T>(),
        }
    }

    #[inline]
    fn address(&self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index.wrapping_mul(self.stride))
    }
}

/// The elements of some sequences.
#[derive(Default)]
struct Rows {
    strips: Vec<Strip>,
    /// For each sequence, the number of its dimensions and then their lengths.
    shapes: Vec<usize>,
}

impl Listing for Rows {
    fn start(&mut self, shape: &[usize]) {
        self.shapes.push(shape.len());
        self.shapes.extend_from_slice(shape);
    }

    fn add_row<T>(&mut self, first: *mut T, len: usize, stride: isize) {
        self.strips.push(Strip {
            start: first.cast(),
            len,
            // A stride can be negative, and addresses are worked out modulo their range.
            stride: (stride as usize).wrapping_mul(size_of::<T>()),
        });
    }
}

/// Proves that the leaves of a `T` are plain data.
pub(crate) struct PlainLeaves<T>(PhantomData<fn(T) -> T>);

impl<'a, T: Reduce> Parts<'a, T> {
    /// Fails to compile unless a `T` is plain data inside sequences.
    pub(crate) const PLAIN: PlainLeaves<T> = {
        assert!(
            !matches!(facts::<T>().plain, PlainParts::Unknown),
            "`all_reduce_deep` reduces plain data inside `Vec`s, boxed slices and arrays; for a map, \
             a set, `concat`, or `with`, `first`, `last` or an `Option` around data that owns memory, \
             use `all_merge`. A plain type with its own rule must derive `Equivalence` and be a field \
             of a struct, and the arrays of ndarray and nalgebra need our features of those names"
        );
        PlainLeaves(PhantomData)
    };

    pub(crate) fn of(value: &'a mut T, _: PlainLeaves<T>) -> Self {
        let mut found = Found::default();
        // SAFETY: the strip is the value, which stays borrowed, and `PlainLeaves` proves that its leaves are plain
        // (I3).
        unsafe { found.add::<T, _>(Own, "", vec![Strip::of(slice::from_mut(value))]) };
        Self {
            found,
            value: PhantomData,
        }
    }

    pub(crate) fn shapes(&self) -> &[usize] {
        &self.found.shapes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.found.groups.is_empty()
    }

    /// Lends `reduce` each group, in an order that follows from `T` and the shapes.
    pub(crate) fn try_for_each<E>(
        &mut self,
        mut reduce: impl FnMut(Operand<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let rules = facts::<T>().through_recursive_fields().digest;
        self.found.groups.iter().try_for_each(|group| {
            let mut outcome = Ok(());
            let mut borrower = |mut erased: Erased| {
                erased.facts.type_name = type_name::<T>;
                erased.facts.shape = mix(erased.facts.shape, rules);
                outcome = reduce(Operand::of(erased));
            };
            // SAFETY: the strips are this group's, in a value that is borrowed mutably.
            unsafe { (group.lend)(&group.strips, &mut borrower) };
            outcome
        })
    }

    /// Finds the first sequence whose shape differs from that in `other`. Gives its place in words, its own shape
    /// and the other's.
    pub(crate) fn first_difference<'s>(
        &'s self,
        other: &'s [usize],
    ) -> Option<(String, &'s [usize], &'s [usize])> {
        let shape = |all: &'s [usize], at: usize| all.get(at + 1..)?.get(..all[at]);
        let (mut at, mut field, mut number) = (0, "", 0);
        let mut fields = self.found.fields.iter().peekable();
        loop {
            if let Some((name, _)) = fields.next_if(|(_, start)| *start == at) {
                (field, number) = (name, 0);
            }
            let (own, theirs) = (shape(self.shapes(), at)?, shape(other, at)?);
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

impl Found {
    /// Adds values to their group, or else walks on to their parts.
    ///
    /// # Safety
    ///
    /// The strips must be `P`s in the borrowed value that nothing else has added, with plain leaves.
    unsafe fn add<P, R: Rule<P>>(&mut self, rule: R, field: &'static str, mut strips: Vec<Strip>) {
        strips.retain(|strip| strip.len > 0);
        if strips.is_empty() || R::FACTS.packed == 0 {
            return;
        }
        // The strips are aligned. The walk only enters types that hold a sequence, and a packed struct can't reduce
        // such a type.
        assert!(
            strips
                .iter()
                .all(|strip| strip.address(0).cast::<P>().is_aligned()
                    && strip.address(1).cast::<P>().is_aligned())
        );
        if const { R::FACTS.depth > 0 } {
            let mut finder = Finder {
                found: self,
                field,
                strips: &strips,
            };
            // A struct that holds itself can nest deeper than the stack allows.
            // SAFETY: the caller has promised that the strips hold `P`s, which is what the finder is at.
            return stacker::maybe_grow(1 << 16, 1 << 20, || unsafe { rule.walk(&mut finder) });
        }
        let id = typeid::of::<(P, R)>();
        let known = self.groups.iter().position(|group| group.id == id);
        let index = known.unwrap_or_else(|| {
            self.groups.push(Group {
                id,
                lend: lend::<P, R>,
                strips: Vec::new(),
            });
            self.groups.len() - 1
        });
        let all = &mut self.groups[index].strips;
        let mut end = all.last().map_or(0, |(_, end)| *end);
        all.extend(strips.into_iter().map(|strip| {
            end += strip.len;
            (strip, end)
        }));
    }
}

/// A visitor that is at many aligned values of one type at once.
struct Finder<'a> {
    found: &'a mut Found,
    /// The nearest named field around the values.
    field: &'static str,
    strips: &'a [Strip],
}

impl Finder<'_> {
    fn addresses(&self) -> impl Iterator<Item = *mut u8> {
        let of_strip = |strip: &'_ Strip| {
            let strip = *strip;
            (0..strip.len).map(move |index| strip.address(index))
        };
        self.strips.iter().flat_map(of_strip)
    }
}

impl Visitor for Finder<'_> {
    unsafe fn field<F, R: Rule<F>>(&mut self, rule: R, name: &'static str, offset: usize) {
        let name = if name.is_empty() { self.field } else { name };
        let strips = self.strips.iter().map(|strip| Strip {
            start: strip.start.wrapping_add(offset),
            ..*strip
        });
        // SAFETY: the rule's walk says that each value has an `F` at this offset (I2).
        unsafe { self.found.add(rule, name, strips.collect()) }
    }

    unsafe fn elements<E, R: Rule<E>, const N: usize>(&mut self, rule: R) {
        let strips = self.addresses().map(|start| Strip {
            start,
            len: N,
            stride: size_of::<E>(),
        });
        let strips = strips.collect();
        // SAFETY: the rule's walk says that each value is an array of `N` `E`s (I2).
        unsafe { self.found.add(rule, self.field, strips) }
    }

    unsafe fn sequence<S: Sequence, R: Rule<S::Element>>(&mut self, rule: R) {
        let mut listing = Rows::default();
        for value in self.addresses() {
            // SAFETY: the rule's walk says that each value is an `S` (I2). It is aligned, and within the value that
            // is borrowed mutably.
            unsafe { (*value.cast::<S>()).list(&mut listing) };
        }
        let found = &mut *self.found;
        found.fields.push((self.field, found.shapes.len()));
        found.shapes.append(&mut listing.shapes);
        // SAFETY: `Sequence` promises that the listed rows are its elements, each once.
        unsafe { found.add(rule, self.field, listing.strips) }
    }
}

/// Strips, each with the number of values in it and in all the strips before it.
type Counted = [(Strip, usize)];

/// [`lend`], for a type that is erased.
type Lend = unsafe fn(&Counted, &mut dyn FnMut(Erased));

/// Parts of one type and rule.
struct Group {
    id: TypeId,
    lend: Lend,
    strips: Vec<(Strip, usize)>,
}

/// Lends the `strips` as an operand.
///
/// # Safety
///
/// The strips must be as [`Found::add`] demands, and must have been added with a rule of type `R`.
unsafe fn lend<P, R: Rule<P>>(strips: &Counted, borrower: &mut dyn FnMut(Erased)) {
    const { assert!(size_of::<R>() == 0, "a type's rule holds no data") };
    // SAFETY: an `R` has no bytes and is `Copy`, and `Found::add` has had one, so this is a copy of it.
    let rule = unsafe { mem::zeroed() };
    // SAFETY: `Found::add` only takes strips whose leaves are plain (I3).
    let reducer = &unsafe { Reducer::<P, R>::new(rule, size_of::<P>() as u64) };
    let len = strips.last().map_or(0, |(_, end)| *end);
    let mut store = Strips { strips, reducer };
    borrower(Operand::new(&mut store, reducer, len, size_of::<P>(), true).erased);
}

struct Strips<'a, P, R> {
    strips: &'a Counted,
    reducer: &'a Reducer<P, R>,
}

impl<P, R: Rule<P>> Strips<'_, P, R> {
    /// Calls `visit` on slices of the values from `start` on, until the values fill `bytes` when packed. Each slice
    /// comes with its range in those bytes.
    #[inline]
    fn for_slices(
        &mut self,
        start: usize,
        bytes: usize,
        mut visit: impl FnMut(&mut [P], Range<usize>),
    ) {
        let size = const { R::FACTS.packed };
        let (mut next, stop) = (start, start + bytes / size);
        let first = self.strips.partition_point(|(_, end)| *end <= start);
        for (strip, end) in &self.strips[first..] {
            let step = if strip.stride == size_of::<P>() {
                strip.len
            } else {
                1
            };
            while next < stop.min(*end) {
                let len = step.min(stop.min(*end) - next);
                let address = strip.address(next + strip.len - end);
                // SAFETY: the strip has `len` aligned values in a row there, and nothing else borrows them.
                let values = unsafe { slice::from_raw_parts_mut(address.cast(), len) };
                visit(values, (next - start) * size..(next - start + len) * size);
                next += len;
            }
            if next == stop {
                break;
            }
        }
    }
}

impl<P, R: Rule<P>> Store for Strips<'_, P, R> {
    fn pack(&mut self, start: usize, out: &mut Bytes) {
        let reducer = self.reducer;
        self.for_slices(start, out.len(), |values, place| {
            reducer.pack(values, &mut out[place])
        });
    }

    unsafe fn unpack(&mut self, start: usize, packed: &Bytes) {
        let reducer = self.reducer;
        // SAFETY: the bytes are packed `P`s, and each place has as many as its slice.
        self.for_slices(start, packed.len(), |values, place| unsafe {
            reducer.unpack(&packed[place], values)
        });
    }

    unsafe fn combine_with(
        &mut self,
        start: usize,
        other: &mut Bytes,
        own_first: bool,
        keeps: bool,
    ) {
        let reducer = self.reducer;
        // SAFETY: the caller has promised that the bytes are packed `P`s, and each place has as many as its slice.
        self.for_slices(start, other.len(), |values, place| unsafe {
            reducer.combine_with(values, &mut other[place], own_first, keeps)
        });
    }
}
