#![deny(unused_must_use)]

use mpi_derive_core::{mpi::Threading, run, run_with_threading};

fn main() {
    run(|_| Err("lost".into()));
    run_with_threading(Threading::Funneled, |_| Err("lost".into()));
}
