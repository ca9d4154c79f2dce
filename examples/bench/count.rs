//! The MPI calls and bytes of each collective, from the preloaded `peers/count.c`.

use crate::types::{Element, Padded, Partial};
use libloading::os::unix::Library;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Prints a table row for this number of ranks, after the heading if that is 8. Each cell has the
/// most calls and the most bytes of any rank.
pub fn print(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    // SAFETY: this is the type of the counters.
    let counted = unsafe { *Library::this().get::<*const [i64; 2]>(b"counted")? };
    // SAFETY: only this thread's MPI calls write them.
    let read = || unsafe { counted.read_volatile() };

    let (padded, ranks) = (
        |len: usize| vec![Padded::of(world.rank()); len],
        world.size(),
    );
    let cases: [(&str, &dyn Fn()); 8] = [
        ("one value", &|| {
            _ = world.all_reduce(&Padded::of(1)).unwrap()
        }),
        ("10 padded", &|| {
            world.all_reduce_in_place(&mut padded(10)).unwrap()
        }),
        ("1e3 partial", &|| {
            world
                .all_reduce_in_place(&mut vec![Partial::of(1); 1000])
                .unwrap()
        }),
        ("1e6 padded", &|| {
            world.all_reduce_in_place(&mut padded(1_000_000)).unwrap()
        }),
        ("scan of 1e6", &|| {
            world.scan_in_place(&mut padded(1_000_000)).unwrap()
        }),
        ("concat of 1e3", &|| {
            drop(world.all_concat(&padded(1000)).unwrap())
        }),
        ("redistribute 1e3", &|| {
            drop(
                world
                    .redistribute(&padded(1000), |value| (value.n + 1) % ranks)
                    .unwrap(),
            )
        }),
        ("merge of 1e3 `f64`", &|| {
            drop(world.all_merge(Sum(vec![1.0; 1000])).unwrap())
        }),
    ];
    let mut row = format!(
        "| {ranks} | {:.2} | {:.2} |",
        combined::<true>(world)?,
        combined::<false>(world)?
    );
    for (_, run) in cases {
        // The first call may make a communicator.
        run();
        let before = read();
        run();
        let Max([calls, bytes]) =
            world.all_reduce(&Max([0, 1].map(|index| read()[index] - before[index])))?;
        row += &format!(" {calls}; {bytes} |");
    }
    if world.rank() == 0 && ranks == 8 {
        println!(
            "| ranks | combined, commutative | combined, in order | {} |\n|--:|--:|--:|{}",
            cases.map(|case| case.0).join(" | "),
            "--:|".repeat(cases.len())
        );
    }
    if world.rank() == 0 {
        println!("{row}");
    }
    Ok(())
}

/// How many values the busiest rank combines for each element of a long slice.
fn combined<const COMMUTATIVE: bool>(world: &SimpleCommunicator) -> Result<f64, Box<dyn Error>> {
    const LEN: usize = 200_000;
    static CALLS: AtomicUsize = AtomicUsize::new(0);

    #[derive(Clone, Equivalence)]
    struct Counting<const COMMUTATIVE: bool>(u64);

    impl<const C: bool> Reduce for Counting<C> {
        const COMMUTATIVE: bool = C;

        fn combine(&mut self, later: &Self) {
            CALLS.fetch_add(1, Relaxed);
            self.0 += later.0;
        }
    }

    world.all_reduce_in_place(&mut vec![Counting::<COMMUTATIVE>(1); LEN])?;
    Ok(world.all_reduce(&Max(CALLS.swap(0, Relaxed)))?.0 as f64 / LEN as f64)
}
