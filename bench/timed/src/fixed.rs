//! The fixed-size cases.

use crate::timing::{Bench, Contender};
use crate::types::Element;
use mpi::collective::UserOperation;
use mpi_derive_core::prelude::*;
use std::any::type_name;
use std::cell::RefCell;
use std::ffi::c_int;
use std::hint::black_box;

/// Slices stop here, as the peers allocate several times their size.
const LARGEST_SLICE: usize = 400_000_000;

type InPlace<T> = unsafe extern "C" fn(*mut T, c_int);
type Reducer<'a, T> = (&'a str, Box<dyn Fn(&mut [T]) + 'a>);

fn value<T: Element>(rank: i32, index: usize) -> T {
    T::of((index % 1000) as i32 * (7 + rank) % 1000 + rank)
}

fn peer<'a, T: 'a>(bench: &Bench, name: &'a str, symbol: &str) -> Option<Reducer<'a, T>> {
    // SAFETY: this is the type of these peers.
    let function = unsafe { bench.peer::<InPlace<T>>(symbol) }?;
    // SAFETY: each of these peers reduces `len` of the C twin of `T` in place.
    let reduce =
        move |values: &mut [T]| unsafe { function(values.as_mut_ptr(), values.len() as c_int) };
    Some((name, Box::new(reduce)))
}

/// The same values, as `A` and `B` are one layout under two derives.
fn twins<A, B>(values: *const [A]) -> *mut [B] {
    assert_eq!(size_of::<A>(), size_of::<B>());
    values as *mut [B]
}

/// The limit needs shared memory, and a core for each rank.
pub fn all_reduce<T: Element>(bench: &Bench, lens: &[usize], has_limit: bool) {
    let ((symbol, case), world) = (T::NAMES, bench.world);
    let user_operation = UserOperation::commutative(|earlier, later| {
        let (earlier, later) = (
            earlier.downcast::<T::Twin>().unwrap(),
            later.downcast::<T::Twin>().unwrap(),
        );
        // SAFETY: a twin has the layout of `T`.
        let earlier: &[T] = unsafe { &*twins(earlier) };
        // SAFETY: likewise.
        let later: &mut [T] = unsafe { &mut *twins(later as *mut [_]) };
        later
            .iter_mut()
            .zip(earlier)
            .for_each(|(later, earlier)| later.combine(earlier));
    });

    for len in lens
        .iter()
        .copied()
        .filter(|len| len * size_of::<T>() <= LARGEST_SLICE)
    {
        let own: Vec<T> = (0..len).map(|index| value(world.rank(), index)).collect();
        let ours = |values: &mut [T]| world.all_reduce_in_place(values).unwrap();
        // rsmpi has no in-place call, so it reads another buffer. No copy is charged for that.
        let sent = RefCell::new(own.clone());
        let rsmpi = |values: &mut [T]| {
            let sent = sent.borrow();
            // SAFETY: a twin has the layout of `T`.
            let send: &[T::Twin] = unsafe { &*twins(&sent[..]) };
            // SAFETY: likewise.
            let receive: &mut [T::Twin] = unsafe { &mut *twins(values as *mut [T]) };
            world.all_reduce_into(send, receive, &user_operation);
        };
        let mut reducers: Vec<Reducer<T>> = vec![("ours", Box::new(ours))];
        let closure = |values: &mut [T]| T::by_closure(world, values);
        reducers.extend(T::HAS_CLOSURE.then(|| ("closure", Box::new(closure) as _)));
        reducers.extend(peer(bench, "C", &format!("c_{symbol}")));
        reducers.push(("rsmpi", Box::new(rsmpi)));
        reducers.extend(peer(bench, "Boost", &format!("boost_{symbol}")));
        reducers.extend(peer(bench, "per field", &format!("columns_{symbol}")));

        let values = RefCell::new(own.clone());
        let race = |group: &str, reducers: &[Reducer<T>]| {
            sent.borrow_mut().copy_from_slice(&own);
            reducers
                .iter()
                .for_each(|reducer| check(bench, reducer, &own, &mut values.borrow_mut()));
            // Sums that are reduced again and again would overflow.
            values.borrow_mut().fill(T::of(0));
            sent.borrow_mut().fill(T::of(0));
            let values = &values;
            let timed = reducers.iter().map(|(name, reduce)| {
                bench.repeating(name, move || reduce(&mut values.borrow_mut()))
            });
            let bytes = len * layout::<T>().payload();
            bench.compare(
                group,
                case,
                len,
                timed
                    .chain([built_in(bench, bytes)])
                    .chain(has_limit.then(|| limit(bench, len, bytes)))
                    .collect(),
            );
        };
        race("all_reduce_in_place", &reducers);
        if len == 1 {
            reducers[0].1 = Box::new(|values| values[0] = world.all_reduce(&values[0]).unwrap());
            reducers.retain(|(name, _)| *name != "closure");
            race("all_reduce", &reducers);
        }
    }
}

fn check<T: Element>(bench: &Bench, (name, reduce): &Reducer<T>, own: &[T], values: &mut [T]) {
    values.copy_from_slice(own);
    reduce(values);
    for (index, result) in values.iter().enumerate() {
        let mut expected: T = value(0, index);
        (1..bench.world.size()).for_each(|rank| expected.combine(&value(rank, index)));
        assert_eq!(
            result.reduced_fields(),
            expected.reduced_fields(),
            "{name} is wrong"
        );
    }
}

/// Built-in `MPI_SUM` on as many bytes of doubles.
fn built_in<'a>(bench: &'a Bench, bytes: usize) -> Contender<'a> {
    let (name, sum) = peer::<f64>(bench, "built-in", "built_in").expect("the peers have it");
    let mut doubles = vec![1.0; bytes.div_ceil(8)];
    sum(&mut doubles);
    assert!(
        doubles
            .iter()
            .all(|sum| *sum == f64::from(bench.world.size()))
    );
    bench.repeating(name, move || sum(&mut doubles))
}

/// A bare swap through shared memory: of one cache line for a short slice, and of its `bytes` for a long one.
fn limit<'a>(bench: &'a Bench, len: usize, bytes: usize) -> Contender<'a> {
    let (symbol, bytes) = if len <= 10 {
        ("swap_line", 4)
    } else {
        ("swap_all", bytes)
    };
    let (name, swap) = peer::<u8>(bench, "limit", symbol).expect("the peers have it");
    let (rank, last) = (bench.world.rank(), bench.world.size() - 1);
    let mut values = vec![rank as u8; bytes];
    swap(&mut values);
    assert!(values == vec![last.min(rank ^ 1) as u8; bytes]);
    bench.repeating(name, move || swap(&mut values))
}

/// Plain integers, against `MPI_SUM` on the same, which does not check for overflow.
pub fn sums<N: Copy + Default + PartialEq + From<u16>>(bench: &Bench, lens: &[usize])
where
    Sum<N>: Reduce + Wire,
{
    let (world, case) = (bench.world, type_name::<N>());
    let ours = |values: &mut [N]| {
        world
            .all_reduce_in_place(Sum::from_mut_slice(values))
            .unwrap()
    };
    let built_in = peer(bench, "built-in", &format!("built_in_{case}")).expect("the peers have it");
    let reducers: [Reducer<N>; 2] = [("ours", Box::new(ours)), built_in];
    for len in lens.iter().copied() {
        let timed = reducers.iter().map(|(name, reduce)| {
            let mut values = vec![N::from(1); len];
            reduce(&mut values);
            assert!(
                values == vec![N::from(world.size() as u16); len],
                "{name} is wrong"
            );
            values.fill(N::default());
            bench.repeating(name, move || reduce(&mut values))
        });
        let all = timed.chain([limit(bench, len, len * size_of::<N>())]);
        bench.compare("all_reduce_in_place of integers", case, len, all.collect());
    }
}

pub fn broadcast(bench: &Bench) {
    #[derive(Clone, Copy, PartialEq, Equivalence)]
    #[mpi(bytes)]
    struct Bytes(f64, i32);

    #[derive(Clone, Copy, PartialEq, Equivalence)]
    struct Fields(f64, i32);

    fn contender<'a, T: Equivalence + Copy + PartialEq + 'a>(
        bench: &'a Bench,
        name: &'a str,
        len: usize,
        of: fn(i32) -> T,
    ) -> Contender<'a> {
        let (root, mut values) = (
            bench.world.process_at_rank(0),
            vec![of(bench.world.rank() + 1); len],
        );
        root.broadcast_into(&mut values);
        assert!(values.iter().all(|value| *value == of(1)));
        bench.repeating(name, move || root.broadcast_into(black_box(&mut values)))
    }

    let len = 100_000;
    let contenders = vec![
        contender(bench, "ours", len, |n| Bytes(n.into(), n)),
        contender(bench, "as many `u8`", len * size_of::<Bytes>(), |n| n as u8),
        contender(bench, "without `bytes`", len, |n| Fields(n.into(), n)),
    ];
    bench.compare("broadcast of `#[mpi(bytes)]`", "padded", len, contenders);
}
