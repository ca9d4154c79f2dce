//! Files that don't fit the type or the grid, and ranks that disagree.

use super::samples::*;
use crate::common::same_error;
use mpi_derive_core::ErrorKind::{self, *};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{folder, numpy, on_ranks, site};

/// Each file is to be read as 6 atoms.
const MISFITS: &str = r"
def with_fields(name, fields):
    np.save(name, np.ones(6, fields))
def with_value(name, field, value):
    changed = atoms(6)
    changed[field].view(f'u{changed[field].itemsize}')[4] = value
    np.save(name, changed)
def with_header(name, text, version=1):
    size = len(text).to_bytes(2 * version, 'little')
    open(name + '.npy', 'wb').write(b'\x93NUMPY' + bytes([version, 0]) + size + text.encode())
def with_descr(name, descr, shape='(6,)'):
    with_header(name, f'''{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}''')
with_fields('missing', ATOM[:1] + ATOM[2:])
with_fields('extra', ATOM + [('mass', 'f4'), ('it\'s\n\x1b[2J`', 'u1')])
with_fields('renamed', [('ID', '<u4')] + ATOM[1:])
with_fields('signed', [('id', '<i4')] + ATOM[1:])
with_fields('single', ATOM[:1] + [('pos', '<f4', (3,))] + ATOM[2:])
with_fields('flat', ATOM[:1] + [('pos', '<f8', (2,))] + ATOM[2:])
with_fields('text', ATOM[:3] + [('symbol', '<U2')] + ATOM[4:])
with_fields('objects', ATOM[:4] + [('phase', 'O')])
with_fields('numbers', 'f8')
with_value('zero', 'id', 0)
with_value('two', 'is_fixed', 2)
with_value('surrogate', 'symbol', 0xd800)
with_value('plasma', 'phase', 3)
np.save('square', atoms(6).reshape(2, 3))
np.save('scalar', atoms(1)[0])
np.savez(open('archive.npy', 'wb'), atoms=atoms(6))
np.savetxt('table.npy', np.ones(6))
np.save('good', atoms(6))
good = open('good.npy', 'rb').read()
for name, data in [('empty', b''), ('stub', good[:3]), ('headless', good[:40]), ('short', good[:-1]), ('twice', good * 2),
        ('future', good[:6] + b'\x04' + good[7:]), ('vast header', b'\x93NUMPY\x02\x00\xff\xff\xff\xff')]:
    open(name + '.npy', 'wb').write(data)
descr = atoms(0).dtype.descr
with_descr('vast', descr, f'({2**50},)')
with_descr('past any file', descr, f'({2**62},)')
with_descr('overflow', descr, f'({2**32}, {2**32})')
with_descr('digits', descr, '(' + '9' * 5000 + ',)')
with_descr('axes', descr, '(' + '1,' * 5000 + ')')
with_descr('negative', descr, '(-6,)')
with_descr('padding', descr + [('', f'|V{2**40}')], '(0,)')
with_descr('repeated', descr + descr[:1])
with_descr('nested', '''[('a', ''' * 1000 + '''[]''' + ')]' * 1000)
with_descr('deep', '''[('a', ''' * 31 + '''[]''' + ')]' * 31)
with_descr('deep mistake', '''[('a', ''' * 31 + '''[1 2]''' + ')]' * 31)
with_descr('hidden', '''['\\N{', ''' + chr(34) + '''}', ''' + '[' * 100 + chr(34) + ']')
with_header('keyless', '{}')
with_header('code', '__import__(0)')
";

const CASES: [(&str, ErrorKind, &str); 39] = [
    ("missing", FileMismatch, "it lacks the field `pos`"),
    (
        "extra",
        FileMismatch,
        "it has the fields `it's\\n\\u{1b}[2J``, `mass`, which the type lacks or skips",
    ),
    (
        "renamed",
        FileMismatch,
        "it lacks the field `id`, and has the field `ID`",
    ),
    (
        "signed",
        FileMismatch,
        "its field `id` is '<i4', but must be '<u4'",
    ),
    (
        "single",
        FileMismatch,
        "its field `pos` is '<f4', but must be '<f8'",
    ),
    (
        "flat",
        FileMismatch,
        "`pos` is '<f8' with the shape [2], but must be '<f8' with the shape [3]",
    ),
    (
        "text",
        FileMismatch,
        "its field `symbol` is '<U2', but must be '<U1'",
    ),
    (
        "objects",
        FileMismatch,
        "its field `phase` is '|O', but must be '|u1'",
    ),
    (
        "numbers",
        FileMismatch,
        "its items are '<f8', but must be [('id', '<u4'), ",
    ),
    ("zero", InvalidFile, "the field `id` of its item [4] is 0"),
    (
        "two",
        InvalidFile,
        "the field `is_fixed` of its item [4] is 2, but must be 0 or 1",
    ),
    (
        "surrogate",
        InvalidFile,
        "the field `symbol` of its item [4] is 55296",
    ),
    (
        "plasma",
        InvalidFile,
        "the field `phase` of its item [4] is 3, but must be the discriminant",
    ),
    (
        "square",
        FileMismatch,
        "it has the shape [2, 3], but must have 1 axis",
    ),
    (
        "scalar",
        FileMismatch,
        "it has the shape [], but must have 1 axis",
    ),
    (
        "archive",
        InvalidFile,
        "a ZIP archive such as `np.savez` makes",
    ),
    ("table", InvalidFile, "it is no `.npy` file"),
    ("empty", InvalidFile, "it is empty"),
    ("stub", InvalidFile, "cut short within its header"),
    ("headless", InvalidFile, "cut short within its header"),
    (
        "short",
        InvalidFile,
        "it is cut short: it has 395 bytes, but its shape [6] needs 396",
    ),
    (
        "twice",
        InvalidFile,
        "it has 792 bytes, but its array of the shape [6] ends after 396",
    ),
    ("future", InvalidFile, "version 4.0 of the format"),
    (
        "vast header",
        InvalidFile,
        "claims 4294967295 bytes, and the limit is 65535",
    ),
    ("vast", InvalidFile, "it is cut short"),
    ("past any file", InvalidFile, "more than any file holds"),
    (
        "overflow",
        InvalidFile,
        "claims more items than any file holds",
    ),
    (
        "digits",
        InvalidFile,
        "claims more items than any file holds",
    ),
    ("axes", InvalidFile, "more than 64 axes"),
    ("negative", InvalidFile, "its header has '-'"),
    (
        "padding",
        InvalidFile,
        "bytes of padding, which is the limit",
    ),
    ("repeated", InvalidFile, "it has the field `id` twice"),
    ("nested", InvalidFile, "more than 64 brackets open at once"),
    // Without the check of the text, parsing these three would take years.
    ("deep", FileMismatch, "has the field `a`"),
    ("deep mistake", InvalidFile, "its header has '2'"),
    ("hidden", InvalidFile, "names a character by"),
    ("keyless", InvalidFile, "missing key 'fortran_order'"),
    ("code", InvalidFile, "is no Python dictionary"),
    ("absent", FileNotFound, "No such file"),
];

#[test]
fn a_file_that_does_not_fit_is_named_with_its_cause_and_changes_nothing() {
    numpy(&folder("misfits"), &format!("{ATOMS_IN_PYTHON}{MISFITS}"));
    on_ranks(&[1, 2], |world| {
        let grid = Grid::builder([6], [1]).build(world).unwrap();
        let mut field = vec![atom(50); grid.field_len()];
        for (name, kind, cause) in CASES {
            let path = folder("misfits").join(format!("{name}.npy"));
            let named = format!("can't read {path:?}: ");
            let result = world.read_npy::<Atom>(&path); // list
            same_error(
                world,
                result,
                kind,
                &[&site!("read_npy", "list"), &named, cause],
            );
            let result = grid.read_npy(world, &path, &mut field); // grid
            same_error(
                world,
                result,
                kind,
                &[&site!("Grid::read_npy", "grid"), &named, cause],
            );
            assert!(field.iter().all(|cell| *cell == atom(50)), "{name}");
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Equivalence)]
struct Outer {
    inner: [(u8, [bool; 40]); 2],
}

#[test]
fn an_invalid_value_is_named_by_its_cell_and_its_nested_field() {
    let script = "
cells = np.zeros((5, 30), [('inner', [('f0', 'u1'), ('f1', '?', (40,))], (2,))])
cells['inner']['f1'].view('u1')[3, 21, 1, 39] = 255
np.save('C', cells)
np.save('F', np.asfortranarray(cells.view('V82')).view(cells.dtype))
np.save('points', np.zeros((5, 30, 2)))
";
    numpy(&folder("nested"), script);
    on_ranks(&[1, 4], |world| {
        let (here, before) = (
            folder("nested"),
            Outer {
                inner: [(1, [true; 40]); 2],
            },
        );
        let grid = Grid::builder([5, 30], [1, 0]).build(world).unwrap();
        let mut field = vec![before; grid.field_len()];
        for name in ["C.npy", "F.npy"] {
            let result = grid.read_npy(world, here.join(name), &mut field);
            same_error(
                world,
                result,
                InvalidFile,
                &["the field `inner.f1` of its item [3, 21] is 255"],
            );
        }
        assert!(field.iter().all(|cell| *cell == before));

        let turned = Grid::builder([30, 5], [0, 0]).build(world).unwrap();
        let result = turned.read_npy(
            world,
            here.join("C.npy"),
            &mut vec![before; turned.field_len()],
        );
        same_error(
            world,
            result,
            FileMismatch,
            &["the shape [5, 30], but the grid has the cells [30, 5]"],
        );
        let result = grid.read_npy(
            world,
            here.join("points.npy"),
            &mut vec![[0.0; 3]; grid.field_len()],
        );
        same_error(
            world,
            result,
            FileMismatch,
            &["[5, 30, 2], but must have 2 axes, followed by an item's own shape [3]"],
        );
    });
}

#[test]
fn ranks_that_disagree_write_nothing() {
    folder("disagree");
    on_ranks(&[3], |world| {
        let (here, is_last) = (folder("disagree"), world.rank() == 2);
        let (path, own) = (
            here.join("a.npy"),
            here.join(if is_last { "b.npy" } else { "a.npy" }),
        );
        let paths = format!(
            "rank 2 passes the path {:?}, but rank 0 passes {path:?}",
            here.join("b.npy")
        );
        same_error(
            world,
            world.write_npy(&own, &[1.0]),
            PathMismatch,
            &[&paths],
        );
        same_error(world, world.read_npy::<f64>(&own), PathMismatch, &[&paths]);
        let grid = Grid::builder([3], [0]).build(world).unwrap();
        same_error(
            world,
            grid.write_npy(world, &own, &[1.0]),
            PathMismatch,
            &[&paths],
        );
        same_error(
            world,
            grid.read_npy(world, &own, &mut [1.0]),
            PathMismatch,
            &[&paths],
        );

        let result = match is_last {
            true => world.write_npy(&path, &[1_u8]),
            false => world.write_npy(&path, &[1_i8]),
        };
        same_error(world, result, TypeMismatch, &["`u8` (rank 2)"]);
        let result = match is_last {
            true => world.read_npy::<u8>(&path).map(drop),
            false => world.write_npy(&path, &[1_u8]),
        };
        same_error(world, result, MethodMismatch, &["`read_npy` (rank 2)"]);
        let mut field = vec![1.0; 1 + usize::from(is_last)];
        same_error(
            world,
            grid.write_npy(world, &path, &field),
            LengthMismatch,
            &["rank 2 passes a field of 2"],
        );
        same_error(
            world,
            grid.read_npy(world, &path, &mut field),
            LengthMismatch,
            &["rank 2 passes a field of 2"],
        );
        let other = grid.staggered([is_last]);
        let result = other.write_npy(world, &path, &vec![1.0; other.field_len()]);
        same_error(
            world,
            result,
            GridMismatch,
            &["the ranks disagree on the grid's"],
        );
        assert!(listing(world, &here).is_empty());
    });
}

#[test]
fn a_type_past_the_headers_limits_is_refused_when_it_is_written() {
    type Dozen<T> = (T, T, T, T, T, T, T, T, T, T, T, T);
    type Eight<T> = ((((((((T,),),),),),),),);
    folder("too_long");
    on_ranks(&[2], |world| {
        let path = folder("too_long").join("a.npy");
        let result = world.write_npy::<Dozen<Dozen<Dozen<(u8, u8, u8)>>>>(&path, &[]);
        same_error(
            world,
            result,
            Unsupported,
            &["listing the type's fields takes", "the limit is 65023"],
        );
        let result = world.write_npy::<Eight<Eight<Eight<Eight<u8>>>>>(&path, &[]);
        same_error(world, result, Unsupported, &["more than 64 brackets"]);
        assert!(listing(world, &folder("too_long")).is_empty());
    });
}
