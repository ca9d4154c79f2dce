//! The datatypes of all the kinds of type that can be derived.

use crate::common::*;
use mpi::datatype::DatatypeRef;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_ranks};
use num_complex::Complex;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::num::{NonZero, Wrapping};

/// Sends `values` between two ranks, and checks MPI's idea of the type against ours.
#[track_caller]
fn arrives<T>(world: &SimpleCommunicator, payload: usize, values: &[T])
where
    T: Equivalence<Out = DatatypeRef<'static>> + Debug + PartialEq,
{
    assert_eq!(
        measure(T::equivalent_datatype()),
        (0, size_of::<T>(), payload)
    );
    assert_eq!(
        T::equivalent_datatype().as_raw(),
        T::equivalent_datatype().as_raw()
    );
    match world.rank() {
        0 => world.process_at_rank(1).send(values),
        _ if payload == 0 => _ = world.process_at_rank(0).receive_into(&mut [0_u8; 0]),
        _ => assert_eq!(world.process_at_rank(0).receive_vec::<T>().0, values),
    }
}

#[test]
fn aligned_and_packed_values_stay_within_the_slice() {
    #[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
    #[repr(align(64))]
    struct Aligned(f64, u8);

    #[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
    #[repr(C, packed)]
    struct Packed(u8, f64);

    fn check<T: Equivalence + Copy + Debug + PartialEq>(
        world: &SimpleCommunicator,
        extent: usize,
        of: fn(u8) -> T,
    ) {
        assert_eq!(measure(T::equivalent_datatype()), (0, extent, 9));
        let mut received = [of(99); 8];
        pass(world, &[1, 2, 3, 4].map(of), &mut received[..4]);
        assert_eq!(received, [1, 2, 3, 4, 99, 99, 99, 99].map(of));
    }

    on_ranks(&[2], |world| {
        check(world, 64, |n| Aligned(n.into(), n));
        check(world, 9, |n| Packed(n, n.into()));
    });
}

#[test]
fn standard_types() {
    const LEN: usize = 2;
    type Grid = [[i16; LEN]; 3];

    macro_rules! made {
        ($name:ident { $field:ident: $ty:ty }) => {
            #[derive(Debug, PartialEq, Equivalence)]
            struct $name {
                $field: $ty,
            }
        };
    }
    made!(Made {
        inner: [(u8, f32); 2]
    });

    #[derive(Debug, PartialEq, Equivalence)]
    struct Unit;

    #[derive(Debug, PartialEq, Equivalence)]
    struct Spelt {
        r#type: Grid,
        #[cfg(any())]
        absent: String,
        #[cfg(test)]
        present: [u8; LEN + Self::MORE],
        none: [f64; 0],
        marker: PhantomData<String>,
        made: Made,
        unit: (Unit, ()),
    }

    impl Spelt {
        const MORE: usize = 1;
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Numbers(
        char,
        i128,
        u128,
        Wrapping<u16>,
        NonZero<u32>,
        Complex<f64>,
        Complex<i8>,
        usize,
        bool,
    );

    #[derive(Debug, PartialEq, Equivalence)]
    #[repr(i16)]
    enum Phase {
        Solid = -1,
        Gas = 300,
    }

    #[derive(Debug, PartialEq, Equivalence)]
    enum Only {
        One,
    }

    #[derive(Debug, PartialEq, Equivalence)]
    enum Event<T> {
        Nothing,
        Moved(T, Phase),
        Split { into: [u8; 3], hand: Hand },
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Optional(Option<f64>, Option<NonZero<u8>>, [Option<Phase>; 2]);

    on_ranks(&[2], |world| {
        let made = Made {
            inner: [(1, 2.0), (3, 4.0)],
        };
        let spelt = Spelt {
            r#type: [[1, 2], [3, 4], [5, 6]],
            present: [7; 3],
            none: [],
            marker: PhantomData,
            made,
            unit: (Unit, ()),
        };
        arrives(world, 25, &[spelt]);
        arrives(world, 0, &[Unit, Unit]);
        arrives(world, 0, &[Only::One]);
        let numbers = |n: u8| {
            let (seven, wide) = (NonZero::new(7).unwrap(), i128::from(n) << 100);
            Numbers(
                '語',
                -wide,
                u128::MAX,
                Wrapping(9),
                seven,
                Complex::new(1.0, -2.0),
                Complex::new(3, 4),
                5,
                true,
            )
        };
        arrives(world, 61 + size_of::<usize>(), &[numbers(1), numbers(2)]);
        arrives(world, 2, &[Phase::Gas, Phase::Solid]);
        let events = [
            Event::Moved(1.5, Phase::Gas),
            Event::Nothing,
            Event::Split {
                into: [1, 2, 3],
                hand: Hand([4; 3]),
            },
        ];
        arrives(world, size_of::<Event<f64>>(), &events);
        arrives(
            world,
            21,
            &[
                Optional(Some(1.0), None, [None, Some(Phase::Gas)]),
                Optional(None, NonZero::new(3), [None, None]),
            ],
        );

        let mut discriminants = [0_i16; 2];
        pass(world, &[Phase::Gas, Phase::Solid], &mut discriminants);
        assert_eq!(discriminants, [300, -1]);
    });
}

#[test]
fn generic_types() {
    #[derive(Debug, PartialEq, Equivalence)]
    struct P<T, const N: usize = 2>([T; N], u8);

    #[derive(Debug, PartialEq, Equivalence)]
    struct Key<T> {
        code: u64,
        t: PhantomData<T>,
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Point<T: Equivalence> {
        at: [T; 3],
        key: Key<T>,
    }

    trait Chemistry {
        type Rates;
    }

    impl Chemistry for String {
        type Rates = Hand;
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Cell<C: Chemistry>
    where
        C::Rates: Equivalence,
    {
        rates: C::Rates,
        pair: (u8, <C as Chemistry>::Rates),
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Named<T: Equivalence<Out = DatatypeRef<'static>>>(T, Option<T>, P<T>);

    #[derive(Equivalence)]
    struct Maybe<T: Equivalence> {
        flag: bool,
        value: MaybeUninit<T>,
    }

    #[derive(Debug, PartialEq)]
    #[repr(transparent)]
    struct Unit<T>(T);

    // SAFETY: the wrapper is transparent.
    unsafe impl<T: Equivalence> Equivalence for Unit<T> {
        type Out = T::Out;

        fn equivalent_datatype() -> T::Out {
            T::equivalent_datatype()
        }
    }

    #[derive(Debug, PartialEq, Equivalence)]
    struct Measured<T: Equivalence>([Unit<T>; 2]);

    /// Compiles only if the struct's own bound is enough.
    fn point<T: Equivalence + Copy + Debug + PartialEq>(
        world: &SimpleCommunicator,
        payload: usize,
        at: T,
    ) {
        arrives(
            world,
            3 * payload + 8,
            &[1, 2].map(|code| Point {
                at: [at; 3],
                key: Key {
                    code,
                    t: PhantomData,
                },
            }),
        );
        arrives(world, 2 * payload, &[Measured([Unit(at), Unit(at)])]);
        let mut maybe = Maybe {
            flag: false,
            value: MaybeUninit::<T>::uninit(),
        };
        pass(
            world,
            &Maybe {
                flag: true,
                value: MaybeUninit::new(at),
            },
            &mut maybe,
        );
        // SAFETY: the flag says that a value came.
        assert!(maybe.flag && unsafe { maybe.value.assume_init() } == at);
    }

    on_ranks(&[2], |world| {
        arrives(world, 9, &[P([1.0_f32, 2.0], 3), P([4.0, 5.0], 6)]);
        arrives(world, 17, &[P([1.0_f64, 2.0], 3), P([4.0, 5.0], 6)]);
        arrives(world, 25, &[P([1.0_f64; 3], 3)]);
        arrives(
            world,
            8,
            &[Key::<Vec<String>> {
                code: 1,
                t: PhantomData,
            }],
        );
        point(world, 6, Hand([1, 2, 3]));
        point(world, 12, Padded::of(1, 1));
        arrives(
            world,
            13,
            &[1, 2].map(|n| Cell::<String> {
                rates: Hand([n; 3]),
                pair: (7, Hand([n + 1; 3])),
            }),
        );
        arrives(world, 11, &[Named(1_u16, Some(2), P([3, 4], 5))]);
    });
}

#[test]
fn foreign_types() {
    type Hands = [[Hand; 2]; 2];

    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    struct Holder {
        one: Hand,
        many: [Hand; 2],
        aliased: Hands,
    }

    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    #[reduce(sum)]
    struct Vectors {
        #[mpi(pod)]
        nalgebra: nalgebra::Vector3<f64>,
        #[mpi(pod)]
        glam: [glam::Vec4; 2],
    }

    #[derive(Debug, PartialEq, Equivalence)]
    #[mpi(bytes)]
    struct Bytes<T>(T, u8, Padded);

    on_ranks(&[2], |world| {
        let holder = |n: u16| Holder {
            one: Hand([n; 3]),
            many: [Hand([2 * n; 3]); 2],
            aliased: [[Hand([3 * n; 3]); 2]; 2],
        };
        arrives(world, 42, &[holder(1), holder(2)]);
        assert_eq!(layout::<Holder>().payload(), 7 * 16);
        #[cfg(feature = "collectives")]
        assert_eq!(world.all_reduce(&holder(1)).unwrap(), holder(2));
        let mut sums = [holder(0), holder(0), holder(0)];
        world.all_reduce_into(
            &[holder(1), holder(2), holder(3)],
            &mut sums,
            operation::<Holder>(),
        );
        assert_eq!(sums, [holder(2), holder(4), holder(6)]);

        let vectors = |x: f32| Vectors {
            nalgebra: nalgebra::Vector3::new(x.into(), 0.0, 0.0),
            glam: [glam::Vec4::splat(x); 2],
        };
        arrives(world, 56, &[vectors(1.0), vectors(2.0)]);
        #[cfg(feature = "collectives")]
        assert_eq!(world.all_reduce(&vectors(1.5)).unwrap(), vectors(3.0));

        arrives(
            world,
            24,
            &[1_u16, 2].map(|n| Bytes(n, 3, Padded::of(1, 2))),
        );
    });
}

#[test]
fn views() {
    #[derive(Clone, Debug, Default, PartialEq, Equivalence)]
    #[mpi(view(Motion(vel, pos), Mass(mass)))]
    struct Body<'a, T> {
        pos: T,
        mass: u8,
        vel: [T; 2],
        #[mpi(skip)]
        name: &'a str,
    }

    #[derive(Debug, Default, PartialEq, Equivalence)]
    #[mpi(bytes, view(Ends(0, 2)))]
    struct Triple(u8, u16, u32);

    on_ranks(&[2], |world| {
        let name = String::from("kept");
        let sent = [1, 2].map(|n| Body {
            pos: n,
            mass: 9,
            vel: [n + 10, n + 20],
            name: "sent",
        });
        let blank = [0, 1].map(|_| Body::<i32> {
            name: &name,
            ..Body::default()
        });

        let mut received = blank.clone();
        pass(world, &view(&sent), &mut view_mut(&mut received));
        assert_eq!(
            received,
            sent.clone().map(|body| Body {
                name: "kept",
                ..body
            })
        );

        let mut received = blank;
        pass(
            world,
            &Motion::of(&sent),
            &mut Motion::of_mut(&mut received),
        );
        assert_eq!(
            received,
            sent.clone().map(|body| Body {
                name: "kept",
                mass: 0,
                ..body
            })
        );

        let (mut flat, mut masses) = ([0; 6], [0_u8; 2]);
        pass(world, &Motion::of(&sent), &mut flat);
        pass(world, &Mass::of(&sent), &mut masses);
        assert_eq!((flat, masses), ([11, 21, 1, 12, 22, 2], [9, 9]));

        let mut triple = [Triple::default()];
        pass(
            world,
            &Ends::of(&[Triple(1, 2, 3)]),
            &mut Ends::of_mut(&mut triple),
        );
        assert_eq!(triple, [Triple(1, 0, 3)]);

        // An empty slice of bytes has the address that Open MPI uses for `MPI_IN_PLACE`.
        let (empty, mut nothing) = (Vec::<Sum<u8>>::new(), Vec::<Sum<u8>>::new());
        world.all_reduce_into(
            &view(&empty),
            &mut view_mut(&mut nothing),
            operation::<Sum<u8>>(),
        );
    });
}

#[test]
fn a_long_array_is_one_block() {
    #[derive(Equivalence)]
    struct Field<T, const N: usize>(u8, [T; N]);

    fn arguments<T: Equivalence>() -> (i32, i32) {
        let (datatype, mut counts) = (T::equivalent_datatype(), [0; 4]);
        let ([mut integers, mut addresses, mut types, mut combiner], mut bounds) = (counts, [0; 2]);
        // SAFETY: a constant of the library.
        let mut inner = unsafe { mpi::ffi::RSMPI_DATATYPE_NULL };
        // SAFETY: our datatypes are resized ones, whose contents are two addresses and a datatype.
        unsafe {
            mpi::ffi::MPI_Type_get_contents(
                datatype.as_raw(),
                0,
                2,
                1,
                counts.as_mut_ptr(),
                bounds.as_mut_ptr(),
                &mut inner,
            )
        };
        // SAFETY: the inner datatype is live.
        unsafe {
            mpi::ffi::MPI_Type_get_envelope(
                inner,
                &mut integers,
                &mut addresses,
                &mut types,
                &mut combiner,
            )
        };
        // SAFETY: the handle is ours.
        unsafe { mpi::ffi::MPI_Type_free(&mut inner) };
        (addresses, types)
    }

    on_ranks(&[1], |_| {
        assert_eq!(arguments::<Field<f64, 2>>(), (2, 2));
        assert_eq!(arguments::<Field<f64, 1_000_000>>(), (2, 2));
        assert_eq!(arguments::<Field<[Padded; 1000], 1000>>(), (2, 2));
    });
}

#[test]
fn to_and_from_c() {
    #[derive(Debug, PartialEq, Equivalence)]
    #[repr(C)]
    struct Particle {
        alive: bool,
        pos: [f64; 3],
        id: i32,
    }

    Job::new(1).succeeds_beside(&[c_program("mirror")], || {
        let universe = mpi::initialize().unwrap();
        let world = universe.world();
        let c = world.process_at_rank(1);
        c.send(&[1, 2].map(|id| Particle {
            alive: id == 1,
            pos: [0.5, 1.5, id.into()],
            id,
        }));
        let mirrored = [1, 2].map(|id| Particle {
            alive: id != 1,
            pos: [-0.5, -1.5, (-id).into()],
            id: -id,
        });
        assert_eq!(c.receive_vec::<Particle>().0, mirrored);
    });
}

#[test]
fn a_datatype_past_the_largest_count() {
    #[derive(Equivalence)]
    struct Quarters([u8; 1 << 30], [u8; 1 << 30], [u8; 1 << 30], [u8; 1 << 30]);

    #[derive(Equivalence)]
    struct Long([(u8, u16); 3 << 30]);

    fn size<T: Equivalence>() -> i64 {
        let (datatype, mut size) = (T::equivalent_datatype(), 0);
        // SAFETY: the datatype is live.
        unsafe { mpi::ffi::MPI_Type_size_x(datatype.as_raw(), &mut size) };
        size as _
    }

    on_ranks(&[1], |_| {
        assert_eq!([size::<Quarters>(), size::<Long>()], [4 << 30, 9 << 30])
    });
}
