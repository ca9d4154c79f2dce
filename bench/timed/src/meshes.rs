//! Updates of plain doubles, whose links form long runs or none, and `locate` and `from_ids`.

use crate::timing::Bench;
use crate::types::scramble;
use mpi_derive_core::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_int;
use std::hint::black_box;

type Update = unsafe extern "C" fn(*const f64, *mut f64, c_int);

pub fn run(bench: &Bench, petsc: Option<&Bench>) {
    for len in [100, 1000, 10_000, 100_000, 1_000_000] {
        update(bench, petsc, "one run", len, 1);
        update(bench, petsc, "every tenth", len, 10);
    }
    [100_000, 1_000_000]
        .into_iter()
        .for_each(|len| locate(bench, len));
}

/// Mirrors `len` doubles of the previous rank, which are `stride` apart.
fn update(bench: &Bench, petsc: Option<&Bench>, case: &str, len: usize, stride: usize) {
    let (world, ranks) = (bench.world, bench.world.size());
    let links = (0..len).map(|ghost| ((world.rank() + ranks - 1) % ranks, stride * ghost));
    let mut halo = Halo::wanting(world, stride * len, links).unwrap();
    let slices = RefCell::new((
        Vec::from_iter((0..stride * len).map(|index| index as f64)),
        vec![0.0; len],
    ));

    type Step<'a> = Box<dyn FnMut(&[f64], &mut [f64]) + 'a>;
    let mut steps: Vec<(&str, Step)> = vec![(
        "ours",
        Box::new(|owned, ghosts| halo.update(owned, ghosts).unwrap()),
    )];
    for (name, peers, symbol) in [
        ("`MPI_Neighbor_alltoallv`", Some(bench), "neighbor_update"),
        ("PetscSF", petsc, "petsc_update"),
    ] {
        let peer = peers.and_then(|peers| {
            // SAFETY: this is the type of the peers' plans.
            let plan =
                unsafe { peers.peer::<extern "C" fn(c_int, c_int)>(&format!("{symbol}_plan")) };
            plan?(len as c_int, stride as c_int);
            // SAFETY: this is the type of the peers' updates.
            unsafe { peers.peer::<Update>(symbol) }
        });
        steps.extend(peer.map(|peer| {
            // SAFETY: the peers read every `stride`th of `stride * len` doubles, and write `len`.
            let step = move |owned: &[f64], ghosts: &mut [f64]| unsafe {
                peer(owned.as_ptr(), ghosts.as_mut_ptr(), len as c_int)
            };
            (name, Box::new(step) as Step)
        }));
    }
    let slices = &slices;
    let contenders = steps.into_iter().map(|(name, mut step)| {
        let (owned, ghosts) = &mut *slices.borrow_mut();
        ghosts.fill(0.0);
        step(owned, ghosts);
        assert!(
            ghosts.iter().eq(owned.iter().step_by(stride)),
            "{name} is wrong"
        );
        bench.repeating(name, move || {
            let (owned, ghosts) = &mut *slices.borrow_mut();
            step(owned, ghosts);
        })
    });
    bench.compare("an update of doubles", case, len, contenders.collect());
}

/// Each rank holds `len` keys and wants as many, of which half are the next rank's.
fn locate(bench: &Bench, len: usize) {
    let (world, all) = (bench.world, len * bench.world.size() as usize);
    let keys =
        |first: usize| Vec::from_iter((first..first + len).map(|index| scramble(index % all)));
    let (held, wanted) = (
        keys(world.rank() as usize * len),
        keys(world.rank() as usize * len + len / 2),
    );
    assert_eq!(
        world.locate(&held, &wanted).unwrap()[len - 1],
        Some(((world.rank() + 1) % world.size(), len / 2 - 1))
    );
    let local = || {
        let map: HashMap<u64, usize> = held.iter().copied().zip(0..).collect();
        black_box(Vec::from_iter(held.iter().map(|key| map.get(key).copied())));
    };
    let contenders = vec![
        bench.repeating("ours", || drop(black_box(world.locate(&held, &wanted)))),
        bench.repeating("a local `HashMap`", local),
        bench.repeating("`from_ids`", || {
            drop(black_box(Halo::from_ids(world, &held, &wanted).unwrap()))
        }),
    ];
    bench.compare("`locate`", "`u64`", len, contenders);
}
