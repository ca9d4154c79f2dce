//! Copying fields, and temporary room. `scripts/test` also runs these under valgrind, so each message is
//! an allocation of its exact size.

use crate::layout::bytes::{ON_STACK, swap, with_room_for_two};
use crate::packed::buffer::{Buffer, with_scratch};
use crate::packed::bytes::{WORD, read_word, write_word};
use crate::packed::copier::{AllFields, Choice, Copier, Selected};
use crate::packed::proofs::Plain;
use crate::{Equivalence, Wire};
use std::ops::Range;

/// `to`, with the fields that `C` chooses of `from`. They go by an odd address.
fn copied<T: Wire, C: Choice<T>>(from: &T, mut to: T) -> T {
    let mut message = Box::<[u8]>::new_uninit_slice(1 + Copier::<T, C>::SIZE);
    let room = message[1..].as_mut_ptr().cast();
    // SAFETY: there is room for one value.
    unsafe { Copier::<T, C>::pack(from, room) };
    // SAFETY: that value has just been packed.
    unsafe { Copier::<T, C>::unpack(room, &mut to) };
    to
}

#[derive(Clone, Debug, PartialEq, Equivalence)]
#[mpi(view(Ends(first, last)))]
#[repr(C)]
struct Partial {
    first: u8,
    #[mpi(skip)]
    name: String,
    middle: [(u8, u32); 2],
    last: u16,
}

fn partial(ends: u8, middle: u8, name: &str) -> Partial {
    Partial {
        first: ends,
        name: name.into(),
        middle: [(middle, middle.into()); 2],
        last: ends.into(),
    }
}

#[test]
fn only_the_chosen_fields_are_copied() {
    let (from, to) = (partial(1, 2, "from"), partial(8, 9, "to"));
    assert_eq!(
        copied::<_, AllFields>(&from, to.clone()),
        partial(1, 2, "to")
    );
    assert_eq!(copied::<_, Selected<Ends>>(&from, to), partial(1, 9, "to"));
}

#[test]
fn more_runs_than_are_unrolled() {
    let many = |n: u8, name: &str| [(); 9].map(|()| partial(n, n, name));
    assert_eq!(
        copied::<_, AllFields>(&many(1, "from"), many(2, "to")),
        many(1, "to")
    );
}

#[test]
fn a_buffer_takes_over_a_vec_and_gives_it_back() {
    let mut values = Vec::with_capacity(5);
    values.extend([[1_u64, 2, 3]; 2]);
    let mut buffer = Buffer::adopt(&mut values).unwrap();
    write_word(buffer.get_mut(), 5, 7);
    // SAFETY: it was adopted from this type, and still holds such values.
    let values = unsafe { buffer.into_vec::<[u64; 3]>() };
    assert_eq!((values.capacity(), values), (5, vec![[1, 2, 3], [1, 2, 7]]));
    assert!(Buffer::adopt(&mut vec![1_u32]).is_none());
}

#[test]
fn room_on_the_stack_and_on_the_heap() {
    for words in [1, ON_STACK / WORD, ON_STACK / WORD + 1] {
        let mut buffer = Buffer::new(0);
        with_scratch(words * WORD, |room| {
            write_word(room, words - 1, 7);
            (0..3).for_each(|_| buffer.extend(room));
        });
        // SAFETY: this word has been written.
        assert_eq!(unsafe { read_word(buffer.get(), 3 * words - 1) }, 7);
    }
    with_room_for_two(|a: *mut std::mem::MaybeUninit<[u128; 300]>, b| {
        // SAFETY: each room is aligned, and is apart from the other.
        let [a, b] = [a, b].map(|room| unsafe { &mut *room });
        let (a, b) = (a.write([1; 300]), b.write([2; 300]));
        swap(a, b);
        assert_eq!((*a, *b), ([2; 300], [1; 300]));
    });
}

#[test]
fn plain_values_are_copied_within_a_slice() {
    let mut values = Vec::from_iter((0..5).map(|n| (n, u64::from(n))));
    assert_eq!(
        Plain::<(u8, u64)>::WHOLE.copy_within(&mut values, 1..4, 2),
        3
    );
    assert_eq!(values, [(0, 0), (1, 1), (1, 1), (2, 2), (3, 3)]);
}

#[test]
fn a_run_is_joined_with_the_one_before_it_or_after_it() {
    // Rust puts `b` first, so `b` is joined with a run that lies after it.
    #[derive(Debug, PartialEq, Equivalence)]
    struct Reordered {
        a: u16,
        b: f64,
        #[mpi(skip)]
        c: u8,
    }

    #[derive(Debug, PartialEq, Equivalence)]
    #[mpi(view(Forward(1, 2), Backward(2, 1)))]
    #[repr(C)]
    struct Row(u8, u8, u8, u8);

    let reordered = |a: u16, c| Reordered {
        a,
        b: f64::from(a) / 3.0,
        c,
    };
    assert_eq!(
        copied::<_, AllFields>(&reordered(1, 1), reordered(2, 2)),
        reordered(1, 2)
    );
    assert_eq!(Copier::<Reordered, AllFields>::SPAN, 0..10);

    let (from, to) = (Row(1, 2, 3, 4), || Row(9, 9, 9, 9));
    assert_eq!(copied::<_, Selected<Forward>>(&from, to()), Row(9, 2, 3, 9));
    assert_eq!(
        copied::<_, Selected<Backward>>(&from, to()),
        Row(9, 2, 3, 9)
    );
}

#[test]
fn a_message_has_no_padding_and_only_a_dense_value_is_copied_whole() {
    #[derive(Equivalence)]
    #[mpi(view(Apart(3, 1), Swapped(1, 0, 3, 2)))]
    #[repr(C)]
    struct Row(u16, u16, u16, u16);

    fn facts<T: Wire, C: Choice<T>>() -> (usize, Range<usize>, bool) {
        (
            Copier::<T, C>::SIZE,
            Copier::<T, C>::SPAN,
            Copier::<T, C>::IS_DENSE,
        )
    }

    assert_eq!(facts::<Row, AllFields>(), (8, 0..8, true));
    assert_eq!(facts::<Row, Selected<Apart>>(), (4, 2..8, false));
    assert_eq!(facts::<Row, Selected<Swapped>>(), (8, 0..8, false));
    assert_eq!(facts::<(u8, u32), AllFields>().0, 5);
    assert!(!facts::<[Partial; 1], AllFields>().2);
}

#[test]
fn a_view_of_more_runs_than_are_unrolled() {
    #[derive(Debug, PartialEq, Equivalence)]
    #[mpi(view(Many(1)))]
    struct Holder(u8, [Partial; 2]);

    let holder = |own: u8, n: u8, name: &str| Holder(own, [(); 2].map(|()| partial(n, n, name)));
    assert_eq!(
        copied::<_, Selected<Many>>(&holder(1, 1, "from"), holder(2, 2, "to")),
        holder(2, 1, "to")
    );
}

#[test]
fn a_buffer_only_allocates_to_grow() {
    let mut buffer = Buffer::new(4 * WORD);
    let start = buffer.get().as_ptr();
    for len in [1, 4 * WORD] {
        buffer.reset(len);
        buffer.resize(len);
        assert_eq!((buffer.get().len(), buffer.get().as_ptr()), (len, start));
    }
    buffer.reset(4 * WORD + 1);
    assert_eq!(buffer.get().len(), 4 * WORD + 1);
}

#[test]
fn runs_with_a_gap_between_them_stay_apart() {
    #[derive(Debug, PartialEq, Equivalence)]
    #[mpi(view(Forward(2, 4), Backward(4, 2)))]
    #[repr(C)]
    struct Row(u16, u16, u16, u16, u16);

    let (from, to) = (Row(1, 2, 3, 4, 5), || Row(9, 9, 9, 9, 9));
    assert_eq!(
        copied::<_, Selected<Forward>>(&from, to()),
        Row(9, 9, 3, 9, 5)
    );
    assert_eq!(
        copied::<_, Selected<Backward>>(&from, to()),
        Row(9, 9, 3, 9, 5)
    );
}
