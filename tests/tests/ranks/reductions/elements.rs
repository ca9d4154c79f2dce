//! Elements of extreme sizes, and what happens to their skipped fields.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, on_ranks};
use std::convert::Infallible;
use std::hint::black_box;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

const LEN: usize = 1 << 19;

/// Four MiB a field, which is more than the stack of a test's thread.
#[derive(Equivalence, Reduce)]
struct Huge {
    #[reduce(sum)]
    sums: [u64; LEN],
    #[reduce(with = keep_larger)]
    larger: [u64; LEN],
    #[reduce(last)]
    last: [u64; LEN],
}

#[derive(Equivalence, Reduce)]
struct HugePartial(Huge, #[mpi(skip)] [u64; LEN]);

fn keep_larger(a: &mut [u64; LEN], b: &[u64; LEN]) {
    a.iter_mut().zip(b).for_each(|(a, b)| *a = (*a).max(*b));
}

/// Calls `reduce` on two values whose words are all `rank + 1`, and gives each field's last word.
fn last_words<T>(rank: i32, reduce: impl FnOnce(&mut [T])) -> Vec<u64> {
    let mut words = vec![rank as u64 + 1; 2 * size_of::<T>() / 8];
    // SAFETY: `T` is only ever made of `u64`s.
    reduce(unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), 2) });
    let mut last: Vec<u64> = words[words.len() / 2..]
        .chunks(LEN)
        .map(|field| field[LEN - 1])
        .collect();
    last.sort_unstable();
    last
}

#[test]
fn of_several_mebibytes() {
    on_ranks(&[2], |world| {
        let rank = world.rank();
        assert_eq!(
            last_words::<Huge>(rank, |values| world.all_reduce_in_place(values).unwrap()),
            [2, 2, 3]
        );
        let on_rank_1 = |result: &[u64]| {
            if rank == 1 {
                result.to_vec()
            } else {
                vec![1; result.len()]
            }
        };
        assert_eq!(
            last_words::<HugePartial>(rank, |values| world.scan_in_place(values).unwrap()),
            on_rank_1(&[2, 2, 2, 3])
        );
        assert_eq!(
            last_words::<Huge>(rank, |values| world.reduce_in_place_to(1, values).unwrap()),
            on_rank_1(&[2, 2, 3])
        );
        let by_field = |values: &mut [HugePartial]| {
            world
                .all_reduce_field(values, |value| &mut value.0)
                .unwrap()
        };
        assert_eq!(last_words(rank, by_field), [rank as u64 + 1, 2, 2, 3]);
    });
}

#[test]
fn of_several_mebibytes_in_an_option() {
    #[derive(Clone, Copy, Equivalence, Reduce)]
    struct Field(#[reduce(sum)] [u64; LEN], #[reduce(skip)] u8);

    static ZEROS: [Option<Field>; 2] = [None, Some(Field([0; LEN], 0))];

    on_ranks(&[2], |world| {
        // Only rank 1 has the first value. Building one in place would overflow this stack.
        let rank = world.rank() as usize;
        let mut values = [&ZEROS[rank..=rank], &ZEROS[1..]].concat();
        for field in values.iter_mut().flatten() {
            (field.0[LEN - 1], field.1) = (5, rank as u8);
        }
        world.all_reduce_in_place(&mut values).unwrap();
        let ends = values
            .iter()
            .flatten()
            .map(|field| (field.0[LEN - 1], field.1));
        assert_eq!(Vec::from_iter(ends), [(5, 1), (10, rank as u8)]);
    });
}

#[test]
fn of_no_bytes() {
    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    struct Empty;

    #[derive(Clone, Debug, PartialEq, Equivalence, Reduce)]
    struct Private(#[mpi(skip)] i32, #[mpi(skip)] Option<Infallible>);

    on_ranks(&[3], |world| {
        assert_eq!(world.all_reduce(&Empty), Ok(Empty));
        assert_eq!(
            world.immediate_all_reduce(&Empty).unwrap().wait(),
            Ok(Empty)
        );
        assert_eq!(
            world
                .reduce_scatter(&vec![Empty; 6], &[1, 2, 3])
                .unwrap()
                .len(),
            world.rank() as usize + 1
        );
        world.all_reduce_into(&[Empty, Empty], &mut [Empty, Empty], operation::<Empty>());
        let own = vec![Private(world.rank(), None); 1000];
        let mut values = own.clone();
        world.all_reduce_in_place(&mut values).unwrap();
        world.scan_in_place(&mut values).unwrap();
        assert_eq!(values, own);
        assert!(
            world
                .all_reduce_in_place(&mut vec![Empty; world.rank() as usize])
                .is_err()
        );
    });
}

static ALIVE: AtomicIsize = AtomicIsize::new(0);

struct Counted(Box<i32>);

impl Default for Counted {
    fn default() -> Self {
        ALIVE.fetch_add(1, Relaxed);
        Self(Box::new(7))
    }
}

impl Clone for Counted {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        assert_eq!(*self.0, 7);
        ALIVE.fetch_sub(1, Relaxed);
    }
}

#[test]
fn nothing_leaks_or_drops_twice() {
    #[derive(Clone, Default, Equivalence, Reduce, serde::Serialize, serde::Deserialize)]
    struct Holder(
        #[reduce(sum)] i32,
        #[mpi(skip)]
        #[serde(skip)]
        Counted,
    );

    /// Whole, with a destructor and padding.
    #[derive(Equivalence, Reduce)]
    #[reduce(with = Self::add)]
    struct Noisy(i32, u8);

    impl Noisy {
        fn add(&mut self, later: &Self) {
            self.0 += later.0;
        }
    }

    impl Drop for Noisy {
        fn drop(&mut self) {
            ALIVE.fetch_sub(1, Relaxed);
        }
    }

    on_ranks(&[3], |world| {
        let mut values = vec![Holder::default(); 300];
        let addresses =
            |values: &[Holder]| Vec::from_iter(values.iter().map(|value| &raw const *value.1.0));
        let before = addresses(&values);
        world.all_reduce_in_place(&mut values).unwrap();
        world.scan_in_place(&mut values).unwrap();
        world.reduce_in_place_to(2, &mut values).unwrap();
        assert_eq!((addresses(&values), ALIVE.load(Relaxed)), (before, 300));

        world.all_reduce(&values[0]).unwrap();
        world.exclusive_scan(&values[0]).unwrap();
        world.reduce_to(1, &values[0]).unwrap();
        world.reduce_scatter(&values, &[0, 100, 200]).unwrap();
        world
            .immediate_all_reduce(&values[0])
            .unwrap()
            .wait()
            .unwrap();
        drop(world.immediate_all_reduce(&values[0]));
        world.merge_to(1, values.pop().unwrap()).unwrap();
        world.all_merge(values).unwrap();
        assert_eq!(ALIVE.load(Relaxed), 0);

        let mut noisy = Vec::from_iter((0..100).map(|_| Noisy(1, 0)));
        world.all_reduce_in_place(&mut noisy).unwrap();
        let (all, dealt) = (
            world.all_concat(&noisy).unwrap(),
            world.redistribute(&noisy, |_| world.rank()).unwrap(),
        );
        assert_eq!((all[299].0, ALIVE.load(Relaxed)), (3, 0));
        drop((noisy, all, dealt));
        assert_eq!(ALIVE.load(Relaxed), -500);
    });
}

#[test]
fn of_many_fields() {
    macro_rules! wide {
        ($($ty:ty)+) => {
            #[derive(Clone, Debug, Default, PartialEq, Equivalence, Reduce)]
            #[reduce(sum)]
            struct Wide(#[mpi(skip)] u8, $($ty, $ty, $ty, $ty,)+ #[reduce(last)] i32);
        };
    }
    wide!(u8 u64 u16 f32 u8 u32 f64 u16 u64);

    on_ranks(&[3], |world| {
        let wide = |n: u8, last: i32| Wide {
            1: n,
            32: n.into(),
            33: n.into(),
            36: (2 * n).into(),
            37: last,
            ..Wide::default()
        };
        let mut values = vec![wide(1, world.rank()); 10];
        world.all_reduce_in_place(&mut values).unwrap();
        assert_eq!(values, vec![wide(3, 2); 10]);
    });
}

#[test]
fn a_large_value_takes_the_stack_of_a_clone() {
    const LEN: usize = 1 << 17;

    #[derive(Clone, Equivalence, Reduce)]
    struct Mebibyte(#[reduce(sum)] [u64; LEN]);

    static ONES: Mebibyte = Mebibyte([1; LEN]);

    /// Runs `make` with room for its result, and for what cloning needs: `copies` in all.
    fn within<R>(copies: usize, make: impl Fn() -> R + Send, check: fn(&R) -> bool) {
        let thread = std::thread::Builder::new().stack_size((copies << 20) + (1 << 19));
        std::thread::scope(|scope| {
            _ = thread.spawn_scoped(scope, move || assert!(check(black_box(&make()))))
        });
    }

    Job::new(2).succeeds(|| {
        let _universe = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
        type Made<T> = Result<T, mpi_derive_core::Error>;
        let world = SimpleCommunicator::world;
        let is_two = |result: &Made<Mebibyte>| result.as_ref().is_ok_and(|sum| sum.0[LEN - 1] == 2);
        within(4, || Made::Ok(ONES.clone()), Result::is_ok);
        within(4, || world().all_reduce(&ONES), is_two);
        within(4, || world().immediate_all_reduce(&ONES)?.wait(), is_two);
        within(
            4,
            || world().all_reduce_with(&ONES, Reduce::combine),
            is_two,
        );
        within(4, || world().reduce_to(1, &ONES), Result::is_ok);
        within(4, || world().exclusive_scan(&ONES), Result::is_ok);
    });
}
