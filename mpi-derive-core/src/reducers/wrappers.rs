//! Each rule as a type.

use super::neutral::Neutral;
use crate::reduce::by;
use mpi_derive_macros::{Equivalence, Reduce};
use std::ptr;

macro_rules! wrapper {
    // An identity that the row does not give is zero or empty, as a type's `Default` is.
    ($(#[$doc:meta])* $name:ident $rule:ident { errors $e:tt reaches $r:tt combines $c:tt identity [] }) => {
        wrapper!($name $rule, default Default, T::default);
    };
    ($(#[$doc:meta])* $name:ident $rule:ident { $($row:tt)+ }) => {
        wrapper!($name $rule, default Neutral<by::$name>, T::neutral);
    };
    ($name:ident $rule:ident $(, default $bound:path, $default:path)?) => {
        #[doc = concat!("A value that combines as a `#[reduce(", stringify!($rule), ")]` field does.")]
        ///
        /// It is generic, so it takes what has the rule's [trait](crate::rule), and never falls back
        /// on an operator. `First` takes any type, and `Last` any that is `Clone`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Equivalence, Reduce)]
        #[cfg_attr(feature = "merge", derive(serde::Serialize, serde::Deserialize))]
        #[repr(transparent)]
        #[must_use = "a reduction returns its result, and leaves its argument as it was"]
        pub struct $name<T>(#[reduce($rule)] pub T);

        $(impl<T: $bound> Default for $name<T> {
            /// The rule's identity: combining it with a value gives that value.
            fn default() -> Self {
                Self($default())
            }
        })?

        impl<T> $name<T> {
            /// Borrows a plain value as this reducer.
            pub fn from_mut(value: &mut T) -> &mut Self {
                &mut Self::from_mut_slice(std::slice::from_mut(value))[0]
            }

            /// Borrows plain values as this reducer, without a copy.
            pub fn from_slice(values: &[T]) -> &[Self] {
                // SAFETY: `Self` is a transparent wrapper with no invariant, and takes over the borrow.
                unsafe { &*(ptr::from_ref(values) as *const [Self]) }
            }

            /// As [`from_slice`](Self::from_slice), to change them.
            pub fn from_mut_slice(values: &mut [T]) -> &mut [Self] {
                // SAFETY: `Self` is a transparent wrapper with no invariant, and takes over the borrow.
                unsafe { &mut *(ptr::from_mut(values) as *mut [Self]) }
            }
        }
    };
}

for_each_rule!(wrapper);
// `First` and `Last` have no identity, and so no `Default`.
wrapper!(First first);
wrapper!(Last last);
