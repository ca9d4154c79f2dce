//! Writing and reading `.npy` files, against the same bytes through plain MPI-IO.

use crate::timing::Bench;
use mpi_derive_core::prelude::*;
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_longlong, c_void};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::{array, fs};

const REPLACING: &str = "writing over an older file";

/// 32 bytes, which are the same in memory and in a file.
#[derive(Clone, PartialEq, Equivalence)]
#[repr(C)]
struct Atom {
    id: u64,
    pos: [f64; 3],
}

/// 32 bytes in memory and 30 in a file, of which the `bool` and the enum must be checked.
#[derive(Clone, PartialEq, Equivalence)]
struct Ion {
    id: u32,
    is_fixed: bool,
    pos: [f64; 3],
    element: Element,
}

#[derive(Clone, Copy, PartialEq, Equivalence)]
enum Element {
    Sodium,
    Chlorine,
}

/// One way to write a file and to read it back.
struct Way<'a> {
    name: &'a str,
    write: &'a dyn Fn(&Path),
    read: &'a dyn Fn(&Path),
}

/// The files go into `folder`. Each case has two sizes, of which the larger has ten times the items.
pub fn run(bench: &Bench, folder: &Path) {
    let pos = |id: usize| [id as f64, 0.5, -1.0];
    for len in [1_000_000, 10_000_000] {
        let atom = |id: usize| Atom {
            id: id as u64,
            pos: pos(id),
        };
        list(bench, folder, ("plain items", len), 32, atom);
        let ion = |id: usize| Ion {
            id: id as u32,
            is_fixed: id.is_multiple_of(3),
            pos: pos(id),
            element: [Element::Sodium, Element::Chlorine][id % 2],
        };
        list(
            bench,
            folder,
            ("items with padding, a bool and an enum", len),
            30,
            ion,
        );
    }
    for side in [119, 256] {
        field(bench, folder, side, 0);
        field(bench, folder, side, 2);
    }
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_encoded_bytes()).expect("a path has no 0")
}

/// Has the peer write or read the `bytes`, from `offset` on.
fn in_one_piece(bench: &Bench, path: &Path, is_write: bool, bytes: &mut [u8], offset: usize) {
    type Peer = unsafe extern "C" fn(*const c_char, bool, *mut c_void, c_int, c_longlong);
    // SAFETY: this is the peer's type.
    let peer = unsafe { bench.peer::<Peer>("file_in_one_piece") }.expect("the peers have it");
    let (path, len) = (c_path(path), bytes.len() as c_int);
    // SAFETY: the path ends in a 0, and the buffer has `len` bytes.
    unsafe {
        peer(
            path.as_ptr(),
            is_write,
            bytes.as_mut_ptr().cast(),
            len,
            offset as c_longlong,
        )
    }
}

fn list<T: Whole + PartialEq>(
    bench: &Bench,
    folder: &Path,
    (case, len): (&str, usize),
    record_size: usize,
    of: impl Fn(usize) -> T,
) {
    let world = bench.world;
    let share = Offsets::even(len, world.size()).range(world.rank());
    let (items, offset) = (
        Vec::from_iter(share.clone().map(of)),
        share.start * record_size,
    );
    let bytes = RefCell::new(vec![1; share.len() * record_size]);
    let ours = Way {
        name: "ours",
        write: &|path| world.write_npy(path, &items).unwrap(),
        read: &|path| drop(black_box(world.read_npy::<T>(path).unwrap())),
    };
    let plain = Way {
        name: "one piece",
        write: &|path| in_one_piece(bench, path, true, &mut bytes.borrow_mut(), offset),
        // Like ours, it reads into a new vector.
        read: &|path| {
            in_one_piece(
                bench,
                path,
                false,
                &mut vec![0; share.len() * record_size],
                offset,
            )
        },
    };
    let check = |path: &Path| assert!(world.read_npy::<T>(path).unwrap() == items);
    compare(bench, folder, (case, len), &[ours, plain], check);
}

/// A cube of doubles with one ghost on each side, whose ranks lie along the axis `cut`.
fn field(bench: &Bench, folder: &Path, side: usize, cut: usize) {
    let world = bench.world;
    let builder =
        Grid::builder([side; 3], [1; 3]).ranks(array::from_fn(|axis| usize::from(axis != cut)));
    let grid = builder.build(world).unwrap();
    let mut expected = vec![0.0; grid.field_len()];
    (grid.owned())
        .for_each(|(index, [x, y, z])| expected[index] = ((x * side + y) * side + z) as f64);
    let field = RefCell::new(expected.clone());

    type Peer =
        unsafe extern "C" fn(*const c_char, bool, *mut f64, c_int, *const c_int, *const c_int);
    // SAFETY: this is the peer's type.
    let peer = unsafe { bench.peer::<Peer>("file_by_subarrays") }.expect("the peers have it");
    let block = grid.block(world.rank());
    let lens = block.clone().map(|range| range.len() as c_int);
    let starts = block.map(|range| range.start as c_int);
    let by_subarrays = |path: &Path, is_write: bool| {
        let (path, field) = (c_path(path), field.borrow_mut().as_mut_ptr());
        // SAFETY: the path ends in a 0, and the field is that block with its ghosts.
        unsafe {
            peer(
                path.as_ptr(),
                is_write,
                field,
                side as c_int,
                lens.as_ptr(),
                starts.as_ptr(),
            )
        }
    };
    let share = Offsets::even(side.pow(3), world.size()).range(world.rank());
    let bytes = RefCell::new(vec![1; 8 * share.len()]);
    let as_list = |path: &Path, is_write: bool| {
        in_one_piece(
            bench,
            path,
            is_write,
            &mut bytes.borrow_mut(),
            8 * share.start,
        )
    };
    let ways = [
        Way {
            name: "ours",
            write: &|path| grid.write_npy(world, path, &field.borrow()).unwrap(),
            read: &|path| grid.read_npy(world, path, &mut field.borrow_mut()).unwrap(),
        },
        Way {
            name: "one piece",
            write: &|path| as_list(path, true),
            read: &|path| as_list(path, false),
        },
        Way {
            name: "subarrays",
            write: &|path| by_subarrays(path, true),
            read: &|path| by_subarrays(path, false),
        },
    ];
    let case = format!(
        "a field, cut on the {} axis",
        if cut == 0 { "first" } else { "last" }
    );
    compare(bench, folder, (&case, side), &ways, |_| {
        assert!(*field.borrow() == expected)
    });
}

/// Times the `ways`, each on a file of its own. The second is the peer in one piece. At the end,
/// `check` gets the first way's file.
fn compare(
    bench: &Bench,
    folder: &Path,
    (case, len): (&str, usize),
    ways: &[Way],
    check: impl Fn(&Path),
) {
    // SAFETY: this is the peer's type.
    let forget = unsafe { bench.peer::<unsafe extern "C" fn(*const c_char)>("file_forget") }
        .expect("the peers have it");
    let path_of = |way: &Way| -> PathBuf { folder.join(format!("{}.data", way.name)) };
    let on_first_rank = |work: &dyn Fn()| {
        bench.world.barrier();
        if bench.world.rank() == 0 {
            work();
        }
    };
    // The folder is synced so that the next write does not wait for this deletion.
    let delete = |path: &Path| {
        on_first_rank(&|| {
            _ = fs::remove_file(path);
            fs::File::open(folder).unwrap().sync_all().unwrap();
        });
    };
    // SAFETY: the path ends in a 0.
    let uncache = |path: &Path| on_first_rank(&|| unsafe { forget(c_path(path).as_ptr()) });
    type Before<'a> = &'a dyn Fn(&Path);
    let groups: [(&str, Before, bool); 4] = [
        ("writing a new file", &delete, true),
        (REPLACING, &|_| {}, true),
        ("reading a file from the disk", &uncache, false),
        ("reading a cached file", &|_| {}, false),
    ];
    for (group, before, is_write) in groups {
        let contenders = ways.iter().map(|way| {
            let (path, work) = (path_of(way), if is_write { way.write } else { way.read });
            Bench::each(way.name, move || {
                before(&path);
                bench.time(|| work(&path))
            })
        });
        // The peers overwrite the older file in place. One more peer deletes the file first, and so also frees its space.
        let deleting_first = || {
            let path = path_of(&ways[1]);
            bench.time(|| {
                on_first_rank(&|| fs::remove_file(&path).unwrap());
                bench.world.barrier();
                (ways[1].write)(&path);
            })
        };
        let one_more = (group == REPLACING).then(|| Bench::each("deleting first", deleting_first));
        bench.compare(group, case, len, contenders.chain(one_more).collect());
    }
    check(&path_of(&ways[0]));
    ways.iter().for_each(|way| delete(&path_of(way)));
}
