//! A disk that fails, a rank that is killed, and resources that run out.

use super::samples::*;
use crate::common::same_error;
use mpi::ffi::{MPI_Datatype, MPI_File, MPI_Offset, MPI_Status};
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::ErrorKind::{Io, TooManyItems};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, Library, folder, on_ranks};
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::path::Path;

/// A grid whose file has three tiles for each of two ranks. The ranks exchange half of each tile.
fn long_grid(world: &SimpleCommunicator) -> Grid<2> {
    Grid::builder([3, 1 << 19], [0, 0])
        .ranks([1, 0])
        .build(world)
        .unwrap()
}

/// From now on, a write of this process past that many `bytes` fails, and raises `SIGXFSZ`.
fn limit_files(bytes: libc::rlim_t) {
    for (resource, most) in [(libc::RLIMIT_FSIZE, bytes), (libc::RLIMIT_CORE, 0)] {
        let limit = libc::rlimit {
            rlim_cur: most,
            rlim_max: most,
        };
        // SAFETY: the call only reads the limit.
        assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
    }
}

/// `hosts::files` fills a real disk.
#[test]
fn a_write_that_fails_on_one_rank_leaves_the_older_file_and_nothing_else() {
    let here = folder("no_room");
    Job::new(2).on_world(|world| {
        let (path, grid) = (here.join("a.npy"), long_grid(world));
        world.write_npy(&path, &[1.0]).unwrap();
        if world.rank() == 1 {
            // SAFETY: ignoring a signal runs no code.
            unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
            limit_files(7 << 20);
        }
        let (field, named) = (
            vec![2.0; grid.field_len()],
            format!("rank 1 can't write {path:?}: File too large"),
        );
        same_error(world, world.write_npy(&path, &field), Io, &[&named]);
        let result = grid.write_npy(world, &path, &field);
        assert_eq!(listing(world, &here), ["a.npy"]);
        same_error(world, result, Io, &[&named]);
        assert_eq!(world.read_npy(&path), Ok(vec![1.0]));
    });
}

#[test]
fn a_killed_rank_leaves_the_older_file_and_the_next_write_clears_up() {
    let here = folder("killed");
    let path = here.join("a.npy");
    Job::new(2).fails(|| {
        let universe = mpi::initialize().unwrap();
        let world = universe.world();
        world.write_npy(&path, &[1.0]).unwrap();
        // The signal kills the rank halfway through its part.
        if world.rank() == 1 {
            limit_files(12 << 20);
        }
        world.write_npy(&path, &vec![2.0; 1 << 20]).unwrap();
    });
    Job::new(2).on_world(|world| {
        assert_eq!(world.read_npy(&path), Ok(vec![1.0]));
        let left = listing(world, &here);
        assert!(
            left.len() == 2 && left[0].starts_with(".a.npy.") && left[0].ends_with(".partial"),
            "{left:?}"
        );
        world.write_npy(&path, &[3.0]).unwrap();
        assert_eq!(listing(world, &here), ["a.npy"]);
    });
}

thread_local! {
    /// For each `fsync` of this thread, whether it was of a folder.
    static SYNCED: RefCell<Vec<bool>> = const { RefCell::new(Vec::new()) };
    static DOES_SYNC_FAIL: Cell<bool> = const { Cell::new(false) };
    /// Runs after the next read through MPI.
    static AFTER_READ: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// The standard library's `sync_all` calls this in place of the system's.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let is_folder = Path::new(&format!("/proc/self/fd/{descriptor}")).is_dir();
    SYNCED.with_borrow_mut(|synced| synced.push(is_folder));
    if DOES_SYNC_FAIL.get() {
        // SAFETY: the address is that of this thread's `errno`.
        let errno = unsafe { libc::__errno_location() };
        // SAFETY: likewise.
        unsafe { *errno = libc::EDQUOT };
        return -1;
    }
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_fsync, descriptor) as c_int }
}

/// On NFS, a full disk or quota may first show in the sync.
#[test]
#[cfg(target_os = "linux")]
fn every_rank_syncs_the_file_and_the_first_syncs_the_folder() {
    let here = folder("synced");
    Job::new(2).on_world(|world| {
        let path = here.join("a.npy");
        world.write_npy(&path, &[1]).unwrap();
        assert_eq!(SYNCED.take(), [false, true][..2 - world.rank() as usize]);
        DOES_SYNC_FAIL.set(world.rank() == 1);
        same_error(
            world,
            world.write_npy(&path, &[2]),
            Io,
            &["rank 1 can't write", "uota exceeded"],
        );
        assert_eq!(world.read_npy(&path), Ok(vec![1]));
        assert_eq!(listing(world, &here), ["a.npy"]);
    });
}

/// Makes MPI's own call, as a profiler does, and then lets a test change the file.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_File_read_at(
    file: MPI_File,
    offset: MPI_Offset,
    bytes: *mut c_void,
    len: c_int,
    datatype: MPI_Datatype,
    status: *mut MPI_Status,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    let code = unsafe { mpi::ffi::PMPI_File_read_at(file, offset, bytes, len, datatype, status) };
    if let Some(change) = AFTER_READ.take() {
        change();
    }
    code
}

#[test]
fn a_file_that_shrinks_or_changes_during_a_read_leaves_the_field_as_it_was() {
    folder("changing");
    on_ranks(&[2], |world| {
        let (path, grid) = (folder("changing").join("a.npy"), long_grid(world));
        let mut field = vec![7.0; grid.field_len()];
        type Change = fn(File);
        let changes: [(Change, &str); 2] = [
            (
                |file| file.set_len(5 << 20).unwrap(),
                "MPI_File_read_at moved only",
            ),
            (
                |file| file.set_modified(std::time::UNIX_EPOCH).unwrap(),
                "it has changed while it was being read",
            ),
        ];
        for (change, cause) in changes {
            grid.write_npy(world, &path, &vec![1.0; grid.field_len()])
                .unwrap();
            let file = File::options().write(true).open(&path).unwrap();
            if world.rank() == 0 {
                AFTER_READ.set(Some(Box::new(move || change(file))));
            }
            same_error(world, grid.read_npy(world, &path, &mut field), Io, &[cause]);
            assert!(field.iter().all(|cell| *cell == 7.0));
        }
    });
}

#[test]
fn a_file_that_is_larger_than_the_memory_is_an_error() {
    let here = folder("sparse");
    Job::new(1).on_world(|world| {
        let (path, len) = (here.join("a.npy"), 1_u64 << 40);
        let text = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({len},)}}");
        let header = [
            b"\x93NUMPY\x01\x00",
            &[text.len() as u8, 0][..],
            text.as_bytes(),
        ]
        .concat();
        fs::write(&path, &header).unwrap();
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len(header.len() as u64 + len)
            .unwrap();
        // Some systems promise any amount of memory, unless there is a limit.
        let limit = libc::rlimit {
            rlim_cur: len / 2,
            rlim_max: len / 2,
        };
        // SAFETY: the call only reads the limit.
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) };
        let result = world.read_npy::<u8>(&path);
        fs::remove_file(&path).unwrap();
        same_error(
            world,
            result,
            TooManyItems,
            &["there is no memory for this rank's 1099511627776 items"],
        );
    });
}

#[test]
fn a_lack_of_communicators_is_an_error_and_files_leak_none() {
    let here = folder("communicators");
    Job::new(1).on_world(|world| {
        let (path, open_files) = (here.join("a.npy"), || {
            fs::read_dir("/dev/fd").unwrap().count()
        });
        world.write_npy(&path, &[1]).unwrap();
        let before = open_files();
        for _ in 0..2100 {
            assert_eq!(world.read_npy(&path), Ok(vec![1]));
        }
        world.write_npy(&path, &[1]).unwrap();
        assert_eq!(open_files(), before);

        // Debian's MPICH has 2,048 communicators, of which it uses a few itself.
        let version = mpi::environment::library_version().unwrap();
        if Library::linked() == Library::Mpich && version.contains("4.0.2") {
            let mut taken = Vec::new();
            let refused = loop {
                match world.read_npy::<i32>(&path) {
                    Ok(_) => taken.extend(
                        (0..if taken.is_empty() { 2000 } else { 1 }).map(|_| world.duplicate()),
                    ),
                    refused => break refused,
                }
            };
            same_error(world, refused, Io, &["MPI has no communicator left"]);
        }
    });
}
