//! The benchmark. `scripts/bench` builds the peers and runs each of these:
//!
//! - `bench time PEERS [PART...]`, on ranks: prints a line per sample.
//! - `bench few PEERS`, on ranks: the reductions of whole structs, for TCP and for no shared memory.
//! - `bench one PEERS`, on ranks: that of one value, with and without the profile.
//! - `bench crowded PEERS`, on more ranks than cores: two of them.
//! - `bench overlap PEERS`, on ranks: the part of that name, for TCP.
//! - `bench report DIRECTORY`: prints tables of the samples there, and draws `speed.svg`.

mod dynamic;
mod files;
mod fixed;
mod grids;
mod growth;
mod halo;
mod integers;
mod local;
mod meshes;
mod moving;
mod overlap;
mod owned;
mod plot;
mod report;
mod routes;
mod sorting;
mod timing;
mod types;

use mpi_derive_core::prelude::*;
use std::cell::OnceCell;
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
        [
            mode @ ("time" | "few" | "crowded" | "one" | "overlap"),
            peers,
            ref only @ ..,
        ] => (mode, peers, only),
        _ => return Err("run this through scripts/bench".into()),
    };
    let cores = std::fs::read_to_string("/proc/cpuinfo")?
        .matches("processor\t")
        .count();
    if world.size() as usize > cores && mode != "crowded" {
        return Err("timings mean nothing with more ranks than cores".into());
    }

    let bench = Bench::new(&world, Path::new(peers))?;
    if mode == "overlap" {
        overlap::run(&bench);
        return Ok(());
    }
    let (lens, part_count): (&[usize], usize) = match mode {
        // At 1,200, padding takes half of a padded slice past MPICH's eager limit.
        "few" => (&[1, 10, 1000, 1200, 100_000, 1_000_000], 3),
        "crowded" => (&[1, 100_000], 1),
        "one" => (&[1], 1),
        _ => (&[1, 10, 1000, 100_000, 1_000_000], usize::MAX),
    };
    // PETSc's peers are in a library of their own, if this MPI has it. Loading that changes how
    // `malloc` works, so its parts run last.
    let (path, petsc) = (Path::new(peers).with_extension("petsc.so"), OnceCell::new());
    let load = || {
        path.exists()
            .then(|| Bench::new(&world, &path).expect("PETSc loads"))
    };
    let petsc = || petsc.get_or_init(load).as_ref();
    let has_limit = mode == "time";
    type Part<'a> = (&'a str, &'a dyn Fn());
    let parts: [Part; 20] = [
        ("Padded", &|| {
            fixed::all_reduce::<types::Padded>(&bench, lens, has_limit)
        }),
        ("Mixed", &|| {
            fixed::all_reduce::<types::Mixed>(&bench, lens, has_limit)
        }),
        ("Vector", &|| {
            fixed::all_reduce::<types::Vector>(&bench, lens, has_limit)
        }),
        ("Partial", &|| {
            fixed::all_reduce::<types::Partial>(&bench, lens, has_limit)
        }),
        ("Sums", &|| {
            fixed::sums::<i32>(&bench, lens);
            fixed::sums::<u64>(&bench, lens);
        }),
        ("broadcast", &|| fixed::broadcast(&bench)),
        ("integers", &|| integers::run(&bench)),
        ("dynamic", &|| dynamic::run(&bench)),
        ("moving", &|| moving::run(&bench)),
        ("routes", &|| routes::run(&bench)),
        ("owned", &|| owned::run(&bench)),
        ("growth", &|| growth::run(&bench)),
        ("local", &|| local::run(&bench)),
        ("transposes", &|| grids::transposes(&bench)),
        ("files", &|| {
            files::run(&bench, path.parent().expect("the peers are in a folder"))
        }),
        ("overlap", &|| overlap::run(&bench)),
        ("halo", &|| halo::run(&bench, petsc())),
        ("meshes", &|| meshes::run(&bench, petsc())),
        ("grids", &|| grids::run(&bench, petsc())),
        ("sorting", &|| sorting::run(&bench, petsc())),
    ];
    parts
        .iter()
        .take(part_count)
        .filter(|(name, _)| only.is_empty() || only.contains(name))
        .for_each(|(_, run)| run());
    Ok(())
}
