//! How `all_reduce_deep` and the other reductions find their values.

use crate::packed::buffer::Buffer;
use crate::packed::deep::Parts;
use crate::packed::operand::{Column, Erased, Slice};
use crate::packed::proofs::Matched;
use crate::packed::reducer::Reducer;
use crate::{Reduce, Sum};

fn shapes<T: Reduce>(mut value: T) -> Vec<usize> {
    Parts::of(&mut value, Parts::PLAIN).shapes().to_vec()
}

#[test]
fn the_first_sequence_of_another_length_is_named() {
    #[derive(Reduce)]
    #[reduce(sum)]
    struct Table {
        head: Vec<u8>,
        rows: [Vec<u8>; 3],
    }

    let table = |head: usize, last: usize| Table {
        head: vec![0; head],
        rows: [3, 3, last].map(|len| vec![0; len]),
    };
    let mut own = table(4, 5);
    let parts = Parts::of(&mut own, Parts::PLAIN);
    let difference = |other: Table| {
        let other = shapes(other);
        let (place, own, theirs) = parts.first_difference(&other)?;
        Some(format!("{place}: {own:?} {theirs:?}"))
    };
    assert!(!parts.is_empty() && difference(table(4, 5)).is_none());
    assert_eq!(
        difference(table(7, 6)).unwrap(),
        "`Table::head` (number 0 of its kind): [4] [7]"
    );
    assert_eq!(
        difference(table(4, 6)).unwrap(),
        "`Table::rows` (number 2 of its kind): [5] [6]"
    );

    let mut empty = Vec::<Sum<u8>>::new();
    let parts = Parts::of(&mut empty, Parts::PLAIN);
    let (place, ..) = parts.first_difference(&[1, 2]).unwrap();
    assert!(
        parts.is_empty() && place.starts_with("sequence 0"),
        "{place}"
    );
}

#[test]
#[cfg(all(feature = "nalgebra", feature = "ndarray"))]
fn a_matrix_has_the_lengths_of_both_axes() {
    assert_eq!(
        shapes(Sum(nalgebra::DMatrix::<f64>::zeros(2, 3))),
        [2, 2, 3]
    );
    assert_eq!(
        shapes(Sum(ndarray::Array2::<f64>::zeros((2, 3)))),
        [2, 2, 3]
    );
}

#[test]
fn a_slice_and_a_column_pack_and_unpack_from_any_start() {
    /// Copies the second and third of four values over the first and second.
    fn shift(mut operand: Erased) {
        let mut packed = Buffer::new(2 * operand.facts.size);
        operand.pack(1, packed.get_mut());
        // SAFETY: the bytes come from this same operand.
        let matched = unsafe { Matched::assume() };
        // SAFETY: these are two of the operand's own values.
        unsafe { operand.store(matched).unpack(0, packed.get()) };
    }

    let (mut values, reducer) = ([1_u16, 2, 3, 4].map(Sum), &Reducer::OWN);
    shift(
        Slice {
            values: &mut values,
            reducer,
        }
        .operand()
        .erased,
    );
    assert_eq!(values, [2, 3, 3, 4].map(Sum));

    fn second(pair: &mut (u8, Sum<u16>)) -> &mut Sum<u16> {
        &mut pair.1
    }

    let mut pairs = [1, 2, 3, 4].map(|n| (n, Sum(n.into())));
    let mut column = Column {
        elements: &mut pairs,
        field: second,
        reducer,
    };
    shift(column.operand().erased);
    assert_eq!(pairs, [(1, Sum(2)), (2, Sum(3)), (3, Sum(3)), (4, Sum(4))]);
}
