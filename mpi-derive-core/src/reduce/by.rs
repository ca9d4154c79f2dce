//! [`Rule`], the one trait for a rule on a type, and the walk over a value's parts.

use super::facts::Facts;
use std::marker::PhantomData;

/// A way to combine values of `T`. A rule without parts is a *leaf*, and takes whole values.
///
/// # Safety
///
/// The facts must be true of `T`, except that `commutative` may be wrong. If the facts have parts or a depth,
/// `walk` must show exactly those parts, in their order.
pub unsafe trait Rule<T>: Copy + Sync {
    /// What is known at compile time.
    const FACTS: Facts;

    /// Folds `later` into `value`.
    fn combine(self, value: &mut T, later: &T);

    /// As [`Self::combine`], but may move parts out of `later`.
    #[inline]
    fn combine_owned(self, value: &mut T, later: &mut T) {
        self.combine(value, later);
    }

    /// Swaps the skipped fields of two values, so that `result` has those of `own`.
    #[inline]
    fn keep_skipped(self, _own: &mut T, _result: &mut T) {}

    /// Shows `visitor` the value's parts, each with its rule.
    ///
    /// # Safety
    ///
    /// The visitor must be at a `T`.
    #[inline]
    unsafe fn walk(self, _visitor: &mut impl Visitor) {}
}

/// The facts of the rule that `make` returns. It takes a function because that rule's type has no name.
pub(super) const fn facts_of<T, R: Rule<T>>(_make: impl FnOnce() -> R + Copy) -> Facts {
    R::FACTS
}

/// How the lines of a derive reach the rule of a field: by one of the markers here.
///
/// # Safety
///
/// An impl may only define `rule`.
pub unsafe trait ForField<T> {
    /// The rule. The other items only pass on to it.
    fn rule() -> impl Rule<T>;

    /// As in [`Rule`].
    const FACTS: Facts = facts_of(Self::rule);

    /// As in [`Rule`].
    #[inline(always)]
    fn combine(value: &mut T, later: &T) {
        Self::rule().combine(value, later);
    }

    /// As in [`Rule`].
    #[inline(always)]
    fn combine_owned(value: &mut T, later: &mut T) {
        Self::rule().combine_owned(value, later);
    }

    /// As in [`Rule`].
    #[inline(always)]
    fn keep_skipped(own: &mut T, result: &mut T) {
        Self::rule().keep_skipped(own, result);
    }

    /// # Safety
    ///
    /// As for [`Visitor::field`].
    #[inline(always)]
    unsafe fn visit(visitor: &mut impl Visitor, name: &'static str, offset: usize) {
        // SAFETY: this function demands of its caller what `Visitor::field` does.
        unsafe { visitor.field(Self::rule(), name, offset) }
    }
}

/// Goes through the parts of a value. A visitor is always *at* some value, and is told of each of its parts.
/// Packing is one visitor, and `all_reduce_deep` has the other.
pub trait Visitor {
    /// Goes to the next field. Its `name` is as in `Cluster::sum`, or empty in a tuple.
    ///
    /// # Safety
    ///
    /// The value must have an `F` at `offset`, which is aligned unless it is `Copy`.
    unsafe fn field<F, R: Rule<F>>(&mut self, rule: R, name: &'static str, offset: usize);

    /// # Safety
    ///
    /// The value must be an `[E; N]`.
    unsafe fn elements<E, R: Rule<E>, const N: usize>(&mut self, rule: R);

    /// # Safety
    ///
    /// The value must be an `S`.
    unsafe fn sequence<S: Sequence, R: Rule<S::Element>>(&mut self, _rule: R) {}
}

/// A container whose length is only known at run time.
///
/// # Safety
///
/// `list` must give `Element`s of `self` and nothing else, each once.
pub unsafe trait Sequence {
    /// The type of the sequence's elements.
    type Element;

    /// Adds the sequence's shape and elements to `out`.
    fn list(&mut self, out: &mut impl Listing);
}

/// Takes note of the elements of sequences, in an order that does not depend on where they are in memory.
pub trait Listing {
    /// Starts the next sequence, whose dimensions have these lengths.
    fn start(&mut self, shape: &[usize]);

    /// Adds `len` elements of the current sequence, which lie `stride` elements apart from `first` on.
    fn add_row<T>(&mut self, first: *mut T, len: usize, stride: isize);

    /// Adds the next sequence, whose elements are one slice.
    fn add_slice<T>(&mut self, shape: &[usize], elements: &mut [T]) {
        self.start(shape);
        self.add_row(elements.as_mut_ptr(), elements.len(), 1);
    }
}

macro_rules! marker {
    ($(#[$doc:meta])* $rule:ident $($row:tt)*) => {
        #[doc = concat!("Names the rule `", stringify!($rule), "`, and as a [`Rule`] takes values whole.")]
        #[derive(Clone, Copy)]
        pub struct $rule;
    };
}

for_each_rule!(marker);
marker!(Nested);
marker!(First);
marker!(Last);

/// Names the `NUMBER`th rule that the derive of `Owner` has made for a field, such as a `with` function.
pub struct Made<Owner, const NUMBER: usize>(PhantomData<Owner>);
