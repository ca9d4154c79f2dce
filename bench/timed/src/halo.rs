//! One step of ghost exchange: positions forward, and forces summed back. Every tenth particle is a
//! ghost on the next rank.

use crate::timing::Bench;
use mpi_derive_core::prelude::*;
use std::cell::RefCell;
use std::ffi::c_int;

/// As in `peers/halo.c`.
#[derive(Clone, Default, PartialEq, Equivalence, Reduce)]
#[repr(C)]
#[mpi(view(Position(pos)))]
#[reduce(skip)]
struct Particle {
    pos: [f64; 3],
    vel: [f64; 3],
    #[reduce(sum)]
    force: [f64; 3],
    id: u64,
}

type Step<'a> = &'a dyn Fn(&mut [Particle], &mut [Particle]);

pub fn run(bench: &Bench, petsc: Option<&Bench>) {
    [10, 100, 1000, 10_000, 100_000]
        .into_iter()
        .for_each(|len| compare(bench, petsc, len));
}

fn compare(bench: &Bench, petsc: Option<&Bench>, len: usize) {
    let (world, rank, ranks) = (bench.world, bench.world.rank(), bench.world.size());
    let links = || (0..len).map(|ghost| ((rank + 1) % ranks, 10 * ghost));
    let halo = RefCell::new(Halo::offering(world, 10 * len, links()).unwrap());
    let ours: Step = &|owned, ghosts| {
        let mut halo = halo.borrow_mut();
        halo.update_view(Position, owned, ghosts).unwrap();
        halo.reduce(owned, ghosts).unwrap();
    };
    type ByHand = unsafe extern "C" fn(*mut Particle, *mut Particle, *const c_int, c_int);
    // SAFETY: this is the peer's type.
    let by_hand = unsafe { bench.peer::<ByHand>("halo_step") }.expect("the peers have it");
    let border: Vec<c_int> = links().map(|(_, index)| index as c_int).collect();
    // SAFETY: there are `len` ghosts, and the border names that many owned particles.
    let in_c: Step = &|owned, ghosts| unsafe {
        by_hand(
            owned.as_mut_ptr(),
            ghosts.as_mut_ptr(),
            border.as_ptr(),
            len as c_int,
        )
    };

    let stepped = |step: Step| {
        let at = |index: usize| Particle {
            pos: [index as f64; 3],
            ..Particle::default()
        };
        let mut owned: Vec<Particle> = (0..10 * len).map(at).collect();
        let mut ghosts = vec![
            Particle {
                force: [1.0; 3],
                ..Particle::default()
            };
            len
        ];
        step(&mut owned, &mut ghosts);
        assert!(ghosts[len - 1].pos == owned[10 * (len - 1)].pos && owned[0].force == [1.0; 3]);
        (owned, ghosts)
    };
    let particles = RefCell::new(stepped(ours));
    assert!(stepped(in_c) == *particles.borrow());
    let timed = |name, step| {
        let step: Step = step;
        let particles = &particles;
        bench.repeating(name, move || {
            let (owned, ghosts) = &mut *particles.borrow_mut();
            step(owned, ghosts);
        })
    };
    let mut contenders = vec![timed("ours", ours), timed("C", in_c)];
    let petsc = petsc.and_then(|petsc| {
        // SAFETY: this is the peer's type, which takes no pointer.
        let plan = unsafe { petsc.peer::<extern "C" fn(c_int) -> bool>("petsc_plan") };
        // SAFETY: likewise.
        plan.zip(unsafe { petsc.peer::<extern "C" fn()>("petsc_step") })
    });
    if let Some((plan, step)) = petsc {
        assert!(plan(len as c_int), "PetscSF is wrong");
        contenders.push(bench.repeating("PetscSF", move || step()));
    }
    contenders.push(bench.repeating("making a halo", || {
        drop(Halo::offering(world, 10 * len, links()))
    }));
    contenders.push(bench.repeating("making it by `wanting`", || {
        drop(Halo::wanting(world, 10 * len, links()))
    }));
    bench.compare("a halo's step", "ghosts", len, contenders);

    let with_new_halo = || {
        let (owned, ghosts) = &mut *particles.borrow_mut();
        let mut halo = Halo::offering(world, 10 * len, links()).unwrap();
        halo.update_view(Position, owned, ghosts).unwrap();
        halo.reduce(owned, ghosts).unwrap();
    };
    let contenders = vec![
        bench.repeating("ours", with_new_halo),
        timed("C, which needs no plan", in_c),
    ];
    bench.compare("a step with a new halo", "ghosts", len, contenders);
}
