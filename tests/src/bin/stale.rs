//! A job whose ranks are meant to run different builds of this file.
//!
//! `scripts/check-adoption` makes the second build by editing the two lines that say `stale`. Without an argument,
//! the program only starts `run`. With one, it asserts that each call refuses the types of the other build.

use mpi_derive_core::ErrorKind::TypeMismatch;
use mpi_derive_core::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::process::ExitCode;

#[derive(Clone, Copy, Equivalence, Reduce, Serialize, Deserialize)]
struct Total(#[reduce(sum)] u64); // stale: max

#[derive(Clone, Copy, Equivalence)]
enum Phase {
    Solid = 1, // stale: 3
    Liquid = 2,
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        if std::env::args().len() == 1 {
            println!("the job has started");
            return Ok(());
        }
        let (total, phases) = (Total(1), [Some(Phase::Solid), Some(Phase::Liquid)]);
        let mut halo = Halo::wanting(world, 1, [(1 - world.rank(), 0)])?;
        let results = [
            world.all_reduce(&total).map(drop),
            world.reduce_scatter(&[total], &[1, 0]).map(drop),
            world.immediate_all_reduce(&total)?.wait().map(drop),
            world.all_reduce_deep(&mut vec![total]),
            world.all_merge(total).map(drop),
            world.merge_by_key(&mut BTreeMap::from([(1, total)]), |_| 0),
            halo.reduce(&mut [total], &[total]),
            world.all_gather(&phases).map(drop),
            halo.update(&[Phase::Solid], &mut [Phase::Liquid]),
        ];
        let kinds = results.map(|result| result.map_err(|error| error.kind()));
        assert_eq!(kinds, [Err(TypeMismatch); 9]);
        println!("all calls have refused");
        Ok(())
    })
}
