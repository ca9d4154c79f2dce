//! What a write does to the things that it finds at its path.

use super::samples::*;
use crate::common::{Lent, same_error};
use mpi::Threading;
use mpi::topology::Color;
use mpi_derive_core::ErrorKind::Io;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, folder, on_ranks, site};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::thread;

#[test]
fn any_name_that_the_system_takes_works() {
    folder("names");
    on_ranks(&[2], |world| {
        let here = folder("names");
        let deep = here.join(["a".repeat(200).as_str(); 8].join("/"));
        on_first_rank(world, || fs::create_dir_all(&deep).unwrap());
        let longest = "語".repeat(85);
        let names = [
            b"at_12:30.npy",
            b"ufs:x".as_slice(),
            b"a",
            b"it's \"%s\"\n.npy",
            b"caf\xe9",
            longest.as_bytes(),
        ];
        for (total, name) in names.into_iter().enumerate() {
            for path in [&here, &deep].map(|folder| folder.join(OsStr::from_bytes(name))) {
                world.write_npy(&path, &share(world, total, atom)).unwrap();
                assert_eq!(world.read_npy(&path), Ok(share(world, total, atom)));
            }
        }
        assert_eq!(listing(world, &deep).len(), names.len());
        same_error(
            world,
            world.write_npy(here.join("n".repeat(300)), &[1]),
            Io,
            &["too long"],
        );
        same_error(
            world,
            world.write_npy(here.join("a\0b"), &[1]),
            Io,
            &["NUL"],
        );
        same_error(
            world,
            world.write_npy("", &[1]),
            Io,
            &["the path names no file"],
        );
    });
}

#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    folder("links");
    on_ranks(&[2], |world| {
        let here = folder("links");
        let (link, file) = (here.join("link.npy"), here.join("scratch/file.npy"));
        on_first_rank(world, || {
            fs::create_dir(here.join("scratch")).unwrap();
            symlink("scratch/file.npy", &link).unwrap();
            symlink("circle.npy", here.join("circle.npy")).unwrap();
            fs::write(here.join("plain"), "").unwrap();
        });
        let mode = |path: &Path| fs::metadata(path).unwrap().mode();
        world.write_npy(&link, &[1]).unwrap();
        assert_eq!(mode(&file), mode(&here.join("plain")));
        on_first_rank(world, || {
            fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap()
        });
        world.write_npy(&link, &[2]).unwrap();
        assert_eq!(world.read_npy(&file), Ok(vec![2]));
        assert!(link.is_symlink() && mode(&file) & 0o777 == 0o640);
        same_error(
            world,
            world.write_npy(here.join("circle.npy"), &[1]),
            Io,
            &["symbolic links"],
        );
    });
}

#[test]
fn a_missing_folder_is_an_error_and_only_a_regular_file_is_replaced() {
    folder("irregular");
    on_ranks(&[2], |world| {
        let here = folder("irregular");
        let path = here.join("missing/a.npy");
        let result = world.write_npy(&path, &[1]); // missing
        let named = format!("can't write {path:?}: its folder does not open: No such file");
        same_error(world, result, Io, &[&site!("write_npy", "missing"), &named]);
        on_first_rank(world, || {
            fs::create_dir(here.join("folder")).unwrap();
            assert!(
                Command::new("mkfifo")
                    .arg(here.join("pipe"))
                    .status()
                    .unwrap()
                    .success()
            );
        });
        for (name, cause) in [
            ("folder", "it is a folder"),
            ("pipe", "it is a device or a pipe"),
        ] {
            same_error(world, world.write_npy(here.join(name), &[1]), Io, &[cause]);
            same_error(world, world.read_npy::<i32>(here.join(name)), Io, &[cause]);
        }
        assert_eq!(listing(world, &here), ["folder", "pipe"]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_folder_or_file_stays_as_it_is() {
    let here = folder("read_only");
    Job::new(2).on_world(|world| {
        std::env::set_current_dir(&here).unwrap();
        let set_mode = |path: &str, mode: u32| {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap()
        };
        world.write_npy("a.npy", &[1]).unwrap();
        for (of_folder, of_file) in [(0o555, 0o666), (0o777, 0o444)] {
            on_first_rank(world, || {
                [(".", of_folder), ("a.npy", of_file)]
                    .into_iter()
                    .for_each(|(path, mode)| set_mode(path, mode))
            });
            // SAFETY: the call takes no pointer. It takes root's rights to files away, and fails for other users.
            let user = unsafe { libc::setfsuid(65534) };
            let result = world.write_npy("a.npy", &[2]);
            // SAFETY: likewise.
            unsafe { libc::setfsuid(user as u32) };
            same_error(
                world,
                result,
                Io,
                &["can't write \"a.npy\"", "Permission denied"],
            );
            assert_eq!(world.read_npy("a.npy"), Ok(vec![1]));
            assert_eq!(listing(world, &here), ["a.npy"]);
        }
    });
}

#[test]
fn ranks_in_different_folders_get_an_error_and_mix_no_files() {
    let here = folder("apart");
    Job::new(2).on_world(|world| {
        let (own, rank) = (here.join(world.rank().to_string()), world.rank());
        fs::create_dir(&own).unwrap();
        std::env::set_current_dir(&own).unwrap();
        let shared = "every rank must see the same folder";
        same_error(
            world,
            world.write_npy("a.npy", &[1]),
            Io,
            &["rank 1 can't write", shared],
        );
        assert!(listing(world, &own).is_empty());

        let alone = world.split_by_color(Color::with_value(rank)).unwrap();
        on_first_rank(world, || alone.write_npy("a.npy", &[0, 0]).unwrap());
        same_error(
            world,
            world.read_npy::<i32>("a.npy"),
            Io,
            &["rank 1 can't read", "No such file", shared],
        );
        // Each rank has a file of the same shape, from another time.
        alone.write_npy("a.npy", &[rank, rank]).unwrap();
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(rank as u64);
        fs::File::open("a.npy").unwrap().set_modified(time).unwrap();
        same_error(
            world,
            world.read_npy::<i32>("a.npy"),
            Io,
            &["rank 1 can't read", shared],
        );
    });
}

#[test]
fn writes_to_one_path_at_once_leave_one_whole_file() {
    folder("at_once");
    on_ranks(&[3], |world| {
        let (path, rank) = (folder("at_once").join("a.npy"), world.rank());
        let alone = world.split_by_color(Color::with_value(rank)).unwrap();
        for _ in 0..40 {
            alone
                .write_npy(&path, &vec![rank; 1000 * (rank as usize + 1)])
                .unwrap();
            let read: Vec<i32> = alone.read_npy(&path).unwrap();
            assert!(read == vec![read[0]; 1000 * (read[0] as usize + 1)]);
        }
        world.checked_barrier().unwrap();
        assert_eq!(listing(world, &folder("at_once")), ["a.npy"]);
    });
}

#[test]
fn threads_with_their_own_communicators_use_files_at_once() {
    fn work(Lent(comm): Lent, path: &Path) {
        for total in 0..30 {
            comm.write_npy(path, &share(&comm, total, atom)).unwrap();
            assert_eq!(comm.read_npy(path), Ok(share(&comm, total, atom)));
        }
    }

    let here = folder("threads");
    Job::new(2).succeeds(|| {
        let (universe, _) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        thread::scope(|scope| {
            for number in 0..2 {
                let (comm, path) = (
                    Lent(universe.world().duplicate()),
                    here.join(format!("{number}.npy")),
                );
                scope.spawn(move || work(comm, &path));
            }
        });
    });
}
