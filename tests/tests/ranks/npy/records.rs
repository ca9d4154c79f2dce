//! Each type's record, as NumPy sees it, and the files of earlier releases.

use super::samples::*;
use half::{bf16, f16};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{folder, numpy, on_ranks};
use nalgebra::{Isometry3, Matrix2x3, Point2, Quaternion, Vector3};
use num_complex::Complex;
use std::fs;
use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};
use std::ops::Range;
use std::path::PathBuf;
use uom::si::f64::Length;
use uom::si::length::kilometer;

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
enum Negative {
    Down = -2,
    Flat,
    Up = 200,
}

/// An enum whose bytes are mostly padding.
#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
#[repr(align(16))]
enum Aligned {
    A,
    B(),
    C {},
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
#[repr(u64)]
enum Wide {
    Low = 3,
    High = u64::MAX,
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
#[repr(C)]
enum AsInC {
    No,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
enum Only {
    One = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
#[repr(C, packed)]
struct Packed(u8, Wide, Negative);

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
#[mpi(bytes)]
struct SentWithPadding {
    x: f64,
    n: i8,
}

/// The stored file `everything.npy` has this type, so it must stay as it is.
#[derive(Clone, Debug, PartialEq, Equivalence)]
struct Everything {
    signed: (i8, i16, i32, i64, isize),
    unsigned: (u8, u16, u32, u64, usize),
    floats: (f32, f64, f16, bf16),
    wide: (i128, u128, NonZero<i128>),
    r#type: char,
    größe: [[bool; 3]; 2],
    温度: NonZero<i16>,
    enums: (Negative, Aligned, Wide, AsInC, Only),
    packed: [Packed; 2],
    bytes: SentWithPadding,
    range: Range<Wrapping<u16>>,
    marker: PhantomData<String>,
    nothing: (),
    none: [f32; 0],
    #[mpi(pod)]
    pod: glam::U8Vec3,
    complex: (Complex<f32>, Complex<f64>, Complex<i16>),
    vector: Vector3<f32>,
    matrix: Matrix2x3<i32>,
    geometry: (Point2<f64>, Quaternion<f64>, Isometry3<f64>),
    length: Length,
    reducers: (Sum<u8>, ArgMax<f32, u8>, Moments, ExactSum),
}

fn everything(index: usize) -> Everything {
    let (n, x) = (index as u8, index as f64);
    Everything {
        signed: (-1 - n as i8, -300, -70_000, i64::MIN, -5),
        unsigned: (n, 300, 70_000, u64::MAX, 5),
        floats: (0.5, x / 3.0, f16::from_f32(1.5), bf16::from_f32(2.0)),
        wide: (
            -2 - i128::from(n),
            5 << 64 | 6,
            NonZero::new(1 << 64).unwrap(),
        ),
        r#type: ['\0', '\'', '🦀'][index % 3],
        größe: [[true, false, n == 1], [false, false, true]],
        温度: NonZero::new(-256).unwrap(),
        enums: (
            [Negative::Down, Negative::Flat, Negative::Up][index % 3],
            [Aligned::A, Aligned::B(), Aligned::C {}][index % 3],
            Wide::High,
            [AsInC::No, AsInC::Yes][index % 2],
            Only::One,
        ),
        packed: [
            Packed(n, Wide::Low, Negative::Up),
            Packed(8, Wide::High, Negative::Down),
        ],
        bytes: SentWithPadding { x, n: -3 },
        range: Wrapping(2)..Wrapping(700),
        marker: PhantomData,
        nothing: (),
        none: [],
        pod: glam::U8Vec3::new(1, 2, n),
        complex: (
            Complex::new(1.0, -2.0),
            Complex::new(x, 4.0),
            Complex::new(5, 6),
        ),
        vector: Vector3::new(1.0, 2.0, 3.0),
        matrix: Matrix2x3::new(11, 12, 13, 21, 22, 23),
        geometry: (
            Point2::new(1.0, 2.0),
            Quaternion::new(4.0, 1.0, 2.0, 3.0),
            Isometry3::translation(7.0, 8.0, 9.0),
        ),
        length: Length::new::<kilometer>(2.0),
        reducers: (
            Sum(n),
            ArgMax {
                value: 1.5,
                index: n,
            },
            [1.0, 3.0].into_iter().collect(),
            [1e100, x, -1e100].into_iter().sum(),
        ),
    }
}

const EVERYTHING_IN_PYTHON: &str = r"
def of(*types):
    return [(f'f{index}', *(it if type(it) is tuple else (it,))) for index, it in enumerate(types)]
I128, U128 = [('low', '<u8'), ('high', '<i8')], [('low', '<u8'), ('high', '<u8')]
MOMENTS = [('count', '<u8')] + [(name, '<f8') for name in ['origin', 'mean_from_origin', 'squares', 'min', 'max']]
a = np.load('everything.npy')
assert a.shape == (3,) and a.dtype == np.dtype([
    ('signed', of('i1', '<i2', '<i4', '<i8', '<i8')),
    ('unsigned', of('u1', '<u2', '<u4', '<u8', '<u8')),
    ('floats', of('<f4', '<f8', '<f2', 'V2')),
    ('wide', of(I128, U128, I128)),
    ('type', '<U1'),
    ('größe', '?', (2, 3)),
    ('温度', '<i2'),
    ('enums', of('<i2', 'u1', '<u8', '<i4', 'u1')),
    ('packed', of('u1', '<u8', '<i2'), (2,)),
    ('bytes', [('x', '<f8'), ('n', 'i1')]),
    ('range', [('start', '<u2'), ('end', '<u2')]),
    ('none', '<f4', (0,)),
    ('pod', 'V3'),
    ('complex', of('<c8', '<c16', ('<i2', (2,)))),
    ('vector', '<f4', (3,)),
    ('matrix', '<i4', (2, 3)),
    ('geometry', of(('<f8', (2,)), ('<f8', (4,)), [('rotation', '<f8', (4,)), ('translation', '<f8', (3,))])),
    ('length', '<f8'),
    ('reducers', of(of('u1'), [('value', '<f4'), ('index', 'u1')], MOMENTS,
        [('limbs', '<i8', (4, 17)), ('terms', '<u4'), ('special', '<u4')])),
]), a.dtype
b = a[2]
assert b['signed'].item() == (-3, -300, -70000, -2**63, -5) and b['unsigned'].item() == (2, 300, 70000, 2**64 - 1, 5)
assert b['floats'].item() == (0.5, 2 / 3, 1.5, b'\x00\x40')
assert [high * 2**64 + low for low, high in b['wide'].item()] == [-4, 5 * 2**64 + 6, 2**64]
assert a['type'].tolist() == ['', '\'', '🦀'] and a['größe'][1].tolist() == [[1, 0, 1], [0, 0, 1]] and b['温度'] == -256
assert a['enums'].tolist() == [(-2, 0, 2**64 - 1, 0, 9), (-1, 1, 2**64 - 1, 1, 9), (200, 2, 2**64 - 1, 0, 9)]
assert b['packed'].tolist() == [(2, 3, 200), (8, 2**64 - 1, -2)] and b['bytes'].item() == (2, -3)
assert b['range'].item() == (2, 700) and bytes(b['pod']) == b'\x01\x02\x02' and b['length'] == 2000
assert b['complex'].item()[:2] == (1 - 2j, 2 + 4j) and b['complex']['f2'].tolist() == [5, 6]
assert b['vector'].tolist() == [1, 2, 3] and b['matrix'].tolist() == [[11, 12, 13], [21, 22, 23]]
assert b['geometry']['f1'].tolist() == [1, 2, 3, 4] and b['geometry']['f2']['translation'].tolist() == [7, 8, 9]
assert b['reducers']['f2'].item() == (2, 2, 0, 2, 1, 3)
limbs = b['reducers']['f3']['limbs'].ravel().tolist()
assert sum(limb << 32 * place for place, limb in enumerate(limbs)) == 2 * 2**1074
save_forms('everything', a)
";

pub fn saves_everything(world: &mpi::topology::SimpleCommunicator, path: &std::path::Path) {
    let items = share(world, 3, everything);
    world.write_npy(path, &items).unwrap();
    assert_eq!(world.read_npy(path), Ok(items));
}

#[test]
fn numpy_sees_each_type_as_the_manual_says_and_we_read_all_its_forms() {
    let here = folder("records");
    on_ranks(&[2], |world| {
        saves_everything(world, &folder("records").join("everything.npy"))
    });
    numpy(&here, EVERYTHING_IN_PYTHON);
    on_ranks(&[2], |world| {
        for form in 0..4 {
            let path = folder("records").join(format!("everything.{form}.npy"));
            assert_eq!(world.read_npy(path), Ok(share(world, 3, everything)));
        }
    });
}

#[derive(Clone, Debug, PartialEq, Equivalence)]
struct InLatin1 {
    größe: u8,
}

#[test]
fn names_in_latin_1_and_headers_of_python_2_are_read() {
    let script = r"
np.save('latin.npy', np.array([(1,)], [('größe', 'u1')]))
assert open('latin.npy', 'rb').read()[6] == 1 and b'gr\xf6\xdfe' in open('latin.npy', 'rb').read()
np.save('old.npy', np.arange(3.0))
old = open('old.npy', 'rb').read().replace(b'(3,), } ', b'(3L,), }')
open('old.npy', 'wb').write(old)
assert b'3L' in old and np.load('old.npy').tolist() == [0, 1, 2]
";
    numpy(&folder("older_forms"), script);
    on_ranks(&[1], |world| {
        let here = folder("older_forms");
        assert_eq!(
            world.read_npy(here.join("latin.npy")),
            Ok(vec![InLatin1 { größe: 1 }])
        );
        assert_eq!(
            world.read_npy(here.join("old.npy")),
            Ok(vec![0.0, 1.0, 2.0])
        );
    });
}

#[derive(Clone, Debug, PartialEq, Equivalence)]
struct Cell {
    heat: f32,
    #[mpi(skip)]
    note: String,
    phase: Phase,
}

fn stored(name: &str) -> PathBuf {
    PathBuf::from(format!(
        "{}/stored/0.3/{name}.npy",
        env!("CARGO_MANIFEST_DIR")
    ))
}

/// Never write the files in `tests/stored/` anew: they stand for the files that users have.
#[test]
fn the_files_of_release_0_3_are_read_and_still_written_alike() {
    folder("stored");
    on_ranks(&[1, 3], |world| {
        let again = folder("stored").join("again.npy");
        let is_as_stored =
            |name: &str| fs::read(&again).unwrap() == fs::read(stored(name)).unwrap();
        let (items, atoms) = (share(world, 3, everything), share(world, 5, atom));
        world.write_npy(&again, &items).unwrap();
        assert!(is_as_stored("everything"));
        assert_eq!(world.read_npy(stored("everything")), Ok(items));
        world.write_npy(&again, &atoms).unwrap();
        assert!(is_as_stored("atoms"));
        assert_eq!(world.read_npy(stored("atoms")), Ok(atoms));

        let grid = Grid::builder([3, 4], [1, 1]).build(world).unwrap();
        let cell = |number: usize| Cell {
            heat: number as f32 / 4.0,
            note: "stays".to_owned(),
            phase: atom(number).phase,
        };
        let (expected, mut field) = (
            field_of(&grid, cell(99), cell),
            vec![cell(99); grid.field_len()],
        );
        grid.write_npy(world, &again, &expected).unwrap();
        assert!(is_as_stored("field"));
        grid.read_npy(world, stored("field"), &mut field).unwrap();
        assert_eq!(field, expected);
    });
}
