//! Lists and grids on any number of ranks, against the bytes of a serial array.

use super::samples::*;
use crate::grid::model::Model;
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, folder, numpy, on_ranks};
use std::fmt::Debug;
use std::path::Path;
use std::{array, fs};

#[test]
fn a_list_has_the_same_bytes_on_1_to_7_ranks_of_which_some_are_empty() {
    let here = folder("lists");
    on_ranks(&[1, 2, 3, 4, 5, 6, 7], |world| {
        let mut rng = Rng::with_seed(world.size() as u64);
        // Each file replaces a longer one.
        for total in [1000, 3, 0] {
            let mut cuts = Vec::from_iter((1..world.size()).map(|_| rng.usize(..=3) * total / 3));
            cuts.extend([0, total]);
            cuts.sort();
            let own = cuts[world.rank() as usize]..cuts[world.rank() as usize + 1];
            let path = folder("lists").join("list.npy");
            world
                .write_npy(&path, &Vec::from_iter(own.map(atom)))
                .unwrap();
            assert_eq!(world.read_npy(&path), Ok(share(world, total, atom)));
            let copy = path.with_file_name(format!("{total} on {}.npy", world.size()));
            on_first_rank(world, || _ = fs::copy(&path, copy).unwrap());
        }
    });
    let script = "
for total in [1000, 3, 0]:
    assert len({open(f'{total} on {ranks}.npy', 'rb').read() for ranks in range(1, 8)}) == 1
    saved = np.load(f'{total} on 7.npy')
    assert saved.dtype == ATOM and saved.shape == (total,) and (saved == atoms(total)).all()
";
    numpy(&here, &format!("{ATOMS_IN_PYTHON}{script}"));
}

/// Writes a field of one seeded grid, compares the file's end with each cell's `bytes`, and reads it on another grid.
fn saves<T: Wire + Clone + PartialEq, const D: usize>(
    comm: &SimpleCommunicator,
    (path, rng): (&Path, &mut Rng),
    cells: [usize; D],
    (of, bytes): (impl Fn(usize) -> T, impl Fn(usize) -> Vec<u8>),
) {
    let [grid, other] = [0, 1].map(|_| {
        Model::draw(comm, rng, cells, 1)
            .staggered(array::from_fn(|axis| axis == 2))
            .grid
    });
    let other = if grid.cells() == other.cells() {
        other
    } else {
        grid.clone()
    };
    let total = grid.cells().iter().product();
    grid.write_npy(comm, path, &field_of(&grid, of(total), &of))
        .unwrap();
    on_first_rank(comm, || {
        let (file, records) = (
            fs::read(path).unwrap(),
            Vec::from_iter((0..total).map(bytes)).concat(),
        );
        let header_len = 10 + usize::from(u16::from_le_bytes([file[8], file[9]]));
        assert!(file[header_len..] == records, "{grid:?}");
    });
    let mut field = vec![of(total + 1); other.field_len()];
    other.read_npy(comm, path, &mut field).unwrap();
    assert!(field == field_of(&other, of(total + 1), &of), "{other:?}");
}

/// Saves a field of `u64`, whose records are the same as its bytes in memory.
fn saves_numbers<const D: usize>(
    comm: &SimpleCommunicator,
    path: &Path,
    rng: &mut Rng,
    cells: [usize; D],
) {
    let bytes = |number: usize| (number as u64).to_le_bytes().to_vec();
    saves(comm, (path, rng), cells, (|number| number as u64, bytes));
}

#[derive(Clone, PartialEq, Equivalence)]
struct Partial<const N: usize> {
    is_odd: bool,
    #[mpi(skip)]
    note: Box<u8>,
    numbers: [u32; N],
}

fn saves_structs<const N: usize, const D: usize>(
    comm: &SimpleCommunicator,
    path: &Path,
    rng: &mut Rng,
    cells: [usize; D],
) {
    let of = |number: usize| Partial {
        is_odd: number % 2 == 1,
        note: Box::new(comm.rank() as u8),
        numbers: [number as u32; N],
    };
    let bytes = |number: usize| {
        [
            vec![number as u8 % 2],
            (number as u32).to_le_bytes().repeat(N),
        ]
        .concat()
    };
    saves(comm, (path, rng), cells, (of, bytes));
}

/// A small grid of 1 to 3 axes, with numbers or with structs.
pub fn saves_a_grid(comm: &SimpleCommunicator, path: &Path, rng: &mut Rng) {
    let [x, y, z] = [0; 3].map(|_| [rng.usize(..4), rng.usize(1..25)][rng.usize(..4).min(1)]);
    match rng.u8(..5) {
        0 => saves_structs::<2, 1>(comm, path, rng, [x]),
        1 => saves_numbers(comm, path, rng, [x, y]),
        2 => saves_structs::<2, 2>(comm, path, rng, [x, y]),
        3 => saves_numbers(comm, path, rng, [x, y, z]),
        _ => saves_structs::<2, 3>(comm, path, rng, [x, y, z]),
    }
}

#[test]
fn a_field_has_the_bytes_of_the_serial_array_and_is_read_on_any_grid() {
    folder("fields");
    on_ranks(&RANK_COUNTS, |world| {
        let (path, mut rng) = (
            folder("fields").join("field.npy"),
            Rng::with_seed(world.size() as u64),
        );
        for _ in 0..if world.size() > 2 { 6 } else { 40 } {
            saves_a_grid(world, &path, &mut rng);
        }
        assert_eq!(listing(world, &folder("fields")), ["field.npy"]);
    });
}

#[test]
fn a_field_that_takes_many_rounds_has_the_bytes_of_the_serial_array() {
    folder("rounds");
    on_ranks(&[2, 4, 6], |world| {
        let (path, mut rng) = (
            folder("rounds").join("field.npy"),
            Rng::with_seed(world.size() as u64),
        );
        // A tile has 32 of these cells, which is several planes, several rows or a part of a row.
        for cells in [[40, 2, 3], [3, 9, 7], [1, 2, 100]] {
            saves_structs::<16_000, 3>(world, &path, &mut rng, cells);
        }
        saves_numbers(world, &path, &mut rng, [3, 200_000]);
    });
}

fn reads<T: Wire + Clone + PartialEq + Debug, const D: usize>(
    world: &SimpleCommunicator,
    name: &str,
    cells: [usize; D],
    of: impl Fn(usize) -> T,
) {
    let mut rng = Rng::with_seed(world.size() as u64);
    for form in 0..4 {
        let grid = Model::draw(world, &mut rng, cells, 2).grid;
        let mut field = vec![of(77); grid.field_len()];
        let path = folder("forms").join(format!("{name}.{form}.npy"));
        grid.read_npy(world, path, &mut field).unwrap();
        assert!(
            field == field_of(&grid, of(77), &of),
            "form {form} of {name} on {grid:?}"
        );
    }
}

#[test]
fn numpys_arrays_are_read_in_either_order_and_with_an_items_own_axes() {
    let script = "
save_forms('atoms', atoms(5 * 6 * 20).reshape(5, 6, 20))
save_forms('long', np.arange(900 * 700.0).reshape(900, 700))
save_forms('tensors', np.arange(4 * 5 * 2 * 3, dtype='i2').reshape(4, 5, 2, 3))
save_forms('points', np.arange(11 * 3, dtype='f4').reshape(11, 3))
assert np.isfortran(np.load('points.1.npy'))
";
    let here = folder("forms");
    numpy(&here, &format!("{ATOMS_IN_PYTHON}{script}"));
    on_ranks(&[1, 2, 6], |world| {
        reads(world, "atoms", [5, 6, 20], atom);
        reads(world, "long", [900, 700], |number| number as f64);
        let element =
            |number: usize, row: usize, column: usize| (6 * number + 3 * row + column) as i16;
        reads(world, "tensors", [4, 5], |number| {
            [0, 1].map(|row| [0, 1, 2].map(|column| element(number, row, column)))
        });
        reads(world, "tensors", [4, 5], |number| {
            nalgebra::Matrix2x3::from_fn(|row, column| element(number, row, column))
        });
        let points = share(world, 11, |number| {
            [0, 1, 2].map(|axis| (3 * number + axis) as f32)
        });
        for form in 0..4 {
            let path = folder("forms").join(format!("points.{form}.npy"));
            assert_eq!(world.read_npy(path).as_ref(), Ok(&points));
        }
        world
            .write_npy(folder("forms").join("ours.npy"), &points)
            .unwrap();
    });
    numpy(
        &here,
        "assert np.array_equal(np.load('ours.npy'), np.load('points.0.npy'))",
    );
}

#[test]
fn items_of_no_bytes_are_only_counted() {
    folder("empty_items");
    on_ranks(&[2], |world| {
        let path = folder("empty_items").join("units.npy");
        world.write_npy(&path, &[(); 1 << 60]).unwrap();
        assert_eq!(world.read_npy::<()>(&path).unwrap().len(), 1 << 60);
    });
}
