//! Our derive beside rsmpi's, whose `derive` feature is on.

use crate::common::{Hand, measure, pass};
use mpi_derive_tests::Job;
use std::marker::PhantomData;

macro_rules! messages {
    ($module:ident, $derive:path) => {
        mod $module {
            use $derive;

            #[derive(Debug, Default, PartialEq, Equivalence)]
            #[mpi(crate = "::mpi")]
            pub struct Message {
                pub flag: bool,
                pub nested: [(i8, (f64, Inner)); 2],
                pub long: (u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, (u8, [Inner; 1])),
            }

            #[derive(Debug, Default, PartialEq, Equivalence)]
            pub struct Inner(pub u16, pub [f32; 0]);

            pub fn sample() -> Message {
                let long = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, (12, [Inner(13, [])]));
                Message {
                    flag: true,
                    nested: [-1, 2].map(|n| (n, (0.5, Inner(7, [])))),
                    long,
                }
            }

            /// The import must bring the trait too.
            pub fn datatype() -> mpi::datatype::DatatypeRef<'static> {
                Message::equivalent_datatype()
            }
        }
    };
}

messages!(theirs, mpi::traits::Equivalence);
messages!(ours, mpi_derive_core::Equivalence);

#[test]
fn messages_cross_between_the_derives() {
    #[derive(Debug, Default, PartialEq, mpi::traits::Equivalence)]
    #[repr(C, packed)]
    struct Packed(f64, u8);

    #[derive(Debug, Default, PartialEq, mpi_derive_core::Equivalence)]
    struct OursAroundTheirs([Packed; 3], (Hand, char));

    #[derive(Debug, Default, PartialEq, mpi::traits::Equivalence)]
    struct TheirsAroundOurs(OursAroundTheirs, u8);

    // rsmpi's derive never frees its datatypes.
    Job::new(2).leaking().on_world(|world| {
        let (mut their_copy, mut our_copy) = (theirs::Message::default(), ours::Message::default());
        pass(world, &ours::sample(), &mut their_copy);
        pass(world, &theirs::sample(), &mut our_copy);
        assert_eq!((their_copy, our_copy), (theirs::sample(), ours::sample()));
        assert_eq!(measure(ours::datatype()).2, measure(theirs::datatype()).2);

        let sent = TheirsAroundOurs(
            OursAroundTheirs([1, 2, 3].map(|n| Packed(n.into(), n)), (Hand([4; 3]), 'x')),
            5,
        );
        let mut received = TheirsAroundOurs::default();
        pass(world, &sent, &mut received);
        assert_eq!(received, sent);
    });
}

/// `IS_OURS` says whether `T` is `Wire`, which only our derive makes it.
struct Which<T>(PhantomData<T>);

trait Theirs {
    const IS_OURS: bool = false;
}

impl<T> Theirs for Which<T> {}

impl<T: mpi_derive_core::Wire> Which<T> {
    const IS_OURS: bool = true;
}

// Written out, as names resolve differently inside a macro. Of two globs, the first wins.
#[allow(unused_imports, ambiguous_glob_imports, dead_code)]
mod imports {
    pub mod prelude {
        use mpi_derive_core::prelude::*;

        #[derive(Equivalence)]
        pub struct Derived;
    }

    pub mod named_beside_their_glob {
        use mpi::traits::*;

        use mpi_derive_core::Equivalence;

        #[derive(Equivalence)]
        pub struct Derived;
    }

    pub mod their_glob {
        use mpi::traits::*;

        #[derive(Equivalence)]
        pub struct Derived;
    }

    pub mod theirs_named_beside_prelude {
        use mpi_derive_core::prelude::*;

        use mpi::traits::Equivalence;

        #[derive(Equivalence)]
        pub struct Derived;
    }

    pub mod prelude_then_their_glob {
        use mpi_derive_core::prelude::*;

        use mpi::traits::*;

        #[derive(Equivalence)]
        pub struct Derived;
    }

    pub mod their_glob_then_prelude {
        use mpi::traits::*;

        use mpi_derive_core::prelude::*;

        #[derive(Equivalence)]
        pub struct Derived;
    }
}

#[test]
fn which_derive_each_import_picks() {
    let picks = [
        Which::<imports::prelude::Derived>::IS_OURS,
        Which::<imports::named_beside_their_glob::Derived>::IS_OURS,
        Which::<imports::their_glob::Derived>::IS_OURS,
        Which::<imports::theirs_named_beside_prelude::Derived>::IS_OURS,
        Which::<imports::prelude_then_their_glob::Derived>::IS_OURS,
        Which::<imports::their_glob_then_prelude::Derived>::IS_OURS,
    ];
    assert_eq!(picks, [true, true, false, false, true, false]);
}
