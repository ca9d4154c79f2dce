//! What a shape says of its type.

use crate::layout::shape::{Basic, Kind, Shape};
use crate::{Equivalence, Wire, layout};
use mpi::datatype::DatatypeRef;
use std::num::{NonZero, Wrapping};

/// Only has rsmpi's `Equivalence`, and needs `Drop` if `T` does.
struct Foreign<T>(T);

// SAFETY: these tests make no MPI call, so the datatype is never used.
unsafe impl<T> Equivalence for Foreign<T> {
    type Out = DatatypeRef<'static>;

    fn equivalent_datatype() -> Self::Out {
        u8::equivalent_datatype()
    }
}

#[derive(Equivalence)]
struct Partial(f32, #[mpi(skip)] ());

#[derive(Equivalence)]
struct Trusted(Foreign<u8>, f32);

#[derive(Equivalence)]
struct Owner(f32, Foreign<String>);

#[test]
fn what_any_field_holds_the_struct_holds() {
    fn holds<T: Wire>() -> ([bool; 4], Option<u8>, bool) {
        let shape = <(f64, [T; 2], f64)>::__SHAPE;
        let holds = shape.holds;
        let flags = [holds.skipped, holds.foreign, holds.owner, holds.integer];
        (flags, shape.plain_inside(), Shape::all_whole(&[shape]))
    }

    assert_eq!(holds::<Wrapping<u8>>(), ([false; 4], Some(0), true));
    assert_eq!(
        holds::<Partial>(),
        ([true, false, false, false], None, false)
    );
    assert_eq!(
        holds::<Trusted>(),
        ([false, true, false, false], Some(0), true)
    );
    assert_eq!(holds::<Owner>(), ([false, true, true, false], None, true));
    assert_eq!(
        holds::<Option<i128>>(),
        ([false, false, false, true], Some(0), true)
    );
}

#[test]
fn the_number_that_a_type_travels_as() {
    #[derive(Equivalence)]
    #[repr(i16)]
    enum Signed {
        A,
    }

    #[derive(Equivalence)]
    #[repr(u32)]
    enum Unsigned {
        A,
    }

    let is = |shape: Shape, expected: Basic, size: usize, is_number: bool| {
        matches!(shape.kind, Kind::Basic(basic) if basic == expected && basic.size() == size)
            && shape.is_number == is_number
    };
    assert!(is(Signed::__SHAPE, Basic::Signed(2), 2, false));
    assert!(is(Unsigned::__SHAPE, Basic::Unsigned(4), 4, false));
    assert!(is(NonZero::<u64>::__SHAPE, Basic::Unsigned(8), 8, false));
    assert!(is(f32::__SHAPE, Basic::Float(4), 4, true));
}

#[test]
fn the_drawing_of_a_foreign_field_and_of_padding_past_the_start() {
    #[derive(Equivalence)]
    #[repr(C)]
    struct Outer(u16, Inner, [u16; 3]);

    #[derive(Equivalence)]
    #[repr(C)]
    struct Inner(Foreign<u8>, u16);

    assert_eq!(
        format!("{:?}", layout::<Outer>()),
        "Layout { extent: 12, payload: 11 }"
    );
    let expected = "\
Outer: extent 12, payload 11
offset  bytes
     0      2  #####                             0: u16
     2      1       ###                          1.0: Foreign<u8> (its own datatype)
     3      1          ..                        (padding)
     4      2            ######                  1.1: u16
     6      6                  ################  2: [u16; 3]";
    assert_eq!(layout::<Outer>().to_string(), expected);
}
