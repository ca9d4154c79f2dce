//! Tests on real ranks, in the folders of the library's source. Each launches its own jobs, and compares
//! with a serial result.

mod common;
#[cfg(feature = "collectives")]
mod deadlock;
#[cfg(feature = "collectives")]
mod run;

#[cfg(feature = "collectives")]
mod runtime {
    pub mod environment;
    pub mod intercepted;
    pub mod launchers;
    pub mod lifetimes;
    pub mod other_systems;
    pub mod panics;
    pub mod process;
    pub mod waiting;
}

mod interop {
    pub mod datatypes;
    pub mod drop_in;
    pub mod operation;
}

#[cfg(feature = "collectives")]
mod check {
    pub mod barrier;
    pub mod disagreements;
    pub mod sites;
}

#[cfg(feature = "collectives")]
mod reductions {
    pub mod blocking;
    pub mod closures;
    pub mod deep;
    pub mod elements;
    pub mod field_types;
    pub mod immediate;
    pub mod shared_memory;
}

#[cfg(feature = "collectives")]
mod items {
    pub mod broadcast;
    pub mod counts;
    pub mod foreign;
    pub mod offsets;
}

#[cfg(feature = "collectives")]
mod halo {
    pub mod carriers;
    pub mod exchanges;
    pub mod in_place;
    pub mod meshes;
    pub mod neighbours;
    pub mod overlap;
    pub mod routes;
}

#[cfg(feature = "collectives")]
mod grid {
    pub mod copying;
    pub mod errors;
    pub mod ghosts;
    pub mod model;
}

#[cfg(feature = "collectives")]
mod npy {
    pub mod damage;
    pub mod errors;
    pub mod failures;
    pub mod layouts;
    pub mod paths;
    pub mod records;
    pub mod samples;
}

#[cfg(feature = "collectives")]
mod ids {
    pub mod halo;
    pub mod locate;
}

#[cfg(feature = "collectives")]
mod values {
    pub mod broadcast;
    pub mod encoding;
    pub mod merge;
    pub mod migrate;
    pub mod send_value;
}

#[cfg(feature = "collectives")]
mod sort {
    pub mod sorting;
}

/// On four hosts, which `scripts/test --hosts` makes.
#[cfg(feature = "collectives")]
mod hosts {
    pub mod failures;
    pub mod files;
    pub mod healthy;
}

/// What must hold of every call.
#[cfg(feature = "collectives")]
mod all_calls {
    pub mod large;
    pub mod leaks;
    pub mod mixed;
}
