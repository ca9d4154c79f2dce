//! How a concrete foreign type takes `sum` and `prod` from its operators.
//!
//! As in [`layout::probe`](crate::layout::probe), an inherent item shadows a trait's. Generic fields
//! never come here: under `T: AddAssign`, an integer would miss its check for overflow. `min` and `max`
//! have no fallback, as `Ord` compares a value as a whole, where the rules go part by part.
//!
//! Nor does a type that may hold integers fall back, as its operator wraps in a release build.

use super::by::Rule;
use super::facts::Facts;
use super::rule::{Prod, Sum};
use super::whole::function;
use std::marker::PhantomData;
use std::ops::{AddAssign, MulAssign};

/// Offers rules for `T`. Each function gives its own rule if `T` has the operator for it, and otherwise gives its
/// argument, which is the next choice.
pub struct Offer<T, const MAY_WRAP: bool = false>(PhantomData<T>);

macro_rules! offers {
    ($($name:ident if [$($bounds:tt)+] => $rule:expr;)+) => {
        /// The offers for a type that no inherent item of [`Offer`] covers.
        pub trait NoOffer {$(
            /// The type lacks this operator, so the next choice stands.
            #[inline(always)]
            fn $name<R>(next: R) -> R {
                next
            }
        )+}

        $(impl<T> Offer<T, false> where $($bounds)+ {
            /// The rule that uses this operator.
            #[inline(always)]
            pub fn $name<R>(_next: R) -> impl Rule<T> {
                $rule
            }
        }

        impl<T> Offer<T, true> where $($bounds)+ {
            /// The type has this operator, but may hold integers that wrap. The result is no rule, so this does not
            /// compile.
            pub fn $name<R>(_next: R) -> MayWrap {
                MayWrap
            }
        })+
    };
}

impl<T, const MAY_WRAP: bool> NoOffer for Offer<T, MAY_WRAP> {}

/// Stands for the operator of a type that may hold integers. It is a rule of no type.
#[derive(Clone, Copy)]
pub struct MayWrap;

// SAFETY: no type has the bound.
unsafe impl<T: ChecksOverflow> Rule<T> for MayWrap {
    const FACTS: Facts = Facts::leaf::<T>(false, false);

    fn combine(self, _: &mut T, _: &T) {}
}

/// No type has this trait.
#[diagnostic::on_unimplemented(
    message = "`sum` and `prod` don't use the operator of `{Self}`, as it could overflow in silence",
    label = "has an integer field, or is `Eq` as integer types are",
    note = "for your own type, derive `Reduce` with a rule on its fields, and use `nested`; for an integer vector, use an array, as in `[i32; 3]`; both are checked for overflow",
    note = "if the operator can't overflow or is meant to wrap, name it: `#[reduce(with = std::ops::Add::add)]` for a `Copy` type, or else a `fn(&mut T, &T)` of your own"
)]
pub trait ChecksOverflow {}

// Nothing says that an operator is commutative: `+=` may join lists, and `*=` multiplies matrices.
offers! {
    sum_or if [T: Sum] => T::__rule();
    prod_or if [T: Prod] => T::__rule();
    add_assign_or if [T: AddAssign + Clone] => function::<T, false>(|value, later| *value += later.clone());
    mul_assign_or if [T: MulAssign + Clone] => function::<T, false>(|value, later| *value *= later.clone());
    add_elements_or if [T: for<'a> AddAssign<&'a T>, for<'a> &'a T: IntoIterator] => function::<T, false>(add_elements);
    add_reference_or if [T: for<'a> AddAssign<&'a T>] => function::<T, false>(|value, later| *value += later);
}

/// `+= &later` on a container. ndarray's arrays come here without our feature or in another version, and their
/// operator broadcasts a smaller array. A smaller array has fewer elements, so we count them to catch that.
fn add_elements<T: for<'a> AddAssign<&'a T>>(value: &mut T, later: &T)
where
    for<'a> &'a T: IntoIterator,
{
    let (first, second) = ((&*value).into_iter().count(), later.into_iter().count());
    assert!(
        first == second,
        "the arrays' shapes differ: they have {first} and {second} elements; if that is meant, \
         combine them by `#[reduce(with = path)]`"
    );
    *value += later;
}

/// Makes the compiler's error name `Clone`, if the container `T` lacks the rule `R` only because its items lack
/// `Clone`.
pub struct Items<T, R>(PhantomData<(T, R)>);

impl<T, R: Rule<T>> Items<T, R> {
    /// The container has the rule, so its items lack nothing.
    pub fn need_clone<Item>() {}
}

/// The check of a container that lacks its rule.
pub trait WithoutRule {
    /// Fails unless the item is `Clone`.
    fn need_clone<Item: CloneItem>() {}
}

impl<T, R> WithoutRule for Items<T, R> {}

/// `Clone`, with advice for the items of a container.
#[diagnostic::on_unimplemented(
    message = "`{Self}` needs `Clone` to be combined inside a `Vec`, an `Option` or a map",
    label = "add `#[derive(Clone)]` to this type",
    note = "an item that only one of the two values has is cloned into the result"
)]
pub trait CloneItem {}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneItem for T {}
