//! Each rule as a type.

use mpi_derive_macros::{Equivalence, Reduce};
use std::ptr;

macro_rules! wrappers {
    ($($name:ident $rule:ident;)+) => {$(
        #[doc = concat!("A value that combines as a `#[reduce(", stringify!($rule), ")]` field does.")]
        ///
        /// It is generic, so it takes what has the rule's [trait](crate::rule), and never falls back
        /// on an operator. `First` takes any type, and `Last` any that is `Clone`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Equivalence, Reduce)]
        #[cfg_attr(feature = "merge", derive(serde::Serialize, serde::Deserialize))]
        #[repr(transparent)]
        pub struct $name<T>(#[reduce($rule)] pub T);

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
    )+};
}

wrappers! {
    Sum sum;
    Prod prod;
    Min min;
    Max max;
    And and;
    Or or;
    Xor xor;
    First first;
    Last last;
    Concat concat;
    Union union;
}
