//! Seeded damage to a file. Each result is an error, or else the array that NumPy reads from the same bytes.

use super::samples::*;
use fastrand::Rng;
use mpi_derive_core::ErrorKind;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, folder, numpy, on_ranks};
use std::fs;

const FILES: usize = 1500;

fn damaged(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    const SYNTAX: &[u8] = b"()[]{}'\",:\\ \n<>|0129-.LVUfTF\xff";
    for _ in 0..rng.usize(1..3) {
        let (at, other) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
        match rng.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, rng.u8(..)),
            2 => bytes.swap(at, other),
            3 | 4 => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = SYNTAX[rng.usize(..SYNTAX.len())],
        }
    }
    bytes
}

#[test]
fn is_refused_or_read_as_numpy_reads_it() {
    let here = folder("damage");
    numpy(
        &here,
        &format!("{ATOMS_IN_PYTHON}save_forms('good', atoms(4).reshape(2, 2))"),
    );
    let mut rng = Rng::with_seed(43);
    for number in (0..FILES).filter(|_| !Job::is_rank()) {
        let good = fs::read(here.join(format!("good.{}.npy", number % 4))).unwrap();
        fs::write(here.join(format!("{number}.npy")), damaged(good, &mut rng)).unwrap();
    }

    on_ranks(&[2], |world| {
        let grid = Grid::builder([2, 2], [0, 0])
            .ranks([1, 2])
            .build(world)
            .unwrap();
        for number in 0..FILES {
            let (path, mut field) = (
                folder("damage").join(format!("{number}.npy")),
                [atom(50); 2],
            );
            match grid.read_npy(world, &path, &mut field) {
                Ok(()) => grid
                    .write_npy(world, path.with_extension("read"), &field)
                    .unwrap(),
                Err(error) => {
                    assert!(
                        matches!(
                            error.kind(),
                            ErrorKind::InvalidFile | ErrorKind::FileMismatch
                        ),
                        "{error}"
                    );
                    assert!(!error.to_string().contains(char::is_control), "{error:?}");
                    assert_eq!(field, [atom(50); 2]);
                }
            }
        }
    });

    let script = "
import glob
read = glob.glob('*.read')
assert 100 < len(read) < 700, len(read)
for name in read:
    damaged = open(name.replace('.read', '.npy'), 'rb')
    try:
        expected = np.load(damaged)
    except Exception:
        # NumPy minds some harmless damage to the text, so the data are read by the good header.
        good = np.load(f'good.{int(name[:-5]) % 4}.npy')
        damaged.seek(-good.nbytes, 2)
        expected = np.frombuffer(damaged.read(), good.dtype).reshape(2, 2, order='F' if np.isfortran(good) else 'C')
    in_our_form = np.zeros((2, 2), ATOM)
    copy_by_name(in_our_form, expected)
    assert np.load(name).tobytes() == in_our_form.tobytes(), name
";
    numpy(&here, &format!("{ATOMS_IN_PYTHON}{script}"));
}
