//! A grid's update and its transpose, with the ranks along one axis.

use crate::timing::Bench;
use crate::types::Padded;
use mpi_derive_core::prelude::*;
use std::array;
use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hint::black_box;

/// The groups of the updates whose only periodic axis is the one that is cut. The report gives their means.
pub const UPDATES: [&str; 2] = [
    "a grid's update of doubles",
    "a grid's update of padded structs",
];

/// A cube of cells on each rank.
#[derive(Clone, Copy)]
struct Case {
    side: usize,
    width: usize,
    /// The axis along which the ranks lie, which is periodic.
    cut: usize,
    /// Whether the other two axes are periodic too.
    wraps: bool,
}

pub fn run(bench: &Bench, petsc: Option<&Bench>) {
    let padded = |number: usize| Padded {
        x: number as f64,
        n: number as i32,
    };
    for cut in [0, 2] {
        for width in [1, 2] {
            for side in [16, 32, 64, 128] {
                let wraps = false;
                let case = Case {
                    side,
                    width,
                    cut,
                    wraps,
                };
                update(bench, petsc, UPDATES[0], case, |number| number as f64);
                update(bench, petsc, UPDATES[1], case, padded);
                let (group, case) = (
                    "a grid's update, periodic on all axes",
                    Case {
                        wraps: true,
                        ..case
                    },
                );
                update(bench, petsc, group, case, |number| number as f64);
            }
        }
    }
}

/// `of` gives a cell's value by its number, which starts at 1.
fn update<T: Wire + Clone + PartialEq>(
    bench: &Bench,
    petsc: Option<&Bench>,
    group: &str,
    Case {
        side,
        width,
        cut,
        wraps,
    }: Case,
    of: impl Fn(usize) -> T,
) {
    let world = bench.world;
    let ranks = array::from_fn(|axis| {
        if axis == cut {
            world.size() as usize
        } else {
            1
        }
    });
    let builder = Grid::builder(ranks.map(|ranks| ranks * side), [width; 3]).ranks(ranks);
    let periodic = array::from_fn(|axis| wraps || axis == cut);
    let grid = builder.periodic(periodic).build(world).unwrap();
    let (mut halo, mut start) = (grid.halo(world).unwrap(), vec![of(0); grid.field_len()]);
    let [_, ys, zs] = grid.cells();
    (grid.owned()).for_each(|(index, [x, y, z])| start[index] = of(1 + (x * ys + y) * zs + z));
    let mut expected = start.clone();
    halo.update_in_place(&mut expected).unwrap();
    assert!(expected != start);

    let field = RefCell::new(start.clone());
    let (address, is_padded) = (
        field.borrow_mut().as_mut_ptr().cast::<c_void>(),
        size_of::<T>() > 8,
    );
    let [c_side, c_width, c_cut] = [side, width, cut].map(|number| number as c_int);
    // SAFETY: this is the peer's type.
    let plan = unsafe { bench.peer::<extern "C" fn(c_int, c_int, c_int, bool, bool)>("grid_plan") };
    plan.expect("the peers have it")(c_side, c_width, c_cut, wraps, is_padded);
    let in_c = |symbol: &str| {
        // SAFETY: this is the type of all the updates.
        let update = unsafe { bench.peer::<unsafe extern "C" fn(*mut c_void)>(symbol) };
        let update = update.expect("the peers have it");
        // SAFETY: the field has the shape and the type that were planned, and is not borrowed during the call.
        Box::new(move || unsafe { update(address) })
    };

    let ours = || halo.update_in_place(&mut field.borrow_mut()).unwrap();
    type Step<'a> = Box<dyn FnMut() + 'a>;
    let mut steps: Vec<(&str, Step)> = vec![("ours", Box::new(ours))];
    if !is_padded {
        steps.push(("C", in_c("grid_update_by_hand")));
    }
    if !is_padded && !wraps {
        steps.push(("bare", in_c("grid_update_bare")));
    }
    steps.push(("subarrays", in_c("grid_update_by_subarrays")));
    if let Some(petsc) = petsc {
        type Plan = unsafe extern "C" fn(c_int, c_int, c_int, bool, bool, *mut c_void);
        // SAFETY: this is the peer's type.
        let plan = unsafe { petsc.peer::<Plan>("petsc_grid_plan") }.expect("PETSc's peers have it");
        // SAFETY: the field has that shape and type, and outlives the updates.
        unsafe { plan(c_side, c_width, c_cut, wraps, is_padded, address) };
        // SAFETY: this is the peer's type.
        let update = unsafe { petsc.peer::<extern "C" fn()>("petsc_grid_update") };
        let update = update.expect("PETSc's peers have it");
        steps.push(("DMDA", Box::new(move || update())));
    }
    let contenders = steps.into_iter().map(|(name, mut step)| {
        field.borrow_mut().clone_from_slice(&start);
        step();
        assert!(*field.borrow() == expected, "{name} is wrong");
        bench.repeating(name, step)
    });
    let case = format!(
        "{} axis, width {width}",
        if cut == 0 { "first" } else { "last" }
    );
    bench.compare(group, &case, side, contenders.collect());
}

/// The second cube has ten times the cells of the first.
pub fn transposes(bench: &Bench) {
    for side in [128, 276] {
        [1, 2]
            .into_iter()
            .for_each(|axis| transpose(bench, side, axis));
    }
}

/// From a cube that is cut on the first axis to one that is cut on `axis`.
fn transpose(bench: &Bench, side: usize, axis: usize) {
    let world = bench.world;
    if !side.is_multiple_of(world.size() as usize) {
        return;
    }
    let cut_on = |cut: usize, ghosts: usize| {
        let builder = Grid::builder([side; 3], [ghosts; 3]).periodic([true; 3]);
        let ranks = array::from_fn(|axis| usize::from(axis != cut));
        builder.ranks(ranks).build(world).unwrap()
    };
    let (grid, other, with_ghosts) = (cut_on(0, 0), cut_on(axis, 0), cut_on(axis, 1));
    let numbers = |grid: &Grid<3>| {
        Vec::from_iter(
            grid.owned()
                .map(|(_, [x, y, z])| ((x * side + y) * side + z) as f64),
        )
    };
    let (field, expected) = (numbers(&grid), numbers(&other));
    let (turned, mut packed) = (RefCell::new(vec![0.0; field.len()]), vec![0.0; field.len()]);

    type Transpose = unsafe extern "C" fn(*const f64, *mut f64, *mut f64, c_int, c_int);
    // SAFETY: this is the peer's type.
    let by_hand = unsafe { bench.peer::<Transpose>("grid_transpose") }.expect("the peers have it");
    let mut ours = || {
        grid.copy_to(world, &field, &other, &mut turned.borrow_mut())
            .unwrap()
    };
    let mut in_c = || {
        let (packed, turned) = (packed.as_mut_ptr(), turned.borrow_mut().as_mut_ptr());
        // SAFETY: each of the three arrays has a rank's share of the cube.
        unsafe { by_hand(field.as_ptr(), packed, turned, side as c_int, axis as c_int) }
    };
    for step in [&mut ours as &mut dyn FnMut(), &mut in_c] {
        turned.borrow_mut().fill(0.0);
        step();
        assert!(*turned.borrow() == expected);
    }
    let whole = other
        .gather_to(world, 0, &expected)
        .unwrap()
        .unwrap_or_default();
    let contenders = vec![
        bench.repeating("ours", ours),
        bench.repeating("C", in_c),
        bench.repeating("`gather_to`", || {
            drop(black_box(other.gather_to(world, 0, &expected).unwrap()))
        }),
        bench.repeating("cloning its result", || drop(black_box(whole.clone()))),
        bench.repeating("`scatter_from`", || {
            other
                .scatter_from(world, 0, &whole, &mut turned.borrow_mut())
                .unwrap()
        }),
        bench.repeating("making a halo", || drop(with_ghosts.halo(world).unwrap())),
    ];
    let case = format!("to the {} axis", if axis == 1 { "middle" } else { "last" });
    bench.compare("a transpose", &case, side, contenders);
}
