//! How a concrete foreign type takes `sum` and `prod` from its operators.
//!
//! As in [`layout::probe`](crate::layout::probe), an inherent item shadows a trait's. Generic fields
//! never come here: under `T: AddAssign`, an integer would miss its check for overflow. `min` and `max`
//! have no fallback, as `Ord` compares a value as a whole, where the rules go part by part.

use super::by::{self, Each};
use super::leaf::Combine;
use super::plan::{Plan, Ruled};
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
    /// The second choice.
    const OF_ARRAY: NoOperator = NoOperator;
    /// The last choice. `R` itself fails, with its trait's advice.
    const BY_REFERENCE: Via<R, R> = Via(PhantomData);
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

/// The type lacks the operator that is this choice.
pub struct NoOperator;

impl NoOperator {
    /// The next choice.
    pub const fn or<Next>(self, next: Next) -> Next {
        next
    }
}

impl<S, R> Via<S, R> {
    /// Keeps this choice.
    pub const fn or<Next>(self, _: Via<Next, R>) -> Self {
        self
    }

    /// The stand-in for a container of the type.
    pub const fn each(self) -> Via<Each<S>, R> {
        Via(PhantomData)
    }
}

/// The operator that stands in for the rule `R`.
pub struct Operator<R>(PhantomData<R>);

macro_rules! operators {
    ($($rule:ident, $operator:ident, |$value:ident, $later:ident| $update:expr;)+) => {$(
        impl<T: $operator + Clone> RuleProbe<T, by::$rule> {
            /// The type has the operator.
            pub const OPERATOR: Via<Operator<by::$rule>, by::$rule> = Via(PhantomData);
        }

        impl<T: $operator + Clone> Ruled<Operator<by::$rule>> for T {
            const PLAN: Plan<T> = Plan::leaf::<Operator<by::$rule>>();
        }

        impl<T: $operator + Clone> Combine<T> for Operator<by::$rule> {
            const COMMUTATIVE: bool = false;

            #[inline]
            fn combine($value: &mut T, $later: &T) {
                $update;
            }
        }
    )+};
}

// Nothing says that an operator is commutative: `+=` joins a `Cow<str>`, and `*=` multiplies matrices.
operators! {
    Sum, AddAssign, |value, later| *value += later.clone();
    Prod, MulAssign, |value, later| *value *= later.clone();
}

/// `+= &later`, which some types that own memory have in place of `+= later`.
pub struct AddReference;

impl<T: for<'a> AddAssign<&'a T>> RuleProbe<T, by::Sum> {
    /// The type has the operator.
    pub const BY_REFERENCE: Via<AddReference, by::Sum> = Via(PhantomData);
}

impl<T: for<'a> AddAssign<&'a T>> Ruled<AddReference> for T {
    const PLAN: Plan<T> = Plan::leaf::<AddReference>();
}

impl<T: for<'a> AddAssign<&'a T>> Combine<T> for AddReference {
    const COMMUTATIVE: bool = false;

    #[inline]
    fn combine(value: &mut T, later: &T) {
        *value += later;
    }
}

/// `+= &later` on a container. ndarray's arrays come here without our feature or in another version, and
/// their operator broadcasts a smaller array. That takes fewer elements, so counting them finds it.
pub struct AddArray;

/// A container that has `+= &later`.
pub trait Array: for<'a> AddAssign<&'a Self> {
    /// The number of its elements.
    fn count(&self) -> usize;
}

impl<T: for<'a> AddAssign<&'a T>> Array for T
where
    for<'a> &'a T: IntoIterator,
{
    fn count(&self) -> usize {
        self.into_iter().count()
    }
}

impl<T: Array> RuleProbe<T, by::Sum> {
    /// The type is such a container.
    pub const OF_ARRAY: Via<AddArray, by::Sum> = Via(PhantomData);
}

impl<T: Array> Ruled<AddArray> for T {
    const PLAN: Plan<T> = Plan::leaf::<AddArray>();
}

impl<T: Array> Combine<T> for AddArray {
    const COMMUTATIVE: bool = false;

    fn combine(value: &mut T, later: &T) {
        let (first, second) = (value.count(), later.count());
        assert!(
            first == second,
            "the arrays' shapes differ: they have {first} and {second} elements; if that is meant, \
             combine them by `#[reduce(with = path)]`"
        );
        *value += later;
    }
}
