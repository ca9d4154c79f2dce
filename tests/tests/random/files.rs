//! The random structs in files, against NumPy in both directions.

use super::*;
use mpi_derive_tests::{folder, numpy};
use std::fs;
use std::path::{Path, PathBuf};

const CELLS: [usize; 2] = [3, 5];
const TOTAL: usize = CELLS[0] * CELLS[1];

/// What a file must hold of a type, written out with no use of the library.
trait Stored: Model {
    /// A Python expression for `np.dtype`. `None` if the type stores nothing.
    fn dtype() -> Option<String>;

    fn append_to(self, bytes: &mut Vec<u8>);
}

macro_rules! scalars {
    ($($ty:ty => $dtype:literal),+) => {$(
        impl Stored for $ty {
            fn dtype() -> Option<String> { Some($dtype.to_owned()) }

            fn append_to(self, bytes: &mut Vec<u8>) { bytes.extend(self.to_le_bytes()) }
        }
    )+};
}

scalars!(u8 => "'u1'", i16 => "'<i2'", i32 => "'<i4'", u64 => "'<u8'", f32 => "'<f4'", f64 => "'<f8'");
scalars!(i128 => "[('low', '<u8'), ('high', '<i8')]");

impl Stored for bool {
    fn dtype() -> Option<String> {
        Some("'?'".to_owned())
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.push(self.into());
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn dtype() -> Option<String> {
        Some(format!("array_of({}, {N})", T::dtype()?))
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        self.into_iter()
            .for_each(|element| element.append_to(bytes));
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn dtype() -> Option<String> {
        record(&[("f0", A::dtype()), ("f1", B::dtype())])
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        self.0.append_to(bytes);
        self.1.append_to(bytes);
    }
}

fn record(fields: &[(&str, Option<String>)]) -> Option<String> {
    let stored = fields
        .iter()
        .filter_map(|(name, dtype)| Some(format!("('{name}', {}), ", dtype.as_ref()?)));
    Some(String::from_iter(stored))
        .filter(|list| !list.is_empty())
        .map(|list| format!("[{list}]"))
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Write the file, and beside it the dtype and the bytes that it must have.
    Write,
    /// Read the four forms in which NumPy has saved it again.
    Read,
}

type Check = fn(&SimpleCommunicator, &Grid<2>, Stage, &Path);

macro_rules! records {
    ($($name:ident by $check:ident: $(($label:literal, $member:tt: $ty:ty),)*;)+) => {
        $(impl Stored for $name {
            fn dtype() -> Option<String> { record(&[$(($label, <$ty>::dtype())),*]) }

            fn append_to(self, _bytes: &mut Vec<u8>) { $(self.$member.append_to(_bytes);)* }
        })+

        const CHECKS: &[Check] = &[$($check::<$name>),+];
    };
}

include!(concat!(env!("OUT_DIR"), "/random_records.rs"));

fn value<T: Model>(number: usize) -> T {
    T::random(&mut Rng::with_seed(number as u64))
}

fn describe<T: Stored>(world: &SimpleCommunicator, stem: &Path) {
    let mut bytes = Vec::new();
    (0..TOTAL).for_each(|number| value::<T>(number).append_to(&mut bytes));
    if world.rank() == 0 {
        fs::write(
            stem.with_extension("dtype"),
            T::dtype().unwrap_or("[]".to_owned()),
        )
        .unwrap();
        fs::write(stem.with_extension("bytes"), bytes).unwrap();
    }
}

fn forms(stem: &Path) -> [PathBuf; 4] {
    [0, 1, 2, 3].map(|form| stem.with_extension(format!("{form}.npy")))
}

fn check_list<T: Stored + Whole>(
    world: &SimpleCommunicator,
    _: &Grid<2>,
    stage: Stage,
    stem: &Path,
) {
    let own = Vec::from_iter(
        Offsets::even(TOTAL, world.size())
            .range(world.rank())
            .map(value::<T>),
    );
    if stage == Stage::Write {
        describe::<T>(world, stem);
        return world.write_npy(stem.with_extension("npy"), &own).unwrap();
    }
    for path in forms(stem) {
        assert_eq!(world.read_npy(&path).as_ref(), Ok(&own), "{path:?}");
    }
}

/// For a type that skips a field.
fn check_field<T: Stored + Wire>(
    world: &SimpleCommunicator,
    grid: &Grid<2>,
    stage: Stage,
    stem: &Path,
) {
    let before = value::<T>(TOTAL);
    let mut saved = vec![before; grid.field_len()];
    (grid.owned()).for_each(|(index, [row, column])| saved[index] = value(row * CELLS[1] + column));
    if stage == Stage::Write {
        describe::<T>(world, stem);
        return grid
            .write_npy(world, stem.with_extension("npy"), &saved)
            .unwrap();
    }
    for path in forms(stem) {
        let mut field = vec![before; grid.field_len()];
        grid.read_npy(world, &path, &mut field).unwrap();
        assert!(
            field
                .into_iter()
                .eq(saved.iter().map(|cell| before.received(*cell))),
            "{path:?}"
        );
    }
}

fn check_all(world: &SimpleCommunicator, stage: Stage) {
    let grid = Grid::builder(CELLS, [1, 1])
        .ranks([1, 0])
        .build(world)
        .unwrap();
    for (number, check) in CHECKS.iter().enumerate() {
        check(
            world,
            &grid,
            stage,
            &folder("random").join(number.to_string()),
        );
    }
}

#[test]
fn are_saved_as_numpy_expects_and_read_as_numpy_saves_them() {
    let here = folder("random");
    on_ranks(&[2], |world| check_all(world, Stage::Write));
    let script = "
def array_of(element, len):
    element = np.dtype(element)
    return np.dtype((element.base, (len, *element.shape)))
for number in range(250):
    saved = np.load(f'{number}.npy')
    assert saved.dtype == np.dtype(eval(open(f'{number}.dtype').read())), number
    assert saved.shape in [(15,), (3, 5)] and saved.tobytes() == open(f'{number}.bytes', 'rb').read(), number
    save_forms(number, saved)
";
    numpy(&here, script);
    on_ranks(&[1, 2], |world| check_all(world, Stage::Read));
}
