//! The benchmark. `scripts/bench` builds the peers and runs each of these:
//!
//! - `bench time PEERS [PART...]`, on ranks: prints a line per sample.
//! - `bench tcp PEERS`, on ranks: a few cases of the same.
//! - `bench count`, on ranks with `count.c` preloaded: prints a row of calls and bytes.
//! - `bench report DIRECTORY`: prints tables of the samples there, and draws `speed.svg`.

mod count;
mod fixed;
mod local;
mod plot;
mod report;
mod timing;
mod types;
mod variable;

use mpi_derive_core::prelude::*;
use std::error::Error;
use std::path::Path;
use timing::Bench;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let ["report", directory] = arguments[..] {
        return report::print(Path::new(directory));
    }
    let universe = mpi::initialize().ok_or("MPI is running already")?;
    let world = universe.world();
    let (mode, peers, only) = match arguments[..] {
        ["count"] => return count::print(&world),
        [mode @ ("time" | "tcp"), peers, ref only @ ..] => (mode, peers, only),
        _ => return Err("run this through scripts/bench".into()),
    };
    if world.size() as usize
        > std::fs::read_to_string("/proc/cpuinfo")?
            .matches("processor\t")
            .count()
    {
        return Err("timings mean nothing with more ranks than cores".into());
    }

    // SAFETY: the library is our own peers. It is never unloaded, as MPI keeps its callbacks.
    let peers = Box::leak(Box::new(unsafe { libloading::Library::new(peers)? }));
    let bench = Bench {
        world: &world,
        peers,
    };
    let lens: &[usize] = if mode == "tcp" {
        &[1, 1000, 100_000]
    } else {
        &[1, 10, 1000, 100_000, 1_000_000, 10_000_000]
    };
    type Part<'a> = (&'a str, &'a dyn Fn());
    let parts: [Part; 7] = [
        ("Padded", &|| {
            fixed::all_reduce::<types::Padded>(&bench, lens)
        }),
        ("Mixed", &|| fixed::all_reduce::<types::Mixed>(&bench, lens)),
        ("Vector", &|| {
            fixed::all_reduce::<types::Vector>(&bench, lens)
        }),
        ("Partial", &|| {
            fixed::all_reduce::<types::Partial>(&bench, lens)
        }),
        ("broadcast", &|| fixed::broadcast(&bench)),
        ("variable", &|| variable::run(&bench)),
        ("local", &|| local::run(&bench)),
    ];
    let parts = &parts[..if mode == "tcp" { 4 } else { parts.len() }];
    parts
        .iter()
        .filter(|(name, _)| only.is_empty() || only.contains(name))
        .for_each(|(_, run)| run());
    Ok(())
}
