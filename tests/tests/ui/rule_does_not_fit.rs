use mpi_derive_core::prelude::*;

type Times = [std::net::Ipv4Addr; 2];
type Pair = (f64, u32);

#[derive(Reduce)]
struct Step {
    #[reduce(sum)]
    converged: bool,
    #[reduce(xor)]
    energy: [f64; 3],
    #[reduce(concat)]
    count: u8,
    #[reduce(min)]
    times: Times,
    #[reduce(max)]
    pair: Pair,
    #[reduce(last)]
    lock: std::sync::Mutex<u8>,
}

fn main() {}
