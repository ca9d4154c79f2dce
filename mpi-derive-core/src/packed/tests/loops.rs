//! Packing and the loops, against `combine`. `scripts/test` also runs these under valgrind, so each
//! message is an allocation of its exact size, and nothing that should go unread is initialised.

use crate::layout::bytes::Bytes;
use crate::packed::deep::Parts;
use crate::packed::proofs::{Matched, Plain};
use crate::packed::reducer::{Combiner, Reducer};
use crate::reduce::by::Rule;
use crate::reduce::facts::Target;
use crate::reduce::nested::{Own, facts, take_result};
use crate::reduce::packing::{Place, combine, copy};
use crate::{Equivalence, Reduce, Sum, Wire};
use std::fmt::Debug;
use std::mem::MaybeUninit;

/// Room that ends with its allocation, and starts at an odd address.
struct Message(Box<Bytes>);

impl Message {
    fn new(len: usize) -> Self {
        Self(Box::new_uninit_slice(len + 1))
    }

    fn of<T>(reducer: &Reducer<T, impl Rule<T>>, values: &[T]) -> Self {
        let mut message = Self::new(values.len() * reducer.facts().size);
        reducer.pack(values, message.bytes());
        message
    }

    fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        &mut self.0[1..]
    }
}

/// `own`, with the reduced fields of `earlier` and `later` combined.
fn serial<T: Reduce + Clone>(own: &[T], earlier: &[T], later: &[T]) -> Vec<T> {
    let mut all = own.to_vec();
    for (index, value) in all.iter_mut().enumerate() {
        let mut result = earlier[index].clone();
        result.combine(&later[index]);
        take_result(value, &mut result);
    }
    all
}

/// `make` takes a number below 8. The `reducer` must do what `combine` does.
fn check_by<T: Reduce + Clone + Debug + PartialEq, R: Rule<T>>(
    reducer: &Reducer<T, R>,
    make: fn(u8) -> T,
) {
    // Only a row of a few KiB reaches the loop that fetches ahead, and only in an optimised build.
    for len in [0, 1, 37, 37 + (8 << 10) / size_of::<T>().max(1)] {
        let [a, b] =
            [1, 4].map(|first| Vec::from_iter((0..len).map(|at| make(((first + at) % 8) as u8))));
        let unpacked = |mut message: Message, own: &[T]| {
            let mut values = own.to_vec();
            // SAFETY: the message has that many packed values.
            unsafe { reducer.unpack(message.bytes(), &mut values) };
            values
        };
        let messages = || (Message::of(reducer, &a), Message::of(reducer, &b));

        let (mut earlier, mut later) = messages();
        // SAFETY: both have as many packed values.
        unsafe { reducer.packed.prepend(earlier.bytes(), later.bytes()) };
        assert_eq!(unpacked(later, &b), serial(&b, &a, &b));

        let (mut earlier, mut later) = messages();
        // SAFETY: as above.
        unsafe { reducer.packed.append(earlier.bytes(), later.bytes()) };
        assert_eq!(unpacked(earlier, &b), serial(&b, &a, &b));

        let ways = [(true, true), (true, false), (false, true), (false, false)];
        for (own_first, keeps) in ways.into_iter().filter(|_| !R::FACTS.skips_in_leaf) {
            let (mut values, mut other) = (a.clone(), Message::of(reducer, &b));
            // SAFETY: the message has as many packed values.
            unsafe { reducer.combine_with(&mut values, other.bytes(), own_first, keeps) };
            let expected = if own_first {
                serial(&a, &a, &b)
            } else {
                serial(&a, &b, &a)
            };
            assert_eq!(values, *if keeps { &expected } else { &a });
            assert_eq!(unpacked(other, &a), expected);
        }
    }
}

fn check<T: Reduce + Wire + Clone + Debug + PartialEq>(make: fn(u8) -> T) {
    check_by(&Reducer::OWN, make);

    // A halo combines a packed value into an item.
    let (a, b) = ([make(1)], [make(6)]);
    let (mut item, mut message) = (a.clone(), Message::of(&Reducer::OWN, &b));
    let (own, later) = (
        Place::native(item.as_mut_ptr()),
        Place::packed(message.bytes().as_ptr()),
    );
    // SAFETY: each place has a value of its form, and `OWN` has checked its leaves.
    unsafe { combine::<T, _>(Own, Target::Earlier, own, later) };
    assert_eq!(item[..], serial(&a, &a, &b));

    // MPI's buffers are laid out as in Rust, but are not aligned and lack the skipped fields.
    if !facts::<T>().skips_in_leaf {
        let [mut earlier, mut later] = [0, 1].map(|_| Message::new(size_of::<T>()));
        let place = |room: &mut Message| Place::native(room.bytes().as_mut_ptr());
        for (value, room) in [(&a, &mut earlier), (&b, &mut later)] {
            // SAFETY: the room has the size of a value.
            unsafe { copy::<T>(Own, Place::native(value.as_ptr()), place(room)) };
        }
        // SAFETY: each room has the reduced fields of a value.
        unsafe {
            Reducer::<T>::OWN
                .native
                .prepend(earlier.bytes(), later.bytes())
        };
        item = a.clone();
        // SAFETY: the later room has the reduced fields of the result.
        unsafe { copy::<T>(Own, place(&mut later), Place::native(item.as_mut_ptr())) };
        assert_eq!(item[..], serial(&a, &a, &b));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
struct Padded(#[reduce(last)] u8, #[reduce(sum)] f64, #[reduce(first)] u16);

fn padded(n: u8) -> Padded {
    Padded(n, n.into(), n.into())
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
struct Tagged(#[reduce(skip)] u8, #[reduce(max)] u32);

#[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
#[repr(align(64))]
struct Partial(#[mpi(skip)] String, [Padded; 2], #[reduce(prod)] [u16; 19]);

fn partial(n: u8) -> Partial {
    Partial(n.to_string(), [padded(n); 2], [n.into(); 19])
}

#[test]
fn structs_with_padding_or_skipped_fields() {
    check(padded);
    check(partial);
    check(|n| (padded(n), [partial(n)], ()));
    check(|_| ());
}

#[test]
fn rows_of_numbers() {
    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    #[reduce(sum)]
    struct Gapped([i32; 3], #[reduce(skip)] i32, i32);

    check(Sum);
    check(|n| Sum([f32::from(n); 3]));
    check(|n| Sum([[i128::from(n); 3]; 2]));
    check(|n| Gapped([n.into(); 3], n.into(), 1));
}

#[test]
fn leaves_that_hold_a_skipped_field() {
    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    #[reduce(with = add)]
    struct Whole(u64, #[reduce(skip)] u8);

    fn add(value: &mut Whole, later: &Whole) {
        value.0 += later.0;
    }

    check(|n| Some(Tagged(n, n.into())));
    check(|n| [Whole(n.into(), n), Whole(1, n)]);
}

#[test]
fn leaves_that_are_large_or_closures() {
    check(|n| crate::Last([u64::from(n); 600]));
    check_by(
        &Reducer::closure(Plain::WHOLE, &<Padded as Reduce>::combine),
        padded,
    );
}

#[test]
fn packed_structs() {
    #[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
    #[repr(C, packed)]
    struct Tight(
        #[reduce(or)] u8,
        Tagged,
        #[reduce(sum)] [u64; 5],
        Option<Tagged>,
    );

    #[derive(Reduce)]
    #[repr(C, packed)]
    struct Owner(#[reduce(sum)] u8, #[reduce(skip)] String);

    check(|n| Tight(n, Tagged(n, n.into()), [n.into(); 5], Some(Tagged(n, 3))));

    let mut own = Owner(1, "own".into());
    take_result(&mut own, &mut Owner(2, "other".into()));
    let Owner(sum, name) = own;
    assert_eq!((sum, &*name), (2, "own"));
}

#[test]
fn parts_inside_sequences() {
    #[derive(Clone, Debug, PartialEq, Reduce)]
    struct Tree {
        #[reduce(sum)]
        rows: [Vec<(u8, f64)>; 2],
        partial: Box<[Partial]>,
        padded: Padded,
        children: Vec<Tree>,
    }

    fn tree(n: u8, depth: usize) -> Tree {
        Tree {
            rows: [vec![], vec![(n, 0.5); 3]],
            partial: vec![partial(n); depth].into(),
            padded: padded(n),
            children: Vec::from_iter((0..depth).map(|depth| tree(n, depth))),
        }
    }

    // SAFETY: both values have one type.
    let matched = unsafe { Matched::assume() };
    let (mut own, mut other) = (tree(2, 3), tree(5, 3));
    let expected = serial(&[own.clone()], &[own.clone()], &[other.clone()]);
    let mut messages = Vec::new();
    let packing = Parts::of(&mut other, Parts::PLAIN).try_for_each(|mut group| {
        let mut message = Message::new(group.erased.len * group.erased.facts.size);
        group.erased.pack(0, message.bytes());
        messages.insert(0, message);
        Ok::<(), ()>(())
    });
    assert_eq!((packing, messages.len()), (Ok(()), 3));
    let combining = Parts::of(&mut own, Parts::PLAIN).try_for_each(|mut group| {
        let mut message = messages.pop().ok_or(())?;
        let (first, rest) = message.bytes().split_at_mut(group.erased.facts.size);
        let store = group.erased.store(matched);
        // SAFETY: the shapes are equal, so the message has this group's values.
        unsafe { store.combine_with(1, rest, true, true) };
        // SAFETY: likewise.
        unsafe { store.combine_with(0, first, true, false) };
        // SAFETY: the message now has this group's results.
        unsafe { store.unpack(0, message.bytes()) };
        Ok::<(), ()>(())
    });
    assert_eq!((combining, vec![own]), (Ok(()), expected));
}

#[test]
fn the_span_covers_the_reduced_fields_only() {
    #[derive(Equivalence, Reduce)]
    #[repr(C)]
    struct Framed(
        #[reduce(skip)] u16,
        #[reduce(sum)] [u16; 3],
        #[reduce(max)] u16,
        #[reduce(skip)] u16,
    );

    assert_eq!(facts::<Framed>().span(&Framed::__SHAPE), 2..10);
}
