//! Files on several hosts: in a folder that they share, in one that they don't, and on real disks that refuse.

use crate::common::same_error;
use crate::npy::layouts::saves_a_grid;
use crate::npy::samples::*;
use mpi_derive_core::ErrorKind::Io;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{Job, folder};
use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs the hosts"]
fn are_written_on_some_hosts_and_read_on_others() {
    let here = folder("hosts");
    let path = here.join("atoms.npy");
    Job::on_hosts(&[2, 1, 2, 1]).on_world(|world| {
        world
            .write_npy(&path, &share(world, 200_000, atom))
            .unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        (0..8).for_each(|_| saves_a_grid(world, &here.join("field.npy"), &mut rng));
        assert_eq!(listing(world, &here), ["atoms.npy", "field.npy"]);

        // Each host has a `TMPDIR` of its own.
        let local = std::env::temp_dir().join("local");
        std::fs::create_dir_all(&local).unwrap();
        let result = world.write_npy(local.join("a.npy"), &[1]);
        same_error(
            world,
            result,
            Io,
            &["rank 2 can't write", "every rank must see the same folder"],
        );
        assert!(listing(world, &local).is_empty());
    });
    Job::on_hosts(&[1, 2, 1]).on_world(|world| {
        assert!(world.read_npy(&path) == Ok(share(world, 200_000, atom)));
    });
}

fn mount(options: &str, folder: &Path) {
    let mut command = Command::new("mount");
    assert!(
        command
            .args(["-t", "tmpfs", "-o", options, "tmpfs"])
            .arg(folder)
            .status()
            .unwrap()
            .success()
    );
}

/// This test runs on a host, though only on one, because a host has mounts of its own.
#[test]
#[ignore = "needs the hosts"]
fn a_full_or_read_only_disk_keeps_the_older_file() {
    let here = folder("small_disk");
    Job::on_hosts(&[3]).on_world(|world| {
        let path = here.join("a.npy");
        on_first_rank(world, || mount("size=5m", &here));
        world.write_npy(&path, &[1.0]).unwrap();
        let grid = Grid::builder([4, 1 << 18], [0, 0]).build(world).unwrap();
        let field = vec![2.0; grid.field_len()];
        same_error(
            world,
            world.write_npy(&path, &field),
            Io,
            &["No space left on device"],
        );
        // The ranks race for the last blocks, and the cause must be named whichever of them fails.
        for _ in 0..40 {
            same_error(
                world,
                grid.write_npy(world, &path, &field),
                Io,
                &["No space left on device"],
            );
        }
        on_first_rank(world, || mount("remount,ro", &here));
        same_error(
            world,
            world.write_npy(&path, &[3.0]),
            Io,
            &["Read-only file system"],
        );
        assert_eq!(world.read_npy(&path), Ok(vec![1.0]));
        assert_eq!(listing(world, &here), ["a.npy"]);
    });
}
