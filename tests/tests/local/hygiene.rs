//! Generated code in hostile surroundings. Clippy's pedantic group is denied here.
#![forbid(unsafe_code)]
#![deny(
    warnings,
    clippy::pedantic,
    unused_lifetimes,
    unused_qualifications,
    single_use_lifetimes
)]

mod hostile {
    #![no_implicit_prelude]

    extern crate mpi_derive_core as renamed;

    #[allow(dead_code, non_camel_case_types, non_upper_case_globals)]
    mod shadows {
        pub mod core {}
        pub mod std {}
        pub mod mpi_derive_core {}
        pub struct usize;
        pub struct bool;
        pub struct Shape;
        pub struct Field;
        pub trait Clone {}
        pub trait Copy {}
        pub const later: () = ();
        pub const values: () = ();
    }

    #[allow(unused_imports, clippy::wildcard_imports)]
    use self::shadows::*;

    /// Not the standard one, and partial.
    #[derive(renamed::Equivalence, renamed::Reduce)]
    #[mpi(derive_crate = "renamed")]
    pub struct Option<T>(#[reduce(max)] pub T, #[mpi(skip)] pub u8);

    #[derive(renamed::Equivalence, renamed::Reduce)]
    #[mpi(derive_crate = "renamed", view(Some(sum, r#last)))]
    pub struct Everything<'a, T, const N: ::core::primitive::usize> {
        #[reduce(sum)]
        pub sum: [T; N],
        #[reduce(last)]
        pub last: (u8, T),
        #[reduce(with = keep)]
        pub with: Kind,
        #[reduce(with = ::core::cmp::min)]
        pub min: Kind,
        pub nested: Option<T>,
        #[mpi(skip)]
        pub name: &'a str,
    }

    #[derive(
        ::core::clone::Clone,
        ::core::marker::Copy,
        ::core::cmp::PartialEq,
        ::core::cmp::Eq,
        ::core::cmp::PartialOrd,
        ::core::cmp::Ord,
        renamed::Equivalence,
    )]
    #[mpi(derive_crate = "renamed")]
    pub enum Kind {
        Light,
        Heavy(u8),
    }

    fn keep<T>(_: &mut T, _: &T) {}
}

#[test]
fn compiles_and_works() {
    use hostile::{Everything, Kind};

    let of = |n: u8, min| Everything {
        sum: [n],
        last: (n, n),
        with: Kind::Heavy(n),
        min,
        nested: hostile::Option(n, n),
        name: "",
    };
    let all = crate::combined(of(1, Kind::Heavy(0)), of(2, Kind::Light));
    assert_eq!(
        (all.sum, all.last, all.nested.0, all.nested.1, all.name),
        ([3], (2, 2), 2, 1, "")
    );
    assert!(all.with == Kind::Heavy(1) && all.min == Kind::Light);
    assert_eq!(mpi_derive_core::layout::<Everything<u8, 1>>().payload(), 8);
}

/// With the prelude, our paths to its traits are longer than they need be.
#[allow(dead_code)]
mod beside_the_prelude {
    use mpi_derive_core::prelude::*;

    #[derive(Equivalence, Reduce)]
    #[mpi(view(Old(old)))]
    struct Fields<T> {
        #[deprecated]
        #[reduce(sum)]
        old: f64,
        #[expect(unused_qualifications)]
        #[reduce(max)]
        long: std::option::Option<T>,
        #[mpi(skip)]
        never: std::convert::Infallible,
        #[reduce(skip)]
        after: u8,
    }

    #[deprecated]
    #[derive(Equivalence, Reduce)]
    #[mpi(view(First(0)))]
    struct Retired(#[reduce(sum)] f64);

    #[derive(Equivalence, Reduce)]
    struct Holder(#[expect(deprecated)] Retired);

    #[derive(Equivalence)]
    enum Variants {
        #[deprecated]
        Old,
        New(#[deprecated] u8),
    }

    /// An `allow` of ours would be an error here.
    #[forbid(deprecated, unused_qualifications, unreachable_code)]
    mod strict {
        use mpi_derive_core::prelude::*;

        #[derive(Equivalence, Reduce)]
        struct Plain(#[reduce(sum)] f64, Max<u8>);
    }
}
