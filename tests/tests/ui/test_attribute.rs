#![allow(unused_imports)]

use mpi_derive_core::mpi::topology::SimpleCommunicator;

#[mpi_derive_core::test]
fn no_ranks(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(2)]
fn no_name(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(rank = [2])]
fn misspelt(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = 2)]
fn no_list(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [])]
fn empty(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [1, 0])]
fn zero(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [2, 2])]
fn twice(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [2], ranks = [3])]
fn two_lists(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [2], timeout = "1m")]
fn timeout(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [2])]
fn no_world() {}

#[mpi_derive_core::test(ranks = [2])]
async fn too_much<T>(_: SimpleCommunicator, _rank: i32) {}

#[mpi_derive_core::test(ranks = [2])]
#[test]
fn both(_: &SimpleCommunicator) {}

#[mpi_derive_core::test(ranks = [2])]
struct NoFunction;

fn main() {}
