//! How a concrete foreign type takes `sum`, `prod`, `min` and `max` from its operators.
//!
//! As in [`layout::probe`](crate::layout::probe), an inherent item shadows a trait's. Generic fields
//! never come here: under `T: Ord`, an array would compare lexicographically.

use super::by::{self, Each};
use super::leaf::Combine;
use super::plan::{Plan, Ruled};
use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::ops::{AddAssign, MulAssign};

/// Asks questions about the rule `R` on `T`.
pub struct RuleProbe<T: ?Sized, R>(PhantomData<R>, PhantomData<T>);

/// The answers for a type that no inherent item of [`RuleProbe`] covers.
pub trait RuleOtherwise<R> {
    /// Whether the type has the rule's trait.
    const ROUTE: Indirect = Indirect;
    /// The stand-in for the rule.
    const OPERATOR: NoOperator = NoOperator;
    /// The second choice. `R` itself fails, with its trait's advice.
    const BY_REFERENCE: Via<R, R> = Via(PhantomData);
    /// How `Ord` compares the type.
    const ORDER: Unremarkable = Unremarkable;
    /// Whether the type holds others.
    const NESTING: Bare = Bare;
}

impl<T: ?Sized, R> RuleOtherwise<R> for RuleProbe<T, R> {}

impl<T: Ruled<R>, R> RuleProbe<T, R> {
    /// The type has the rule's trait.
    pub const ROUTE: Direct<R> = Direct(PhantomData);
}

/// The route of a type that has the trait of `R`.
pub struct Direct<R>(PhantomData<R>);

impl<R> Direct<R> {
    /// The trait's plan.
    pub const fn plan<T: Ruled<R>, S>(self, _: Via<S, R>) -> Plan<T> {
        T::PLAN
    }

    /// The container has the rule, so its items lack nothing.
    pub const fn holding<T>(self) {}

    /// `Ord` plays no part.
    pub const fn order<O: Copy, N: Copy>(self, _: O, _: N) -> Unremarkable {
        Unremarkable
    }
}

/// The route of any other type.
pub struct Indirect;

impl Indirect {
    /// The stand-in's plan.
    pub const fn plan<T, S>(self, _: Via<S, impl Sized>) -> Plan<T>
    where
        Plan<T>: Exists<S>,
    {
        <Plan<T> as Exists<S>>::PLAN
    }

    /// Names `Clone`, if the lack of it is why a container of `T`s has no rule.
    pub const fn holding<T: CloneItem>(self) {}

    /// How the stand-in compares, unless it is withdrawn.
    pub const fn order<O: Order, N: Nesting + Copy>(self, _: O, _: N) -> N::Pick<O, Unremarkable>
    where
        N::Pick<O, Unremarkable>: Order,
    {
        Order::VALUE
    }
}

/// `Clone`, with advice for the items of a container.
#[diagnostic::on_unimplemented(
    message = "`{Self}` needs `Clone` to be combined inside a `Vec`, an `Option` or a map",
    label = "add `#[derive(Clone)]` to this type",
    note = "an item that only one of the two values has is cloned into the result"
)]
pub trait CloneItem {}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneItem for T {}

/// Says the same as `T: Ruled<S>`. If that were the bound, the compiler would report it, and not the
/// rule's own trait with its advice.
pub trait Exists<S> {
    /// The plan of `S`.
    const PLAN: Self;
}

impl<T: Ruled<S>, S> Exists<S> for Plan<T> {
    const PLAN: Self = T::PLAN;
}

/// The rule `S`, standing in for `R`.
pub struct Via<S, R>(PhantomData<(S, R)>);

/// The type lacks the operator that is the first choice.
pub struct NoOperator;

impl NoOperator {
    /// The second choice.
    pub const fn or<S, R>(self, second: Via<S, R>) -> Via<S, R> {
        second
    }
}

/// [`Unremarkable`] or [`Lexicographic`].
pub trait Order: Copy {
    /// The type's only value.
    const VALUE: Self;
}

/// An order that needs no warning.
#[derive(Clone, Copy)]
pub struct Unremarkable;

impl Order for Unremarkable {
    const VALUE: Self = Self;
}

impl Unremarkable {
    /// Says nothing.
    pub const fn compare_whole_containers(self) {}
}

/// The order of a container that the rules don't reach into.
#[derive(Clone, Copy)]
pub struct Lexicographic;

impl Order for Lexicographic {
    const VALUE: Self = Self;
}

impl Lexicographic {
    /// Warns, which a derive can only do through a deprecation.
    #[deprecated(
        note = "`min` and `max` compare this container as a whole, in the lexicographic order of its \
                `Ord`, while an array or a `Vec` goes element by element; use one of those, or keep \
                this meaning with `#[reduce(with = path)]`"
    )]
    pub const fn compare_whole_containers(self) {}
}

impl<T: Ord, R> RuleProbe<T, R>
where
    for<'a> &'a T: IntoIterator,
{
    /// The type is a container.
    pub const ORDER: Lexicographic = Lexicographic;
}

impl<S, R> Via<S, R> {
    /// Keeps the first choice.
    pub const fn or<Second>(self, _: Via<Second, R>) -> Self {
        self
    }

    /// Withdraws the stand-in from a container, whose operators don't work element by element.
    pub const fn unless<N: Nesting + Copy>(self, _: N) -> Via<N::Pick<S, R>, R> {
        Via(PhantomData)
    }

    /// The stand-in for a container of the type.
    pub const fn each(self) -> Via<Each<S>, R> {
        Via(PhantomData)
    }
}

/// [`Bare`] or [`Container`].
pub trait Nesting {
    /// The stand-in `S` or the rule `R`.
    type Pick<S, R>;
}

/// Not a standard container.
#[derive(Clone, Copy)]
pub struct Bare;

impl Nesting for Bare {
    type Pick<S, R> = S;
}

/// A standard container.
#[derive(Clone, Copy)]
pub struct Container;

impl Nesting for Container {
    type Pick<S, R> = R;
}

macro_rules! containers {
    ($([$($params:tt)*] $ty:ty),+) => {$(
        impl<R, $($params)*> RuleProbe<$ty, R> {
            /// The type holds others.
            pub const NESTING: Container = Container;
        }
    )+};
}

containers! {
    [T, const N: usize] [T; N], [T] Option<T>, [T] Vec<T>, [T] VecDeque<T>, [T] LinkedList<T>,
    [T: ?Sized] Box<T>, [T: ?Sized] std::rc::Rc<T>, [T: ?Sized] std::sync::Arc<T>, [T] &[T],
    [K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>
}

macro_rules! tuple {
    ($($part:ident $index:tt)+) => { containers!([$($part),+] ($($part,)+)); };
}

for_each_tuple!(tuple);

/// The operator that stands in for the rule `R`.
pub struct Operator<R>(PhantomData<R>);

macro_rules! operators {
    ($($rule:ident, $operator:ident, commutative $commutative:literal, |$value:ident, $later:ident| $update:expr;)+) => {$(
        impl<T: $operator + Clone> RuleProbe<T, by::$rule> {
            /// The type has the operator.
            pub const OPERATOR: Via<Operator<by::$rule>, by::$rule> = Via(PhantomData);
        }

        impl<T: $operator + Clone> Ruled<Operator<by::$rule>> for T {
            const PLAN: Plan<T> = Plan::leaf::<Operator<by::$rule>>();
        }

        impl<T: $operator + Clone> Combine<T> for Operator<by::$rule> {
            const COMMUTATIVE: bool = $commutative;

            #[inline]
            fn combine($value: &mut T, $later: &T) {
                $update;
            }
        }
    )+};
}

// Values that `Ord` finds equal may still differ, so ties go to the lower rank, in rank order.
operators! {
    Sum, AddAssign, commutative true, |value, later| *value += later.clone();
    Prod, MulAssign, commutative false, |value, later| *value *= later.clone();
    Min, Ord, commutative false, |value, later| if *later < *value { value.clone_from(later) };
    Max, Ord, commutative false, |value, later| if *later > *value { value.clone_from(later) };
}

/// `+= &later`, which types that own memory, such as ndarray's, have in place of `+= later`.
pub struct AddReference;

impl<T: for<'a> AddAssign<&'a T>> RuleProbe<T, by::Sum> {
    /// The type has the operator.
    pub const BY_REFERENCE: Via<AddReference, by::Sum> = Via(PhantomData);
}

impl<T: for<'a> AddAssign<&'a T>> Ruled<AddReference> for T {
    const PLAN: Plan<T> = Plan::leaf::<AddReference>();
}

impl<T: for<'a> AddAssign<&'a T>> Combine<T> for AddReference {
    const COMMUTATIVE: bool = true;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        *value += later;
    }
}
