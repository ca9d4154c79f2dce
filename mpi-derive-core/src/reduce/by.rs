//! The rules as types, for `Ruled`.

use std::marker::PhantomData;

macro_rules! markers {
    ($($name:ident)+) => {$(
        #[doc = concat!("The rule `", stringify!($name), "`.")]
        pub struct $name;
    )+};
}

markers!(Sum Prod Min Max And Or Xor Concat Union First Last Nested);

/// The rule `R` on each part of a container.
pub struct Each<R>(PhantomData<R>);

/// The `NUMBER`th `with` function of `Owner`.
pub struct Function<Owner, const NUMBER: usize>(PhantomData<Owner>);

/// The rule `R` on a field that holds its own struct, whose plan can't be read while it is being
/// computed. `IN_SEQUENCES` says that only arrays and `Vec`s lie between the two.
pub struct Deferred<R, const IN_SEQUENCES: bool>(PhantomData<R>);
