//! What we do to the user's process: nothing, unless it is in a call of ours.
#![cfg(target_os = "linux")]

use crate::common::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::Job;
use std::process::Command;

#[test]
fn no_thread_is_started() {
    Job::new(2).on_world(|world| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        world.barrier();
        let before = threads();
        Padded::equivalent_datatype();
        assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(2)));
        assert_eq!(threads(), before);
    });
}

#[test]
fn no_function_of_mpis_is_defined_and_nothing_runs_before_main() {
    let plugin = std::env::current_exe()
        .unwrap()
        .with_file_name(libloading::library_filename("mpi_derive_plugin"));
    let table = Command::new("objdump").arg("-t").arg(plugin).output();
    let table = String::from_utf8(table.unwrap().stdout).unwrap();
    assert!(table.contains("MPI_Isend") && table.contains("mpi_derive_core"));
    for line in table.lines() {
        let name = line.split_whitespace().last().unwrap_or_default();
        assert!(
            !name.starts_with("MPI_") || line.contains("*UND*"),
            "{line}"
        );
        assert!(
            !line.contains(".init_array") || !name.contains("mpi_derive"),
            "{line}"
        );
    }
}

#[cfg(target_env = "gnu")]
#[test]
fn an_exit_in_the_middle_of_a_call_is_a_failure() {
    Job::new(2).aborts(&["rank 1 exits in the middle of a call"], |world| {
        _ = world.all_to_all_by(&[world.rank()], |rank| match rank {
            1 => std::process::exit(0),
            _ => 0,
        });
    });
}
