#![forbid(unsafe_code)]

use mpi_derive_core::prelude::*;

#[derive(Equivalence)]
struct Host {
    #[mpi(unsafe(bytes))]
    address: std::net::Ipv4Addr,
}

fn main() {}
